package enginetest

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// The processes of the fake software. Each has a group of its name.
const (
	// Voter shares its data with the other voters.
	Voter = "voter"
	// Helper has no data.
	Helper = "helper"
	// Primary has data of its own.
	Primary = "primary"
	// Replica mirrors the primary's.
	Replica = "replica"
)

// The values of the only setting. A change of it restarts a node.
const (
	Plain = "plain"
	// Tuned gives a node one more file.
	Tuned = "tuned"
	// Secured gives a node a password, a CA that it reads when it starts, and a certificate that it reads anew.
	Secured = "secured"
	// Fussy has the mirror plugin call it red when a replica is not ready.
	Fussy = "fussy"
	// NeverReady keeps the service from starting.
	NeverReady = "never-ready"
	// DiesLater has the service exit each time that it has been seen ready.
	DiesLater = "dies-later"
)

// Account is that of the Quorum's services, unless it is terse.
const Account = "fake"

const (
	confFile, primaryFile = "conf", "primary"
	addVerb, removeVerb   = "add", "remove"
	statusProbe           = "status"
)

// Plugin is one of the fake software's.
type Plugin interface {
	plugin.Plugin
	// Spec is the cluster "c", with so many nodes of each of the plugin's processes.
	Spec(counts ...int) *cluster.Cluster
}

// Plugins returns all four.
func Plugins() []Plugin {
	return []Plugin{Quorum{}, Quorum{Terse: true}, Mirror{}, Mirror{Terse: true}}
}

// SetLevel gives all groups of a cluster a value of the setting.
func SetLevel(spec *cluster.Cluster, level string) *cluster.Cluster {
	spec.ClusterConfigs = cluster.Configs{"fake": {"level": document.ValueOf(level)}}
	return spec
}

func describePlugin(name string, terse bool, data ...plugin.Data) plugin.Description {
	description := plugin.Description{
		Name: name, Versions: []string{"1", "2"}, Data: data, Jobs: []plugin.JobKind{plugin.ShellJob("")},
		Configs: []plugin.ConfigKey{
			{Target: "fake", Name: "level", Type: plugin.String, Scope: plugin.NodeScope, Default: document.ValueOf(Plain)},
		},
		Upgrades: []plugin.Upgrade{{From: "1", To: "2", NoReturn: plugin.LastNode, Least: "1.2", Advised: "1.4"}},
	}
	for _, held := range data {
		description.Processes = append(description.Processes, held.Process)
	}
	if terse {
		description.Name = "terse-" + name
		description.Data = nil
	}
	return description
}

func specOf(description plugin.Description, counts []int) *cluster.Cluster {
	spec := &cluster.Cluster{Name: clusterName, PluginName: description.Name, PluginVersion: "1"}
	for i, count := range counts {
		process := description.Processes[i]
		spec.NodeGroups = append(spec.NodeGroups, cluster.NodeGroup{Name: process, NodeProcesses: []string{process}, Count: count})
	}
	return spec
}

func stateOf(call *plugin.Call, node cluster.Node) plugin.NodeState {
	process := Helper
	if len(node.Group.NodeProcesses) > 0 {
		process = node.Group.NodeProcesses[0]
	}
	level := call.SettingsOf(node.Group, "fake").Text("level")
	state := plugin.NodeState{
		Files:    []plugin.File{plugin.NewFile(confFile, call.Cluster.PluginVersion+"/"+level)},
		Services: []protocol.Service{{Name: "fake", Args: []string{process}}},
	}
	if level == Tuned {
		state.Files = append(state.Files, plugin.NewFile("tuning", "on"))
	}
	if level == Secured {
		state.Files = append(state.Files, plugin.NewFile("password", secret.Password("root")), plugin.NewFile("ca", secret.CA),
			plugin.NewFile("cert", secret.NodeCert).With(plugin.Nothing))
	}
	for name, linked := range call.Links {
		for _, offered := range []map[string]string{linked.Endpoints, linked.Credentials} {
			for _, item := range slices.Sorted(maps.Keys(offered)) {
				state.Files = append(state.Files, plugin.NewFile(name+"/"+item, offered[item]).For("fake"))
			}
		}
	}
	if process != Helper {
		state.Disks = []string{cluster.DataDir}
		state.Services[0].Ready = &protocol.Probe{TCP: node.IP + ":1"}
	}
	return state
}

// Quorum has voters, which start and are then added, and helpers, which only start.
type Quorum struct {
	// Terse says neither where the data is nor who the members are, like a plugin of the first release.
	Terse bool
}

// Describe implements plugin.Plugin.
func (q Quorum) Describe() plugin.Description {
	description := describePlugin("quorum", q.Terse,
		plugin.Data{Process: Voter, Holds: plugin.SharedData}, plugin.Data{Process: Helper, Holds: plugin.NoData})
	if !q.Terse {
		description.Operations = operations()
		description.Account = Account
		description.Links = []plugin.Link{{Name: "peer", Plugin: description.Name}}
	}
	return description
}

// Spec implements Plugin.
func (q Quorum) Spec(counts ...int) *cluster.Cluster { return specOf(q.Describe(), counts) }

