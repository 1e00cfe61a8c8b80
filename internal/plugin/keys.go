package plugin

import (
	"math"
	"slices"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// Number describes a whole-number setting with node scope.
func Number(target, name string, standard, least int64, description string) ConfigKey {
	key := nodeKey(target, name, Int, standard, description)
	key.Min = &least
	return key
}

// Text describes a text setting with node scope.
func Text(target, name, standard, description string) ConfigKey {
	return nodeKey(target, name, String, standard, description)
}

// Switch describes a boolean setting with node scope.
func Switch(target, name string, standard bool, description string) ConfigKey {
	return nodeKey(target, name, Bool, standard, description)
}

func nodeKey(target, name, valueType string, standard any, description string) ConfigKey {
	return ConfigKey{
		Target:      target,
		Name:        name,
		Type:        valueType,
		Scope:       NodeScope,
		Default:     document.ValueOf(standard),
		Description: description,
	}
}

// Choice describes a setting that takes one of some words; the first is its default.
func Choice(target, name, description string, choices ...string) ConfigKey {
	key := Text(target, name, choices[0], description)
	key.Choices = choices
	return key
}

// Port describes a port number that is the same on all nodes and never changes.
func Port(target, name string, port int64, description string) ConfigKey {
	key := Number(target, name, port, 1, description).ClusterWide()
	key.Max = new(int64(math.MaxUint16))
	key.Fixed = true
	return key
}

// ClusterWide returns the setting with cluster scope.
func (k ConfigKey) ClusterWide() ConfigKey {
	k.Scope = ClusterScope
	return k
}

// With returns the setting with what a change of it takes.
func (k ConfigKey) With(onChange string) ConfigKey {
	k.OnChange = onChange
	return k
}

// DistinctPorts reports port settings that have the same value.
func (c *Call) DistinctPorts(target string, names ...string) (problems problem.List) {
	settings := c.ClusterSettings(target)
	for i, name := range names {
		same := slices.IndexFunc(names[:i], func(other string) bool { return settings[other] == settings[name] })
		if same >= 0 {
			problems.Add("cluster_configs."+target+"."+name, "it is the same as "+names[same], "choose another port")
		}
	}
	return problems
}

// Java is the need for a Java runtime on the node.
func Java() Need {
	return Need{
		Program:  "java",
		FromHost: true,
		Path:     []string{"$JAVA_HOME/bin"},
		Fix:      "install a Java 17 runtime, and have it on the PATH or in JAVA_HOME",
	}
}
