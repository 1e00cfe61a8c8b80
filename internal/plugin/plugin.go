// Package plugin is the contract between Caravan and the software that it runs.
// A plugin touches no node: it says what each node should hold, and in which order things happen.
package plugin

import (
	"context"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// Hook names, as in errors and in the protocol of external plugins.
const (
	HookDescribe   = "describe"
	HookConvert    = "convert"
	HookValidate   = "validate_cluster"
	HookInfra      = "update_infra"
	HookConfigure  = "configure_cluster"
	HookStart      = "start_cluster"
	HookObserve    = "observe"
	HookJoin       = "join"
	HookLeave      = "leave"
	HookFinalize   = "finalize"
	HookOperate    = "operate"
	HookBegin      = "begin"
	HookAroundStop = "around_stop"
)

// Plugin is all that a plugin must do. Every hook gives the same answer for the same call.
type Plugin interface {
	Describe() Description
	// ConfigureCluster returns what each node should hold.
	ConfigureCluster(context.Context, *Call) (Layout, error)
	// StartCluster orders a new cluster's nodes in waves. Each wave is ready before the next starts.
	StartCluster(context.Context, *Call) ([][]string, error)
}

// Validator checks a cluster's topology and settings.
type Validator interface {
	ValidateCluster(context.Context, *Call) (problem.List, error)
}

// InfraUpdater may rewrite the node groups, and must give each an image.
type InfraUpdater interface {
	UpdateInfra(context.Context, *Call) error
}

// Observer turns the answers to its probes into facts.
type Observer interface {
	Observe(context.Context, *Call) (Facts, error)
}

// Joiner brings Call.Node into a running cluster. Without it, the node's services are started and awaited.
// Sets that its steps do not start are started after them.
type Joiner interface {
	Join(context.Context, *Call) ([]Step, error)
}

// Leaver takes Call.Node, which may be dead, out of a running cluster. Its services are stopped afterwards in any case.
type Leaver interface {
	Leave(context.Context, *Call) ([]Step, error)
}

// Finalizer does what takes the running software, such as turning its authentication on. It is asked in every plan,
// for steps that come when all nodes have started, joined or restarted. No steps mean that all is as it should be.
type Finalizer interface {
	Finalize(context.Context, *Call) ([]Step, error)
}

// Operator gives the steps of the operations that its description lists.
type Operator interface {
	Operate(context.Context, *Call) ([]Step, error)
}

// Call is what a hook is given. A hook changes Cluster only as far as the field rules allow.
type Call struct {
	Cluster cluster.Cluster `json:"cluster"`
	// Flavors maps a flavor's id and name to its sizes.
	Flavors map[string]cluster.Flavor `json:"flavors,omitempty"`
	// Links has those of the plugin's links that the cluster fills.
	Links map[string]Linked `json:"links,omitempty"`
	// File is, in convert, the text of the user's config file.
	File string `json:"file,omitempty"`
	// TaggedImage is, in update_infra, the newest image with the plugin's tags, or else "system".
	TaggedImage string `json:"tagged_image,omitempty"`
	// Founding is set while the cluster is being created.
	Founding bool `json:"founding,omitempty"`
	// Node is the node that joins or leaves, that a backup is taken from, or whose data a cluster is recovered from.
	Node string `json:"node,omitempty"`
	// Nodes are those that stop, or that join or leave together. Dead lists those of them that can run no step.
	Nodes []string `json:"nodes,omitempty"`
	Dead  []string `json:"dead,omitempty"`
	// Set is, in start_cluster, begin and around_stop, the one whose turn it is.
	Set string `json:"set,omitempty"`
	// Reason says, in around_stop, why the nodes stop.
	Reason string `json:"reason,omitempty"`
	// Healthy lists, in the hooks that return steps, the other members that can run steps.
	Healthy []string `json:"healthy,omitempty"`
	// NodeIsDead is set when the leaving node can run no step.
	NodeIsDead bool `json:"node_is_dead,omitempty"`
	// Observations holds, in observe, what each node that answered reported.
	Observations map[string]Observation `json:"observations,omitempty"`
	// Facts are, in the hooks that return steps, what observe made of the cluster just before the change.
	Facts Facts `json:"facts,omitzero"`
	// Previous is, in those hooks, the cluster before the change. It is absent while the cluster is being created.
	Previous *Previous `json:"previous,omitempty"`
	// Operation is the one that operate is asked for. A restore or recover names itself to the other hooks with steps too,
	// and with its Time and Node to configure_cluster.
	Operation string `json:"operation,omitempty"`
	// Parameters are the operation's, with their defaults filled in.
	Parameters Settings `json:"parameters,omitempty"`
	// Time is when a restore or recover was planned, in seconds since 1970. It can tell the new cluster from the old.
	Time int64 `json:"time,omitempty"`
	// Until is, in a restore that replays the archive, a time in UTC as RFC 3339 writes it, or "latest".
	Until string `json:"until,omitempty"`
	// Origin is set while the cluster has old members.
	Origin *Origin `json:"-"`
	// Generations are given to the placeholders in a hook's answer. The plugin knows nothing of them.
	Generations secret.Generations `json:"-"`
	// Settings maps a group, then a target, to the values in force. Caravan fills it in.
	Settings map[string]map[string]Settings `json:"settings,omitempty"`
}

// Previous is what a change starts from.
type Previous struct {
	PluginVersion string `json:"plugin_version"`
	// Settings maps a target to the values in force on the whole cluster.
	Settings map[string]Settings `json:"settings,omitempty"`
}
