package hook

import (
	"cmp"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/secret"
)

// Subject is the node that scripts are chosen for.
type Subject struct {
	Cluster *cluster.Cluster
	cluster.Node
}

func (s Subject) builtIns() map[string]string {
	return map[string]string{
		"NODE_IP":      s.IP,
		"NODE_NAME":    s.Name,
		"NODE_GROUP":   s.Group.Name,
		"CLUSTER_NAME": s.Cluster.Name,
	}
}

func (t Target) matches(s Subject) bool {
	return allows(t.Clusters, s.Cluster.Name) &&
		allows(t.Groups, s.Group.Name) &&
		allows(t.Processes, s.Group.NodeProcesses...)
}

// allows reports whether a target's list is empty, or has one of some names.
func allows(wanted []string, names ...string) bool {
	isWanted := func(name string) bool { return slices.Contains(wanted, name) }
	return len(wanted) == 0 || slices.ContainsFunc(names, isWanted)
}

// configFor picks a node's config as openFuyao does: the global one, or else its batch's, or else its own.
// None are merged.
func (s Set) configFor(stage, address string) *Config {
	candidates := []string{globalName(stage)}
	if batch, listed := s[mappingName(stage)].Batches[address]; listed {
		candidates = append(candidates, batchPrefix(stage)+batch)
	}
	for _, name := range append(candidates, nodePrefix(stage)+address) {
		if config := s[name].Config; config != nil {
			return config
		}
	}
	return nil
}

// Links lists those in the parameters of the scripts that may run on a cluster's nodes.
func (s Set) Links(c *cluster.Cluster) []secret.Link {
	var parameters []map[string]string
	for _, configMap := range s {
		if configMap.Config == nil {
			continue
		}
		for _, entry := range configMap.Config.Scripts {
			isFor := func(group cluster.NodeGroup) bool {
				return entry.Target.matches(Subject{Cluster: c, Node: cluster.Node{Group: &group}})
			}
			if slices.ContainsFunc(c.NodeGroups, isFor) {
				parameters = append(parameters, entry.Params)
			}
		}
	}
	return secret.Links(parameters)
}

// InOrder lists a config's entries by ascending order, and ties as they are written.
func (c *Config) InOrder() []Entry {
	return slices.SortedStableFunc(slices.Values(c.Scripts), func(a, b Entry) int {
		return cmp.Compare(a.Order, b.Order)
	})
}

// WhySkipped says why an entry cannot run, or returns "".
func (s Set) WhySkipped(stage string, entry Entry) string {
	text, missing := s.Text(stage, entry.ScriptName)
	undo, undoMissing := s.Text(stage, entry.Undo)
	if missing == "" && entry.Undo != "" && undoMissing != "" {
		missing = "its undo is missing: " + undoMissing
	}
	return cmp.Or(CheckParameters(entry.Params), missing, checkRendered(entry.Params, text, undo))
}

// Text returns a script that is labelled for a stage, or else why there is none.
func (s Set) Text(stage, name string) (text []byte, missing string) {
	script := s[name].Script
	switch {
	case script == nil:
		return nil, "no script ConfigMap is called " + name
	case !slices.Contains(script.Stages, stage):
		return nil, fmt.Sprintf("ConfigMap %s lacks the label %s", name, label(stage))
	}
	return script.Text, ""
}

// Runs lists what a node runs at a stage, in order, with the skipped scripts in their places.
func (s Set) Runs(stage string, subject Subject) (runs []Run) {
	config := s.configFor(stage, subject.IP)
	if config == nil {
		return nil
	}
	for _, entry := range config.InOrder() {
		if !entry.Target.matches(subject) {
			continue
		}
		run := Run{
			Name:    entry.ScriptName,
			Skipped: s.WhySkipped(stage, entry),
			Strict:  config.Strict,
			Retries: entry.Retries,
			MayFail: entry.OnFailure == Continue,
		}
		run.Timeout, _ = ParseTimeout(entry.Timeout)
		run.values, run.Env = bind(subject, entry.Params)
		text, _ := s.Text(stage, entry.ScriptName)
		run.Do = Program{Path: protocol.ScriptsDir + entry.ScriptName, text: text}
		if entry.Undo != "" {
			text, _ = s.Text(stage, entry.Undo)
			run.Undo = &Program{Path: protocol.ScriptsDir + entry.Undo, text: text}
		}
		runs = append(runs, run)
	}
	return runs
}

// bind returns the values to render with, and those to export. A parameter overrides a built-in of its name.
// One with a secret or a link is only exported, so that the value is in no script's text and is never read as code.
func bind(subject Subject, parameters map[string]string) (values, exported map[string]string) {
	values, exported = subject.builtIns(), subject.builtIns()
	for name, value := range parameters {
		if needsFilling(value) {
			exported[name] = secret.FillEndpoints(value)
			delete(values, name)
			continue
		}
		if _, builtIn := exported[name]; builtIn {
			exported[name] = value
		}
		values[name] = value
	}
	// A path may hold anything, so it is left to the shell to expand.
	exported["NODE_ROOT"] = subject.Root
	return values, exported
}
