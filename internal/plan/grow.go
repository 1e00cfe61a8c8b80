package plan

import (
	"context"
	"slices"
	"strconv"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// prepare readies the new nodes, and fetches a new image to the old ones while they still run.
func (b *builder) prepare(context.Context) error {
	reachable := keep(b.To.Cluster.NodeNames(), b.Live.Workable)
	b.addOn(Stage{Phase: wire.PhasePrepare, Summary: "prepare"}, reachable, func(node string) []protocol.Step {
		d := b.deltas[node]
		if !d.isNew {
			return d.fetchSteps()
		}
		return append(d.fetchSteps(), d.softwareSteps()...)
	})
	return nil
}

func (b *builder) configure(context.Context) error {
	b.addOn(Stage{Phase: wire.PhaseConfigure, Summary: "write files on"}, b.Add, func(node string) []protocol.Step {
		return b.deltas[node].fileSteps()
	})
	return nil
}

func (b *builder) startOrJoin(ctx context.Context) error {
	if len(b.Add) == 0 {
		return nil
	}
	if b.Founds() {
		return b.startInWaves(ctx, wire.PhaseStart, b.Add)
	}
	return b.joinAll(ctx, b.Add)
}

func (b *builder) joinAll(ctx context.Context, joiners []string) error {
	var plain []string
	for i, node := range joiners {
		joined, err := b.join(ctx, node, joiners[i+1:])
		if err != nil {
			return err
		}
		if !joined {
			plain = append(plain, node)
		}
	}
	return b.startInWaves(ctx, wire.PhaseJoin, plain)
}

func (b *builder) startInWaves(ctx context.Context, phase wire.Phase, nodes []string) error {
	call := b.To.Call(b.To.Cluster)
	call.Founding = b.Founds()
	waves, err := b.software.Start(ctx, call)
	b.To.Cluster = call.Cluster
	for _, wave := range waves {
		wave = keep(wave, func(node string) bool { return slices.Contains(nodes, node) })
		b.addOn(Stage{Phase: phase, Summary: "start", Admits: wave}, wave, b.launchSteps)
		b.admit(wave...)
	}
	return err
}

// join adds one node by the plugin's steps, and a voter by itself in any case. It reports whether it did.
func (b *builder) join(ctx context.Context, node string, waiting []string) (bool, error) {
	voter := b.state(node).Voter
	if !voter && !b.software.Joins() {
		return false, nil
	}
	call := b.stepsCall(b.clusterWith(b.leaving(), waiting))
	call.Node = node
	call.Healthy = b.healthyOf(b.members)
	steps, err := b.software.Join(ctx, call)
	if err != nil || !voter && len(steps) == 0 {
		return false, err
	}
	if len(steps) == 0 {
		b.addOn(Stage{Phase: wire.PhaseJoin, Summary: "start", Admits: []string{node}}, []string{node}, b.launchSteps)
	}
	for _, step := range steps {
		b.add(Stage{
			Phase: wire.PhaseJoin, Summary: step.Summary, Work: b.translate(step), Admits: []string{node},
			Membership: step.Run != nil, StandIns: b.standIns(step, call.Healthy),
		})
	}
	b.admit(node)
	if voter && len(waiting) > 0 {
		b.gate(wire.PhaseJoin)
	}
	return true, nil
}

// standIns lets other voters run an undo that one member ran about another, if it is safe to repeat.
func (b *builder) standIns(step plugin.Step, healthy []string) (standIns []Work) {
	if b.adopts() {
		// The undo calls the old members, which any node can.
		healthy = b.Add
	}
	if step.Run == nil || step.Run.Undo == nil || !step.Run.Undo.Repeatable || !slices.Contains(healthy, step.Node) {
		return nil
	}
	for _, node := range keep(without(healthy, step.Node), func(node string) bool { return b.state(node).Voter }) {
		work := b.translate(plugin.Step{Summary: "undo: " + step.Summary, Node: node, Run: &protocol.Action{Command: *step.Run.Undo}})
		work[0].Steps[0].ID = strconv.Itoa(len(b.Stages))
		standIns = append(standIns, work...)
	}
	return standIns
}

func (b *builder) admit(nodes ...string) {
	b.members = append(b.members, nodes...)
	for _, node := range nodes {
		b.healthy[node] = true
	}
}
