package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Held is what a node holds at this revision: its layout, but nothing that runs while the cluster is stopped.
func (r *Revision) Held(node string) plugin.NodeState {
	state := r.Layout.Nodes[node]
	if r.Stopped {
		state.Services = nil
		state.Probes = nil
	}
	return state
}

// Status is that of a cluster at rest at this revision.
func (r *Revision) Status() string {
	if r.Stopped {
		return wire.StatusStopped
	}
	return wire.StatusActive
}

// RefuseIfStopped is for what needs the software to run.
func (r *Revision) RefuseIfStopped(what string) error {
	if !r.Stopped {
		return nil
	}
	name := r.Cluster.Name
	return problem.New("cluster "+name+" is stopped, and "+what+" needs it running", "run `caravan cluster start "+name+"` first")
}

// aimAt makes the target the same revision, stopped or not.
func (p *Plan) aimAt(stopped bool) {
	p.To = p.From
	p.To.Stopped = stopped
	p.To.Number++
}

// BuildStop stops whatever services the nodes have, in the reverse of the order in which they start.
func (p *Plan) BuildStop(ctx context.Context, software plugin.Guarded) error {
	if err := p.From.RefuseIfAdopted("a stop"); err != nil {
		return err
	}
	p.aimAt(true)
	// Drift is left for the start to repair.
	p.Settles = true
	b := p.newBuilder(software)
	call := p.To.Call(p.To.Cluster)
	call.Facts = p.Live.Facts
	for _, set := range slices.Backward(p.To.Layout.SetsInOrder()) {
		call.Set = set.Name
		waves, err := software.Start(ctx, call)
		if err != nil {
			return err
		}
		for _, wave := range slices.Backward(waves) {
			stage := Stage{Phase: wire.PhaseShutDown, Summary: summaryFor("stop", set)}
			b.addOn(stage, wave, func(node string) []protocol.Step { return b.shutDownSteps(node, set) })
		}
	}
	b.addOn(Stage{Phase: wire.PhaseShutDown, Summary: "end what still runs on"}, keep(b.members, p.Live.Reachable), b.afterStopSteps)
	for _, node := range without(p.Live.Unchecked(), p.Live.Off()...) {
		b.skip(node, "stopped")
	}
	return nil
}

func (b *builder) afterStopSteps(node string) []protocol.Step {
	command := b.From.Layout.Nodes[node].AfterStop
	if command == nil || b.From.Stopped && len(b.Live.Nodes[node].Services) == 0 {
		return nil
	}
	// The services bring back what it ends, so it needs no undo of its own.
	action := &protocol.Action{Command: *command, Undo: &protocol.Command{Args: []string{"true"}, Repeatable: true}}
	action.Repeatable = true
	return []protocol.Step{{Summary: "end what the services have left running", Run: action}}
}

// shutDownSteps go by what the node has, so that a second stop gets what the first could not reach.
func (b *builder) shutDownSteps(node string, set plugin.Set) []protocol.Step {
	present := slices.Sorted(maps.Keys(b.Live.Nodes[node].Services))
	present = keep(present, func(service string) bool { return b.To.Layout.SetOf(service).Name == set.Name })
	return b.From.StopSteps(node, present)
}

// StopSteps stop some services of a node, in the reverse of the order in which this revision starts them.
func (r *Revision) StopSteps(node string, services []string) []protocol.Step {
	inOrder := keep(serviceNames(r.Layout.Nodes[node].Services), func(name string) bool { return slices.Contains(services, name) })
	return stopSteps(append(inOrder, without(services, inOrder...)...))
}

func (b *builder) skip(node, what string) {
	obstacle := b.Live.Obstacle(node)
	b.warn("%s is not %s, as it %s", node, what, obstacle)
	b.Skipped = append(b.Skipped, wire.Leftover{Node: node, What: "not " + what + ", as it " + obstacle})
}

// BuildStart starts those of some nodes that run nothing, after mending their files. It restarts none.
func (p *Plan) BuildStart(ctx context.Context, software plugin.Guarded, nodes []string) error {
	p.aimAt(false)
	p.Only = keep(nodes, func(node string) bool { return p.Live.Workable(node) && len(p.Live.Nodes[node].Services) == 0 })
	p.Settles = len(p.Only) == 0
	b := p.newBuilder(software)
	b.deltas = p.deltas()
	b.briefs = p.To.Briefs(software.Description)
	for _, e := range b.electorates() {
		if err := b.checkStartingVoters(e.voters); err != nil {
			return err
		}
	}
	b.addOn(Stage{Phase: wire.PhasePrepare, Summary: "mend the files of"}, p.Only, func(node string) []protocol.Step {
		d := b.deltas[node]
		return slices.Concat(d.fetchSteps(), d.softwareSteps(), d.fileSteps())
	})
	if err := b.startInOrder(ctx, p.To.Call(p.To.Cluster), Stage{Phase: wire.PhaseStart}, p.Only); err != nil {
		return err
	}
	for _, node := range nodes {
		if !p.Live.Workable(node) {
			b.skip(node, "started")
		}
	}
	if len(p.Stages) > 0 {
		b.checkHealth(p.Only)
	}
	return nil
}

// checkStartingVoters refuses a start after which no voter could become ready.
func (b *builder) checkStartingVoters(voters []string) error {
	running := keep(voters, func(node string) bool { return slices.Contains(b.Only, node) || len(b.Live.Nodes[node].Services) > 0 })
	if len(b.Only) == 0 && !b.From.Stopped || len(running) >= Majority(len(voters)) {
		return nil
	}
	cause := fmt.Sprintf("only %d of %d voters would run (not %s), which is no quorum",
		len(running), len(voters), strings.Join(without(voters, running...), ", "))
	return problem.New(cause, "bring the others back, and start them too; "+b.recoveryAdvice())
}

// checkWhileStopped refuses what a stopped cluster cannot take: all but new files and images.
func (b *builder) checkWhileStopped() error {
	changesProcesses := slices.ContainsFunc(b.To.Cluster.NodeGroups, func(group cluster.NodeGroup) bool {
		earlier := b.From.Cluster.Group(group.Name)
		return earlier != nil && !slices.Equal(earlier.NodeProcesses, group.NodeProcesses)
	})
	switch {
	case len(b.Add)+len(b.Remove) > 0:
		return b.From.RefuseIfStopped("adding or removing nodes")
	case len(b.Restart) > 0:
		return b.From.RefuseIfStopped("a restart")
	case b.From.Cluster.PluginVersion != b.To.Cluster.PluginVersion:
		return b.From.RefuseIfStopped("an upgrade")
	case changesProcesses:
		return b.From.RefuseIfStopped("changing a group's processes")
	}
	return nil
}
