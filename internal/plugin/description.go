package plugin

import (
	"path"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
)

// Description is what a plugin says of itself.
type Description struct {
	Name      string      `json:"name"`
	Title     string      `json:"title,omitempty"`
	Versions  []string    `json:"versions"`
	Processes []string    `json:"processes,omitempty"`
	Configs   []ConfigKey `json:"configs,omitempty"`
	// Targets lists the targets that take settings that Configs does not list, under "<target>.unlisted".
	Targets  []Target  `json:"targets,omitempty"`
	Needs    []Need    `json:"needs,omitempty"`
	Upgrades []Upgrade `json:"upgrades,omitempty"`
	// HostChecks are run on the user's own machines before they get a node.
	HostChecks []HostCheck `json:"host_checks,omitempty"`
	// WhyNoUpgrade is added to the refusal of any other step between versions.
	WhyNoUpgrade string `json:"why_no_upgrade,omitempty"`
	// ImageTags are those of the image that groups get if none has the plugin's name and version as its tags.
	// It also comes along with any other image that lacks one of its needed programs.
	ImageTags []string `json:"image_tags,omitempty"`
	// Data says which nodes hold what must not be lost. Without it, any node with a disk may hold the only copy.
	Data       []Data      `json:"data,omitempty"`
	Releases   *Releases   `json:"releases,omitempty"`
	Operations []Operation `json:"operations,omitempty"`
	// Account names the unprivileged account that the services can run as. Without it, they run as the agent does.
	Account string `json:"account,omitempty"`
	// Batches has the nodes without a vote join in one call, and leave in one.
	Batches bool `json:"batches,omitempty"`
	// Addons are the kinds that a cluster's addons can have.
	Addons []AddonKind `json:"addons,omitempty"`
	// Jobs are the kinds of job that the clusters run. The first that takes a file is that file's.
	Jobs []JobKind `json:"jobs,omitempty"`
	// Links are the other clusters that the software can use. None of them may be needed by the Example.
	Links []Link `json:"links,omitempty"`
	// Example is the groups of a small working cluster, for the conformance suite.
	Example []cluster.NodeGroup `json:"example,omitempty"`
}

// Types of setting.
const (
	String = "string"
	Int    = "int"
	Bool   = "bool"
)

// Scopes of a setting.
const (
	// ClusterScope settings are the same on every node, so node_configs cannot set them.
	ClusterScope = "cluster"
	NodeScope    = "node"
)

// ConfigKey is one setting.
type ConfigKey struct {
	Target      string         `json:"target"`
	Name        string         `json:"name"`
	Type        string         `json:"type"`
	Scope       string         `json:"scope"`
	Default     document.Value `json:"default,omitempty"`
	Description string         `json:"description,omitempty"`
	Choices     []string       `json:"choices,omitempty"`
	Min         *int64         `json:"min,omitempty"`
	Max         *int64         `json:"max,omitempty"`
	// Fixed settings cannot change once the cluster exists.
	Fixed bool `json:"fixed,omitempty"`
	// OnChange tells users what a change of it takes: Restart, Reload or Nothing. The files that have it decide.
	OnChange string `json:"on_change,omitempty"`
}

// Target opens a target to unlisted settings.
type Target struct {
	Name string `json:"name"`
	// Open has them stand under the target itself. It is for names that users choose, such as those of databases.
	Open bool `json:"open,omitempty"`
	// Reserved holds globs of the names that the plugin sets itself.
	Reserved []string `json:"reserved,omitempty"`
}

// Need is a program that the nodes must have.
type Need struct {
	Program string `json:"program"`
	// Process, if it is given, limits the need to the nodes that run that.
	Process string `json:"process,omitempty"`
	// FromHost programs, such as java, may be on the node even when an image is used.
	FromHost bool `json:"from_host,omitempty"`
	// Path lists more places to look: on the node, such as $JAVA_HOME/bin, or in its image, such as image/server/bin.
	Path []string `json:"path,omitempty"`
	Fix  string   `json:"fix,omitempty"`
}

// IsAmong reports whether an image with these programs has it.
func (n Need) IsAmong(programs []string) bool {
	return slices.Contains(programs, n.Program) || slices.ContainsFunc(n.Path, func(dir string) bool {
		inImage, isInImage := strings.CutPrefix(dir, protocol.ImageDir+"/")
		return isInImage && slices.Contains(programs, path.Join(inImage, n.Program))
	})
}

// IsUsualInImage reports whether a host that lacks the program is no cause for concern.
func (n Need) IsUsualInImage() bool {
	return !n.FromHost || slices.ContainsFunc(n.Path, func(dir string) bool { return protocol.IsWithin(dir, protocol.ImageDir) })
}

// NeedsOf lists the programs that a group's nodes must have.
func NeedsOf(needs []Need, group *cluster.NodeGroup) []Need {
	isOthers := func(need Need) bool { return need.Process != "" && !group.Runs(need.Process) }
	return Distinct(slices.DeleteFunc(slices.Clone(needs), isOthers))
}

// Distinct keeps one need for a program that several processes have.
func Distinct(needs []Need) (distinct []Need) {
	for _, need := range needs {
		if !slices.ContainsFunc(distinct, func(earlier Need) bool { return earlier.Program == need.Program }) {
			distinct = append(distinct, need)
		}
	}
	return distinct
}

// Points of no return in an upgrade.
const (
	FirstNode = "first_node"
	LastNode  = "last_node"
)

// Upgrade is an allowed step from one version to another.
type Upgrade struct {
	From string `json:"from"`
	To   string `json:"to"`
	// NoReturn names the node from whose restart on the step cannot be undone. Empty means that it always can.
	NoReturn string `json:"no_return,omitempty"`
	// Set is the one whose first or last node is meant; by default the first or last set that restarts.
	Set string `json:"set,omitempty"`
	// Least is the release that every member must run beforehand. Below Advised, the preview warns.
	Least   string `json:"least,omitempty"`
	Advised string `json:"advised,omitempty"`
}

// Upgrade finds the step between two versions.
func (d Description) Upgrade(from, to string) (Upgrade, bool) {
	i := slices.IndexFunc(d.Upgrades, func(u Upgrade) bool { return u.From == from && u.To == to })
	if i < 0 {
		return Upgrade{}, false
	}
	return d.Upgrades[i], true
}

// GoesBack reports whether a step leads to an older version.
func (d Description) GoesBack(from, to string) bool {
	return slices.Contains(d.Versions, from) && slices.Index(d.Versions, to) < slices.Index(d.Versions, from)
}

// Key finds a listed setting.
func (d Description) Key(target, name string) (ConfigKey, bool) {
	i := slices.IndexFunc(d.Configs, func(k ConfigKey) bool { return k.Target == target && k.Name == name })
	if i < 0 {
		return ConfigKey{}, false
	}
	return d.Configs[i], true
}