// ConfigureCluster implements plugin.Plugin.
func (Quorum) ConfigureCluster(_ context.Context, call *plugin.Call) (plugin.Layout, error) {
	layout := plugin.Layout{Nodes: map[string]plugin.NodeState{}}
	for node := range call.Cluster.Nodes() {
		state := stateOf(call, node)
		state.Voter = node.Group.Runs(Voter)
		if state.Voter {
			state.Probes = map[string]protocol.Probe{statusProbe: {Exec: []string{statusProbe}}}
			state.Position = &protocol.Probe{Exec: []string{statusProbe}, Expect: `at (\d+)`}
		}
		if state.Voter && call.Founding {
			state.Services[0].OnceArgs = cluster.Names(call.Cluster.Running(Voter))
		}
		layout.Nodes[node.Name] = state
		if _, isSecured := state.File("ca"); isSecured {
			layout.Credentials = map[string]string{"ca": secret.CA, "cert": secret.ClientCert, "password": secret.Password("root")}
			layout.Endpoints = map[string]string{"client": strings.TrimPrefix(layout.Endpoints["client"]+","+node.IP, ",")}
		}
		if level := call.SettingsOf(node.Group, "fake").Text("level"); secret.HasReference(level) {
			layout.Credentials = map[string]string{"user": "root", "login": "root:" + level}
		}
	}
	return layout, nil
}

// StartCluster implements plugin.Plugin.
func (Quorum) StartCluster(context.Context, *plugin.Call) ([][]string, error) { return nil, nil }

// Observe implements plugin.Observer.
func (q Quorum) Observe(_ context.Context, call *plugin.Call) (facts plugin.Facts, _ error) {
	for _, voter := range call.Cluster.Running(Voter) {
		var answer status
		if json.Unmarshal([]byte(call.Observations[voter.Name].Probes[statusProbe]), &answer) != nil {
			continue
		}
		if _, known := call.Cluster.Node(answer.Leader); known {
			facts.Leader = answer.Leader
		}
		if !q.Terse {
			facts.Members = membersIn(answer, &call.Cluster)
		}
	}
	return facts, nil
}

func membersIn(answer status, c *cluster.Cluster) (members []plugin.Member) {
	for _, name := range slices.Sorted(maps.Keys(answer.Members)) {
		member := plugin.Member{Name: name, InTouch: answer.Members[name]}
		if _, known := c.Node(name); known {
			member.Node = name
		}
		if answer.Release != c.PluginVersion {
			member.Release = answer.Release
		}
		members = append(members, member)
	}
	return members
}

// runnerFor returns the voter that changes the members, or "" if the node in question is none of them.
func runnerFor(call *plugin.Call) (string, error) {
	voters := cluster.Names(call.Cluster.Running(Voter))
	if !slices.Contains(voters, call.Node) {
		return "", nil
	}
	for _, voter := range voters {
		if slices.Contains(call.Healthy, voter) {
			return voter, nil
		}
	}
	return "", problem.New("no healthy voter is left to change the members", "")
}

func memberCommand(verb, node string) protocol.Command {
	return protocol.Command{Args: []string{verb, node}, Repeatable: true}
}

// Join implements plugin.Joiner.
func (Quorum) Join(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	runner, err := runnerFor(call)
	if runner == "" {
		return nil, err
	}
	add := protocol.Action{Command: memberCommand(addVerb, call.Node), Undo: new(memberCommand(removeVerb, call.Node))}
	return []plugin.Step{
		{Summary: "start " + call.Node, Node: call.Node, Start: true},
		{Summary: "add " + call.Node, Node: runner, Run: &add},
		{Summary: "wait for " + call.Node, Node: call.Node, Await: true},
	}, nil
}

// Leave implements plugin.Leaver.
func (Quorum) Leave(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	runner, err := runnerFor(call)
	if runner == "" {
		return nil, err
	}
	remove := protocol.Action{Command: memberCommand(removeVerb, call.Node)}
	return []plugin.Step{{Summary: "remove " + call.Node, Node: runner, Run: &remove}}, nil
}

// Mirror has one primary, and replicas that take on whatever it has.
type Mirror struct {
	// Terse does not say where the data is, like a plugin of the first release.
	Terse bool
}

// Describe implements plugin.Plugin.
func (m Mirror) Describe() plugin.Description {
	return describePlugin("mirror", m.Terse,
		plugin.Data{Process: Primary, Holds: plugin.OwnData}, plugin.Data{Process: Replica, Holds: plugin.MirroredData})
}

// Spec implements Plugin.
func (m Mirror) Spec(counts ...int) *cluster.Cluster { return specOf(m.Describe(), counts) }

// ValidateCluster implements plugin.Validator.
func (Mirror) ValidateCluster(_ context.Context, call *plugin.Call) (problems problem.List, _ error) {
	if call.Cluster.Count(Primary) != 1 {
		problems.Add("node_groups", "there must be one primary", "")
	}
	return problems, nil
}

// ConfigureCluster implements plugin.Plugin.
func (Mirror) ConfigureCluster(_ context.Context, call *plugin.Call) (plugin.Layout, error) {
	layout := plugin.Layout{Nodes: map[string]plugin.NodeState{}}
	for node := range call.Cluster.Nodes() {
		state := stateOf(call, node)
		if node.Group.Runs(Replica) {
			state.Files = append(state.Files, plugin.NewFile(primaryFile, call.Cluster.Running(Primary)[0].Name))
		}
		layout.Nodes[node.Name] = state
	}
	return layout, nil
}

// StartCluster implements plugin.Plugin.
func (Mirror) StartCluster(_ context.Context, call *plugin.Call) ([][]string, error) {
	return [][]string{cluster.Names(call.Cluster.Running(Primary))}, nil
}

// Observe implements plugin.Observer.
func (Mirror) Observe(_ context.Context, call *plugin.Call) (facts plugin.Facts, _ error) {
	if primary := call.Cluster.Running(Primary)[0].Name; call.Observations[primary].Ready {
		facts.Leader = primary
	}
	for _, replica := range call.Cluster.Running(Replica) {
		if call.SettingsOf(replica.Group, "fake").Text("level") == Fussy && !call.Observations[replica.Name].Ready {
			facts.Checks = []plugin.Check{{Name: "copies", Status: plugin.Red, Detail: replica.Name + " is behind"}}
		}
	}
	return facts, nil
}
