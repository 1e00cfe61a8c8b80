package zookeeper

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/secret"
)

//go:embed adopt.sh
var adoptScript string

// reconfiguration builds the commands by which a healthy voter changes the ensemble.
type reconfiguration struct {
	runner string
	// servers are the client addresses of the healthy voters.
	servers []string
	// login is the old servers', if they are among those.
	login string
}

func reconfigurationOf(call *plugin.Call) (reconfiguration, error) {
	var r reconfiguration
	for node := range call.Cluster.Nodes() {
		if votes(call, node.Group) && slices.Contains(call.Healthy, node.Name) {
			r.runner = cmp.Or(r.runner, node.Name)
			r.servers = append(r.servers, clientAddress(call, node))
		}
	}
	if subject, _ := call.Cluster.Node(call.Node); call.Operation == plugin.Adopt && !call.NodeIsDead {
		// A server that is no member still passes requests on to the leader.
		r.runner = subject.Name
		r.servers = append(r.servers, clientAddress(call, subject))
	}
	if call.Operation == plugin.Adopt && call.Origin.Findings[mayReconfigure] != "" {
		r.servers = call.Origin.Clients()
		r.login = oldLogin(call)
	}
	if r.runner == "" {
		return r, errors.New("no healthy voter is left to change the ensemble")
	}
	return r, nil
}

// oldLogin is empty if the user has given none.
func oldLogin(call *plugin.Call) string {
	settings := call.ClusterSettings(name)
	if settings.Text(oldPassword) == "" {
		return ""
	}
	return secret.In(secret.Word, settings.Text(oldUser)+":"+settings.Text(oldPassword))
}

func (r reconfiguration) command(verb, server string) protocol.Command {
	command := protocol.Command{
		Args:         []string{"zk", verb, server},
		Env:          protocol.Environment{Vars: map[string]string{"ZK_SERVERS": strings.Join(r.servers, ",")}},
		Repeatable:   true,
		RetrySeconds: 45,
	}
	if r.login != "" {
		// This is no part of zk.sh, since a change of that file restarts every server.
		command.Args = []string{"sh", "-c", strings.Replace(script, verbs, "\n"+adoptScript+verbs, 1), "zk", verb, server}
		command.Env.Vars["OLD_LOGIN"] = r.login
	}
	return command
}

func retireSteps(call *plugin.Call) ([]plugin.Step, error) {
	r, err := reconfigurationOf(call)
	remove := &protocol.Action{Command: r.command("remove", strings.TrimPrefix(call.Node, "server."))}
	return []plugin.Step{{Summary: "remove " + call.Node + " from the ensemble", Node: r.runner, Run: remove}}, err
}

// Join implements plugin.Joiner. A server starts first, and follows the leader without a vote until it is added.
func (Plugin) Join(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	joiner, _ := call.Cluster.Node(call.Node)
	if !joiner.Group.Runs(name) {
		return nil, nil
	}
	r, err := reconfigurationOf(call)
	if err != nil {
		return nil, err
	}
	add := &protocol.Action{
		Command: r.command("add", serverLine(call, joiner)),
		Undo:    new(r.command("remove", strconv.Itoa(joiner.Number))),
	}
	return []plugin.Step{
		{Summary: "start " + call.Node, Node: call.Node, Start: true},
		{Summary: "wait for " + call.Node + " to catch up", Node: call.Node, Await: true},
		{Summary: "add " + call.Node + " to the ensemble", Node: r.runner, Run: add},
	}, nil
}

// Leave implements plugin.Leaver.
func (Plugin) Leave(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	leaver, _ := call.Cluster.Node(call.Node)
	if !leaver.Group.Runs(name) {
		return nil, nil
	}
	r, err := reconfigurationOf(call)
	if err != nil {
		return nil, err
	}
	remove := &protocol.Action{Command: r.command("remove", strconv.Itoa(leaver.Number))}
	return []plugin.Step{{Summary: "remove " + call.Node + " from the ensemble", Node: r.runner, Run: remove}}, nil
}
