// Package cluster is the cluster object: what a user asks for, and what plugins are given.
package cluster

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"caravan/internal/document"
)

// Cluster is a set of node groups that run one plugin's software.
type Cluster struct {
	Name             string           `json:"name"`
	Description      string           `json:"description,omitempty"`
	PluginName       string           `json:"plugin_name"`
	PluginVersion    string           `json:"plugin_version"`
	Provider         string           `json:"provider,omitempty"`
	ProviderSettings ProviderSettings `json:"provider_settings,omitempty"`
	DefaultImage     string           `json:"default_image,omitempty"`
	IsProtected      bool             `json:"is_protected,omitempty"`
	RollingBatchSize int              `json:"rolling_batch_size,omitempty"`
	SoakSeconds      *int             `json:"soak_seconds,omitempty"`
	FailureDomain    string           `json:"failure_domain,omitempty"`
	Unprivileged     *bool            `json:"unprivileged,omitempty"`
	EnforceFlavors   bool             `json:"enforce_flavors,omitempty"`
	ClusterConfigs   Configs          `json:"cluster_configs,omitempty"`
	Links            Links            `json:"links,omitempty"`
	NodeGroups       []NodeGroup      `json:"node_groups"`
	Addons           []Addon          `json:"addons,omitempty"`
	Backup           *BackupPolicy    `json:"backup,omitempty"`
	Certificates     *Certificates    `json:"certificates,omitempty"`
	Policy           *Policy          `json:"policy,omitempty"`
	Extra            Extra            `json:"extra,omitempty"`
}

// NodeGroup is a number of like nodes.
type NodeGroup struct {
	Name              string   `json:"name"`
	Count             int      `json:"count"`
	NodeProcesses     []string `json:"node_processes,omitempty"`
	Flavor            string   `json:"flavor,omitempty"`
	Image             string   `json:"image,omitempty"`
	NodeConfigs       Configs  `json:"node_configs,omitempty"`
	AntiAffinityGroup string   `json:"anti_affinity_group,omitempty"`
	// HostLabels are those that a host must have to take a new node.
	HostLabels map[string]string `json:"host_labels,omitempty"`
	// ProviderSettings go over the cluster's.
	ProviderSettings ProviderSettings `json:"provider_settings,omitempty"`
	// BlockDeviceMapping is a list in any of Nova's layouts.
	BlockDeviceMapping document.Value `json:"block_device_mapping,omitempty"`
	VolumesPerNode     int            `json:"volumes_per_node,omitempty"`
	// VolumesSize is in GiB.
	VolumesSize int        `json:"volumes_size,omitempty"`
	Extra       Extra      `json:"extra,omitempty"`
	Instances   []Instance `json:"instances,omitempty"`
}

// Addon is something to install once the cluster runs: on nodes, by a script or an image's program,
// or in the software itself, if it is of a kind that the plugin knows.
type Addon struct {
	Name string `json:"name" file:"required"`
	Kind string `json:"kind,omitempty"`
	// Content is for an addon with a kind. It is the name of a ConfigMap, or the text itself.
	Content string `json:"content,omitempty"`
	Image   string `json:"image,omitempty"`
	// Script and Undo are each the name of a ConfigMap, or the text of a script.
	Script string            `json:"script,omitempty"`
	Undo   string            `json:"undo,omitempty"`
	Params map[string]string `json:"params,omitempty" alias:"parameters"`
	Groups []string          `json:"groups,omitempty"`
	// Block makes a failure roll the change back, instead of being a warning.
	Block   bool   `json:"block,omitempty"`
	Timeout string `json:"timeout,omitempty"`
}

// Instance is one node.
type Instance struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Number is unique in the cluster and never reused.
	Number int    `json:"number"`
	IP     string `json:"ip"`
	// PublicIP leads to the node from outside its network.
	PublicIP string `json:"public_ip,omitempty"`
	// Made is set if the machine was made for the node.
	Made *Made `json:"made,omitempty"`
	// Host is the provider's name for the machine.
	Host string `json:"host,omitempty"`
	// Root is the directory on the node that holds its files and data.
	Root  string `json:"root"`
	Disks []Disk `json:"disks,omitempty"`
	// Credentials names the node's key. It is never the secret itself.
	Credentials string `json:"credentials"`
	Extra       Extra  `json:"extra,omitempty"`
}

// Configs maps a target, such as etcd, to its settings.
type Configs map[string]map[string]document.Value

// Extra is free-form data that a plugin keeps with the cluster.
type Extra map[string]document.Value

// Node is an instance together with its group. Both point into the cluster.
type Node struct {
	*Instance
	Group *NodeGroup
}

// IsUnprivileged reports whether the services run as their plugin's account.
func (c *Cluster) IsUnprivileged() bool { return c.Unprivileged != nil && *c.Unprivileged }

// Nodes yields every node, group by group.
func (c *Cluster) Nodes() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for g := range c.NodeGroups {
			group := &c.NodeGroups[g]
			for i := range group.Instances {
				if !yield(Node{&group.Instances[i], group}) {
					return
				}
			}
		}
	}
}

// NodeNames lists the names of the nodes, group by group.
func (c *Cluster) NodeNames() []string { return Names(slices.Collect(c.Nodes())) }

// Names lists the names of some nodes.
func Names(nodes []Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// Node finds a node by name.
func (c *Cluster) Node(name string) (Node, bool) {
	for node := range c.Nodes() {
		if node.Name == name {
			return node, true
		}
	}
	return Node{}, false
}

// Running lists the nodes that run a process.
func (c *Cluster) Running(process string) []Node {
	return slices.DeleteFunc(slices.Collect(c.Nodes()), func(n Node) bool { return !n.Group.Runs(process) })
}

// Count says how many nodes are asked to run a process. It needs no instances.
func (c *Cluster) Count(process string) int {
	count := 0
	for _, group := range c.NodeGroups {
		if group.Runs(process) {
			count += group.Count
		}
	}
	return count
}

// Group finds a group by name, or returns nil.
func (c *Cluster) Group(name string) *NodeGroup {
	if i := slices.IndexFunc(c.NodeGroups, func(g NodeGroup) bool { return g.Name == name }); i >= 0 {
		return &c.NodeGroups[i]
	}
	return nil
}

// GroupNames lists the names of the groups.
func (c *Cluster) GroupNames() []string {
	names := make([]string, len(c.NodeGroups))
	for i, group := range c.NodeGroups {
		names[i] = group.Name
	}
	return names
}

// Runs reports whether the group's nodes run a process.
func (g *NodeGroup) Runs(process string) bool { return slices.Contains(g.NodeProcesses, process) }

// Clone returns a copy that shares nothing with the original.
func (c *Cluster) Clone() Cluster {
	var clone Cluster
	if err := json.Unmarshal([]byte(document.ValueOf(c)), &clone); err != nil {
		panic(fmt.Sprintf("cloning a cluster: %v", err))
	}
	return clone
}

// GroupPath is the field path of the i-th group, for problems.
func GroupPath(i int) string { return fmt.Sprintf("node_groups[%d]", i) }
