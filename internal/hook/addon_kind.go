package hook

import (
	"maps"
	"slices"
	"strconv"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// Installer is a plugin's script for one kind of addon, and the process on one of whose nodes it runs.
type Installer struct {
	Process string `json:"process"`
	Script  string `json:"script"`
}

func checkKindAddon(problems *problem.List, path string, c *cluster.Cluster, addon cluster.Addon, kinds map[string]Installer) {
	installer, isKnown := kinds[addon.Kind]
	switch {
	case len(kinds) == 0:
		problems.Add(path+"kind", "plugin "+c.PluginName+" has no kinds of addon", "remove it, and give a script or an image")
	case !isKnown:
		problems.Add(path+"kind", "plugin "+c.PluginName+" has no such kind of addon",
			problem.Suggest(addon.Kind, slices.Sorted(maps.Keys(kinds))))
	case c.Count(installer.Process) == 0:
		problems.Add(path+"kind", "it is installed from a node that runs "+installer.Process+", and none does", "add that process")
	}
	if addon.Script != "" || addon.Undo != "" || len(addon.Groups) > 0 {
		problems.Add(path+"kind", "an addon with a kind has no script, undo or groups", "give it content or an image")
	}
	if addon.Content == "" && addon.Image == "" && len(addon.Params) == 0 {
		problems.Add(path+"content", "the addon has nothing to install", "give it content or an image")
	}
	if needsFilling(addon.Content) {
		problems.Add(path+"content", "a secret or a link is not filled in here", "use a script addon, which gets it as a parameter")
	}
}

// IsFormOf reports whether two addons are the same one at two times, which is then updated in place.
func (f FrozenAddon) IsFormOf(other FrozenAddon) bool {
	return f.Kind != "" && f.Kind == other.Kind && f.Name == other.Name
}

// Apply is the run that installs an addon with a kind.
func (f FrozenAddon) Apply() Run {
	return f.byInstaller("install", installProgram, uninstallProgram)
}

// Remove is Apply the other way round.
func (f FrozenAddon) Remove() Run {
	return f.byInstaller("uninstall", uninstallProgram, installProgram)
}

// Replace is the run that updates an addon with a kind. Its undo is an update to the former.
func (f FrozenAddon) Replace(former FrozenAddon) Run {
	own, others := f.at("addons/"+f.Name), former.at("addons/"+f.Name+".former")
	run := f.byInstaller("update", installProgram, installProgram)
	run.inputs = append(run.inputs, others.steps()...)
	others.describe(run.Env, formerPrefix)
	run.UndoEnv = others.environment()
	own.describe(run.UndoEnv, formerPrefix)
	return run
}

func (f FrozenAddon) byInstaller(verb, do, undo string) Run {
	own := f.at("addons/" + f.Name)
	program := func(argument string) Program {
		return Program{Path: own.dir + ".installer", text: []byte(f.Installer.Script), args: []string{argument}}
	}
	run := Run{Name: verb + " addon " + f.Name, MayFail: !f.Block, Do: program(do), Undo: new(program(undo))}
	run.Timeout, _ = ParseTimeout(f.Timeout)
	run.Repeatable = true
	run.Env = own.environment()
	run.inputs = own.steps()
	return run
}

// The beginnings of the variables that tell an installer where an addon is, and where the one is that it replaces.
const (
	ownPrefix    = "CARAVAN_ADDON_"
	formerPrefix = "CARAVAN_FORMER_"
)

// placed is an addon with a kind, as a node gets it.
type placed struct {
	FrozenAddon
	dir string
}

func (f FrozenAddon) at(dir string) placed { return placed{FrozenAddon: f, dir: dir} }

func (p placed) file() string { return p.dir + ".content" }

func (p placed) steps() (steps []protocol.Step) {
	if p.ImageDigest != "" {
		steps = imageSteps("install addon "+p.Name, p.ImageDigest, p.dir)
	}
	if len(p.Text) == 0 {
		return steps
	}
	// The names of a node are left alone, as they mean something else to the software.
	values := secret.FillEndpoints(maps.Clone(p.Params))
	maps.DeleteFunc(values, func(_, value string) bool { return secret.HasReference(value) })
	file := &protocol.File{Path: p.file(), Content: string(Render(p.Text, values)), Mode: 0o600}
	return append(steps, protocol.Step{Summary: "write " + file.Path, WriteFile: file})
}

func (p placed) environment() map[string]string {
	timeout, _ := ParseTimeout(p.Timeout)
	env := map[string]string{ownPrefix + "NAME": p.Name, ownPrefix + "SECONDS": strconv.Itoa(int(timeout.Seconds()))}
	p.describe(env, ownPrefix)
	return env
}

func (p placed) describe(env map[string]string, prefix string) {
	if len(p.Text) > 0 {
		env[prefix+"FILE"] = p.file()
	}
	if p.ImageDigest != "" {
		env[prefix+"DIR"] = p.dir
	}
	for name, value := range secret.FillEndpoints(p.Params) {
		env[prefix+"PARAM_"+name] = value
	}
}
