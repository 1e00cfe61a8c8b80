package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/engine/reactors/target"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Remote is a project's nodes with accepted keys, for commands from outside any change.
type Remote struct {
	Nodes []target.Node
	byID  map[string]remoteNode
}

type remoteNode struct {
	fleet *Fleet
	name  string
	state plugin.NodeState
	// barred is set when the cluster's policy lets the reactor only look.
	barred bool
}

// Remote finds the members of a project's clusters. The new nodes of a change are members once it has succeeded.
func (s *Fleets) Remote(ctx context.Context, project string) (*Remote, error) {
	records, err := s.store.Clusters(ctx, project)
	if err != nil {
		return nil, fmt.Errorf("listing the clusters: %w", err)
	}
	remote := &Remote{byID: map[string]remoteNode{}}
	for _, record := range records {
		revision, err := s.store.Revision(ctx, record.UID, record.Revision)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading cluster %s: %w", record.Name, err)
		}
		f, err := s.Open(ctx, record.UID, &revision.Cluster)
		if err != nil {
			return nil, err
		}
		remote.add(f, record, &revision)
	}
	return remote, nil
}

func (r *Remote) add(f *Fleet, record store.Cluster, revision *plan.Revision) {
	for node := range revision.Cluster.Nodes() {
		if f.Nodes[node.Name].KeyState != store.KeyAccepted {
			continue
		}
		r.byID[node.ID] = remoteNode{fleet: f, name: node.Name, state: revision.Layout.Nodes[node.Name], barred: record.Policy.BarsReactor()}
		r.Nodes = append(r.Nodes, target.Node{
			ID: node.ID, Name: node.Name, Cluster: record.Name, Group: node.Group.Name, Plugin: record.PluginName,
			Host: node.Host, Address: node.IP, Processes: node.Group.NodeProcesses,
		})
	}
}

func (r *Remote) node(id string) (remoteNode, error) {
	node, known := r.byID[id]
	if !known {
		return node, errors.New("the node is gone, or its key is not accepted")
	}
	return node, nil
}

// Inspect asks a node how it is.
func (r *Remote) Inspect(ctx context.Context, id string, request protocol.InspectRequest) (protocol.Inspection, error) {
	node, err := r.node(id)
	if err != nil {
		return protocol.Inspection{}, err
	}
	return node.fleet.Inspect(ctx, node.name, request)
}

// Run runs a command in a node's service environment, once for each key. Its text has no placeholders filled in.
func (r *Remote) Run(ctx context.Context, id, key string, command protocol.Command) (protocol.Result, error) {
	node, err := r.node(id)
	if err != nil {
		return protocol.Result{}, err
	}
	env, err := FillSecrets(ctx, node.fleet, node.name, node.state.Env)
	if err != nil {
		return protocol.Result{}, err
	}
	if env.Vars == nil {
		env.Vars = map[string]string{}
	}
	maps.Copy(env.Vars, command.Env.Vars)
	command.Env = env
	return node.applyOnce(ctx, key, protocol.Step{ID: "run", Summary: "run a command", Run: &protocol.Action{Command: command}})
}

// Control stops a service, starts it, or both, once for each key.
func (r *Remote) Control(ctx context.Context, id, key, name string, stop, start bool) (protocol.Result, error) {
	node, err := r.node(id)
	if err != nil {
		return protocol.Result{}, err
	}
	service, err := node.service(ctx, name)
	if err != nil {
		return protocol.Result{}, err
	}
	var steps []protocol.Step
	if stop {
		steps = append(steps, protocol.Step{ID: "stop", Summary: "stop " + name, StopService: name})
	}
	if start {
		steps = append(steps, protocol.Step{ID: "start", Summary: "start " + name, StartService: &service})
		steps = append(steps, protocol.Step{ID: "await", Summary: "wait for " + name, Await: &protocol.Await{Service: name}})
	}
	return node.applyOnce(ctx, key, steps...)
}

// service refuses while a change is under way, as the definition on record may be older than the node's.
func (n remoteNode) service(ctx context.Context, name string) (protocol.Service, error) {
	open, err := n.fleet.fleets.store.OpenChanges(ctx, n.fleet.Nodes[n.name].ClusterUID)
	if err != nil {
		return protocol.Service{}, fmt.Errorf("listing the cluster's open changes: %w", err)
	}
	if len(open) > 0 {
		return protocol.Service{}, wire.ErrBusy
	}
	if service, exists := n.state.Service(name); exists {
		return FillSecrets(ctx, n.fleet, n.name, service)
	}
	var names []string
	for _, service := range n.state.Services {
		names = append(names, service.Name)
	}
	return protocol.Service{}, fmt.Errorf("the node has no service %s; %s", problem.Quote(name), problem.Suggest(name, names))
}

// applyOnce returns the last result reached. Unlike a change, it does not start a node that is switched off.
func (n remoteNode) applyOnce(ctx context.Context, key string, steps ...protocol.Step) (protocol.Result, error) {
	if n.barred {
		return protocol.Result{}, errors.New("its cluster requires approval; to allow this, put reactor under exempt in that cluster's policy")
	}
	if _, err := n.fleet.Inspect(ctx, n.name, protocol.InspectRequest{Bare: true}); err != nil {
		return protocol.Result{}, err
	}
	results, err := n.fleet.Apply(ctx, n.name, protocol.ApplyRequest{Change: protocol.ActionPrefix + key, Steps: steps})
	if err != nil {
		return protocol.Result{}, err
	}
	last := results[len(results)-1]
	last.Output = n.fleet.Redact(strings.TrimRight(last.Output, "\n"))
	last.Error = n.fleet.Redact(last.Error)
	return last, nil
}
