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
	reachable := keep(b.To.Cluster.NodeNames(), b.canUpdate)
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
		return b.startNew(ctx, wire.PhaseStart, b.Add)
	}
	return b.joinAll(ctx, b.Add)
}

func (b *builder) joinAll(ctx context.Context, joiners []string) error {
	singles, batch := b.singlesAndBatch(joiners)
	for i, node := range singles {
		if err := b.join(ctx, node, slices.Concat(singles[i+1:], batch)); err != nil {
			return err
		}
	}
	if err := b.joinBatch(ctx, batch); err != nil {
		return err
	}
	return b.startNew(ctx, wire.PhaseJoin, joiners)
}

// singlesAndBatch picks the nodes that the plugin takes in, or out, in one call.
func (b *builder) singlesAndBatch(nodes []string) (singles, batch []string) {
	for _, node := range nodes {
		if b.software.Batches && !b.state(node).Voter {
			batch = append(batch, node)
		} else {
			singles = append(singles, node)
		}
	}
	return singles, batch
}

// startNew starts what the plugin's steps have not on some new nodes.
func (b *builder) startNew(ctx context.Context, phase wire.Phase, nodes []string) error {
	call := b.To.Call(b.To.Cluster)
	call.Founding = b.Founds()
	err := b.startInOrder(ctx, call, Stage{Phase: phase}, nodes)
	b.To.Cluster = call.Cluster
	b.admit(nodes...)
	return err
}

// startInOrder starts some nodes set by set, and each set in the plugin's waves. It leaves out what has been started.
func (b *builder) startInOrder(ctx context.Context, call *plugin.Call, like Stage, nodes []string) error {
	for _, set := range b.To.Layout.SetsInOrder() {
		if call.Founding && b.software.Begins() {
			beginning := b.stepsCall(call.Cluster)
			beginning.Founding = true
			beginning.Healthy = nodes
			if err := b.begin(ctx, beginning, like.Phase, set); err != nil {
				return err
			}
		}
		call.Set = set.Name
		waves, err := b.software.Start(ctx, call)
		if err != nil {
			return err
		}
		for _, wave := range waves {
			b.start(like, set, keep(wave, func(node string) bool { return slices.Contains(nodes, node) }))
		}
	}
	return nil
}

func (b *builder) start(stage Stage, set plugin.Set, nodes []string) {
	nodes = keep(nodes, func(node string) bool {
		return !slices.Contains(b.started[node], "") && !slices.Contains(b.started[node], set.Name)
	})
	stage.Summary = summaryFor("start", set)
	if b.Seed == nil || stage.Phase == wire.PhaseJoin {
		stage.Admits = keep(nodes, func(node string) bool { return b.deltas[node].isNew || b.Seed != nil })
	}
	b.addOn(stage, nodes, func(node string) []protocol.Step {
		b.started[node] = append(b.started[node], set.Name)
		return delta{start: only(set, b.deltas[node].start)}.launchSteps()
	})
}

// join adds one node by the plugin's steps, and a voter by itself in any case.
func (b *builder) join(ctx context.Context, node string, waiting []string) error {
	voter := b.state(node).Voter
	if !voter && !b.software.Joins() {
		return nil
	}
	call := b.stepsCall(b.clusterWith(b.leaving(), waiting))
	call.Node = node
	call.Healthy = b.healthyOf(b.members)
	steps, err := b.software.Join(ctx, call)
	if err != nil || !voter && len(steps) == 0 {
		return err
	}
	quorum := b.quorumsToLeave(node)
	b.addJoin([]string{node}, steps, call.Healthy, quorum)
	for _, set := range b.To.Layout.SetsInOrder() {
		b.start(Stage{Phase: wire.PhaseJoin, Quorum: quorum}, set, []string{node})
	}
	b.admit(node)
	if voter && len(waiting) > 0 {
		b.gate(wire.PhaseJoin)
	}
	return nil
}

func (b *builder) joinBatch(ctx context.Context, nodes []string) error {
	if len(nodes) == 0 || !b.software.Joins() {
		return nil
	}
	call := b.stepsCall(b.clusterWith(b.leaving(), nil))
	call.Nodes = nodes
	call.Healthy = b.healthyOf(b.members)
	steps, err := b.software.Join(ctx, call)
	b.addJoin(nodes, steps, call.Healthy, nil)
	return err
}

func (b *builder) addJoin(nodes []string, steps []plugin.Step, healthy []string, quorum *Quorum) {
	for _, together := range byStage(steps) {
		runs := slices.ContainsFunc(together, func(step plugin.Step) bool { return step.Run != nil })
		stage := Stage{Phase: wire.PhaseJoin, Admits: nodes, Membership: runs, Quorum: quorum, StandIns: b.standIns(together, healthy)}
		b.add(b.stageOf(stage, together))
	}
	for _, step := range steps {
		if step.Start {
			b.started[step.Node] = append(b.started[step.Node], b.To.Layout.Set(step.Set).Name)
		}
	}
}

// standIns lets other voters run an undo that one member ran about another, if it is safe to repeat.
func (b *builder) standIns(together []plugin.Step, healthy []string) (standIns []Work) {
	step := together[0]
	if b.adopts() {
		// The undo calls the old members, which any node can.
		healthy = b.Add
	}
	isSafe := len(together) == 1 && step.Run != nil && step.Run.Undo != nil && step.Run.Undo.Repeatable
	if !isSafe || !slices.Contains(healthy, step.Node) {
		return nil
	}
	for _, node := range keep(without(healthy, step.Node), func(node string) bool { return b.state(node).Voter }) {
		steps := b.translate(plugin.Step{Summary: "undo: " + step.Summary, Node: node, Run: &protocol.Action{Command: *step.Run.Undo}})
		steps[0].ID = strconv.Itoa(len(b.Stages))
		standIns = append(standIns, Work{Node: node, Steps: steps})
	}
	return standIns
}

func (b *builder) admit(nodes ...string) {
	b.members = distinct(slices.Concat(b.members, nodes))
	for _, node := range nodes {
		b.healthy[node] = true
	}
}
