package etcd

import (
	"context"
	_ "embed"
	"errors"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

var (
	//go:embed member.sh
	memberScript string
	//go:embed alone.sh
	aloneScript string
)

// memberChange builds the commands by which a node adds or removes a member.
type memberChange struct {
	topology
	subject cluster.Node
	// runnerPeer is the peer URL of the first of the endpoints, unless that is an old member.
	runner, runnerPeer string
	endpoints          []string
	login              map[string]string
}

func firstHealthy(call *plugin.Call) (cluster.Node, bool) {
	for _, member := range call.Cluster.Running(name) {
		if slices.Contains(call.Healthy, member.Name) {
			return member, true
		}
	}
	return cluster.Node{}, false
}

func memberChangeOf(call *plugin.Call) (memberChange, error) {
	change := memberChange{topology: topologyOf(call)}
	change.subject, _ = call.Cluster.Node(call.Node)
	if change.subject.Group != nil && !change.subject.Group.Runs(name) {
		return change, nil
	}
	change.login = loginVars(change.settings, previousSettings(call))
	runner, found := firstHealthy(call)
	if call.Operation == plugin.Adopt && !call.NodeIsDead {
		runner, found = change.subject, true
	}
	if !found {
		return change, errors.New("no healthy member is left to change the membership; " +
			"bring one back, or leave the node out with `caravan cluster recover " + call.Cluster.Name + " --remove " + call.Node + "`")
	}
	change.runner = runner.Name
	if call.Operation == plugin.Adopt {
		for _, address := range call.Origin.Clients() {
			change.endpoints = append(change.endpoints, change.scheme()+address)
		}
		return change, nil
	}
	change.runnerPeer = change.peerURL(runner)
	for _, member := range change.members {
		if slices.Contains(call.Healthy, member.Name) {
			change.endpoints = append(change.endpoints, change.clientURL(member))
		}
	}
	return change, checkLogin(call)
}

func (m memberChange) command(verb string) protocol.Command {
	return m.commandOn(verb, m.subject.Name, m.peerURL(m.subject), m.clientURL(m.subject))
}

// commandOn retries, because etcd calls itself unhealthy for five seconds after any member has started.
func (m memberChange) commandOn(verb, member, peerURL, clientURL string) protocol.Command {
	return protocol.Command{
		Args:       []string{"sh", "-c", loginScript + memberScript, "member.sh", verb, member, peerURL, clientURL, m.runnerPeer},
		Env:        protocol.Environment{Vars: withVar(m.login, "ETCDCTL_ENDPOINTS", strings.Join(m.endpoints, ","))},
		Repeatable: true, RetrySeconds: 30, TimeoutSeconds: 30,
	}
}

func retireSteps(call *plugin.Call) ([]plugin.Step, error) {
	m, err := memberChangeOf(call)
	old, _ := call.Origin.Member(call.Node)
	firstPeer, _, _ := strings.Cut(old.Peer, ",")
	remove := &protocol.Action{Command: m.commandOn("remove", "old", firstPeer, m.scheme()+old.Client)}
	return []plugin.Step{{Summary: "remove " + call.Node + " from the members", Node: m.runner, Run: remove}}, err
}

// Join implements plugin.Joiner. A learner has no vote, so a join that stops halfway cannot cost the quorum.
func (Plugin) Join(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	m, err := memberChangeOf(call)
	if err != nil || !m.subject.Group.Runs(name) {
		return nil, err
	}
	add := m.command("add")
	remove := m.command("remove")
	promote := m.command("promote")
	promote.RetrySeconds = 120
	return []plugin.Step{
		{
			Summary: "add " + call.Node + " as a learner",
			Node:    m.runner,
			Run:     &protocol.Action{Command: add, Undo: &remove},
		},
		// A learner fails /readyz until it is promoted.
		{Summary: "start " + call.Node, Node: call.Node, Start: true, Until: m.probe(m.subject, "/health")},
		// A voter must be removed before it is stopped, so this step has the undo too.
		{
			Summary: "promote " + call.Node + " to a voter",
			Node:    m.runner,
			Run:     &protocol.Action{Command: promote, Undo: &remove},
		},
		{Summary: "wait for " + call.Node, Node: call.Node, Await: true},
	}, nil
}

// Leave implements plugin.Leaver.
func (Plugin) Leave(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	m, err := memberChangeOf(call)
	if err != nil || !m.subject.Group.Runs(name) {
		return nil, err
	}
	remove := &protocol.Action{Command: m.command("remove")}
	steps := []plugin.Step{{Summary: "remove " + call.Node + " from the members", Node: m.runner, Run: remove}}
	if len(m.members) > 2 || call.Origin != nil {
		return steps, nil
	}
	remove.Args = append(remove.Args, "last-but-one")
	return append(steps,
		plugin.Step{Summary: "make sure that " + m.runner + " goes on alone", Node: m.runner, Run: m.goOnAlone()},
		plugin.Step{Summary: "wait for " + m.runner, Node: m.runner, Await: true},
	), nil
}

// goOnAlone does nothing unless member.sh has found the survivor stranded, and left its mark behind.
func (m memberChange) goOnAlone() *protocol.Action {
	mark := "var/etcd-removing-" + m.subject.Name
	return &protocol.Action{
		Command: protocol.Command{
			Args:           []string{"sh", "-c", loginScript + aloneScript},
			Env:            protocol.Environment{Vars: withVar(m.login, "MARK", mark)},
			Repeatable:     true,
			TimeoutSeconds: 120,
		},
		Done:    &protocol.Probe{Exec: []string{"test", "!", "-e", mark}, TimeoutSeconds: 30},
		Offline: true,
	}
}

func withVar(vars map[string]string, variable, value string) map[string]string {
	vars = maps.Clone(vars)
	vars[variable] = value
	return vars
}
