package hook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

const maxAddons = 50

// Programs of an addon's image.
const (
	installProgram   = "install"
	uninstallProgram = "uninstall"
)

const (
	secretInText      = "a secret is not filled in within a script's text, nor is a link"
	secretAsParameter = "give it as a parameter, which the script finds in its environment"
)

func needsFilling(text string) bool { return secret.HasReference(text) || secret.HasEndpoint(text) }

// FrozenAddon is an addon with its scripts or image as they were when it was installed.
type FrozenAddon struct {
	cluster.Addon
	Text        []byte `json:"text,omitempty"`
	UndoText    []byte `json:"undo_text,omitempty"`
	ImageDigest string `json:"image_digest,omitempty"`
	// ImageUndoes is set when the image has an uninstall program.
	ImageUndoes bool `json:"image_undoes,omitempty"`
	// Installer is set for an addon with a kind, whose Text is its content.
	Installer Installer `json:"installer,omitzero"`
}

// ImageFinder looks up an addon's image, and reports by itself one that it cannot find.
type ImageFinder func(path, reference string) (digest string, programs []string, ok bool)

// FreezeAddons checks a cluster's addons and looks up what they name. One that is as before keeps what it had.
func (s Set) FreezeAddons(
	c *cluster.Cluster, before []FrozenAddon, kinds map[string]Installer, findImage ImageFinder,
) (frozen []FrozenAddon, problems problem.List) {
	if len(c.Addons) > maxAddons {
		problems.Add("addons", fmt.Sprintf("there are %d", len(c.Addons)), fmt.Sprintf("list at most %d", maxAddons))
		return nil, problems
	}
	for i, addon := range c.Addons {
		path := fmt.Sprintf("addons[%d].", i)
		checkAddon(&problems, path, c, i)
		f := FrozenAddon{Addon: addon, Installer: kinds[addon.Kind]}
		if addon.Kind == "" {
			checkScriptAddon(&problems, path, c, addon)
		} else {
			checkKindAddon(&problems, path, c, addon, kinds)
		}
		if addon.Image != "" {
			digest, programs, ok := findImage(path+"image", addon.Image)
			if ok && addon.Kind == "" && !slices.Contains(programs, installProgram) {
				problems.Add(path+"image", "image "+addon.Image+" has no program install", "put one at its top")
			}
			f.ImageDigest = digest
			f.ImageUndoes = slices.Contains(programs, uninstallProgram)
		}
		kept := slices.IndexFunc(before, func(earlier FrozenAddon) bool { return earlier.Installs(addon) })
		switch {
		case kept >= 0:
			f.Text, f.UndoText = before[kept].Text, before[kept].UndoText
		case addon.Kind != "":
			f.Text = s.addonText(&problems, path+"content", addon.Content)
		default:
			f.Text = s.addonText(&problems, path+"script", addon.Script)
			f.UndoText = s.addonText(&problems, path+"undo", addon.Undo)
		}
		if why := checkRendered(addon.Params, f.Text, f.UndoText); why != "" {
			problems.Add(path+"params", why, "read them from the environment instead")
		}
		frozen = append(frozen, f)
	}
	return frozen, problems
}

func checkAddon(problems *problem.List, path string, c *cluster.Cluster, i int) {
	addon := c.Addons[i]
	cluster.CheckName(problems, path+"name", addon.Name)
	if slices.ContainsFunc(c.Addons[:i], func(other cluster.Addon) bool { return other.Name == addon.Name }) {
		problems.Add(path+"name", "another addon is already called "+problem.Quote(addon.Name), "rename one of them")
	}
	if why := CheckParameters(addon.Params); why != "" {
		problems.Add(path+"params", why, "change it")
	}
	_, err := ParseTimeout(addon.Timeout)
	problems.AddAt(path+"timeout", err)
}

func checkScriptAddon(problems *problem.List, path string, c *cluster.Cluster, addon cluster.Addon) {
	if addon.Content != "" {
		problems.Add(path+"content", "only an addon with a kind has content",
			"give it one of those in `caravan plugin show "+c.PluginName+"`")
	} else if (addon.Image == "") == (addon.Script == "") {
		problems.Add(path+"script", "an addon is either an image or a script", "give one of the two")
	}
	if needsFilling(addon.Script) {
		problems.Add(path+"script", secretInText, secretAsParameter)
	}
	if needsFilling(addon.Undo) {
		problems.Add(path+"undo", secretInText, secretAsParameter)
	}
	for _, group := range addon.Groups {
		if c.Group(group) == nil {
			problems.Add(path+"groups", "the cluster has no group "+problem.Quote(group),
				problem.Suggest(group, c.GroupNames()))
		}
	}
}

// addonText takes a script's text itself, or the name of its ConfigMap, which has no white space.
func (s Set) addonText(problems *problem.List, path, script string) []byte {
	if script == "" || strings.ContainsAny(script, " \n") {
		return Normalize([]byte(script))
	}
	text, missing := s.Text(Addon, script)
	if missing != "" {
		problems.Add(path, missing, "apply that, or write the text itself here")
	}
	return text
}

// Installs reports whether an addon would put the same on a node as this one did.
func (f FrozenAddon) Installs(addon cluster.Addon) bool {
	sameSource := f.Image == addon.Image && f.Script == addon.Script && f.Undo == addon.Undo
	sameSource = sameSource && f.Kind == addon.Kind && f.Content == addon.Content
	sameOptions := f.Block == addon.Block && maps.Equal(f.Params, addon.Params)
	return f.Name == addon.Name && sameSource && sameOptions
}

// AppliesTo reports whether the addon is installed on each of a group's nodes.
func (f FrozenAddon) AppliesTo(group string) bool {
	return f.Kind == "" && (len(f.Groups) == 0 || slices.Contains(f.Groups, group))
}

// Install is the run that installs the addon on a node.
func (f FrozenAddon) Install(subject Subject) Run {
	run := Run{Name: "install addon " + f.Name, MayFail: !f.Block}
	run.Timeout, _ = ParseTimeout(f.Timeout)
	run.values, run.Env = bind(subject, f.Params)
	maps.Copy(run.Env, secret.FillEndpoints(f.Params))
	dir := "addons/" + f.Name
	run.Do = Program{Path: dir + "." + installProgram, text: f.Text}
	if f.Image != "" {
		run.Do = Program{Path: dir + "/" + installProgram, imageDigest: f.ImageDigest, imageDir: dir}
	}
	if f.Undo != "" {
		run.Undo = &Program{Path: dir + "." + uninstallProgram, text: f.UndoText}
	} else if f.ImageUndoes {
		run.Undo = &Program{Path: dir + "/" + uninstallProgram, imageDigest: f.ImageDigest, imageDir: dir}
	}
	return run
}

// Uninstall is Install the other way round. Without an undo it is skipped.
func (f FrozenAddon) Uninstall(subject Subject) Run {
	run := f.Install(subject)
	run.Name = "uninstall addon " + f.Name
	if run.Undo == nil {
		run.Skipped = "it has no undo, so what it installed stays"
		return run
	}
	install := run.Do
	run.Do = *run.Undo
	run.Undo = &install
	return run
}
