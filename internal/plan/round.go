package plan

import (
	"cmp"
	"context"
	"slices"

	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// maxGates bounds how often one round asks every node, which for each of a thousand batches would take longer than they do.
const maxGates = 50

// round stops a set on some nodes, batch by batch, with all that comes before and after each.
type round struct {
	*builder
	phase   wire.Phase
	set     plugin.Set
	batches [][]string
	around  map[string]plugin.Around
}

// roundOf orders the nodes, and asks the plugin whether they may stop.
func (b *builder) roundOf(ctx context.Context, phase wire.Phase, set plugin.Set, nodes []string, reason string) (r round, err error) {
	r = round{builder: b, phase: phase, set: set, batches: b.batches(set, nodes)}
	if b.To.Stopped {
		return r, nil
	}
	call := b.rollCall(set)
	call.Reason = reason
	call.Nodes = b.serving(set, slices.Concat(r.batches...))
	if reason == plugin.ForRestart || reason == plugin.ForUpgrade {
		// The broken ones have been restarted by then.
		call.Healthy = distinct(slices.Concat(call.Healthy, nodes))
	}
	r.around, err = b.software.AroundStop(ctx, call)
	return r, err
}

// rollCall is a call about a set, when all new nodes have joined and none has left.
func (b *builder) rollCall(set plugin.Set) *plugin.Call {
	call := b.stepsCall(b.clusterWith(b.leaving(), nil))
	call.Set = set.Name
	call.Healthy = b.serving(set, b.members)
	return call
}

// each adds the stages of every batch. The work is given a stage to fill in and add.
func (r round) each(work func(stage Stage, index int, batch []string) error) error {
	for i, batch := range r.batches {
		isHealthy := r.serves(batch[0], r.set)
		quorum, err := r.clear(batch, isHealthy)
		if err != nil {
			return err
		}
		first := len(r.Stages)
		r.addAround(batch, func(around plugin.Around) []plugin.Step { return around.Before })
		if err := work(Stage{Phase: r.phase, Quorum: quorum}, i, batch); err != nil {
			return err
		}
		if isHealthy && first < len(r.Stages) && r.observes() && i%(1+len(r.batches)/maxGates) == 0 {
			r.Stages[first].Gated = true
		}
		for _, node := range batch {
			r.mend(node, r.set)
		}
		r.addAround(batch, func(around plugin.Around) []plugin.Step { return around.After })
		// After a mere restart of the only batch there is nothing to hold back, and nothing to go back to.
		if len(r.batches) > 1 || r.phase == wire.PhaseRoll && r.Revises() {
			r.soak(r.phase, r.set, batch)
		}
	}
	return nil
}

// clear refuses a batch that may not stop, and has it wait for the voters. It returns what its undo must check.
func (r round) clear(batch []string, isHealthy bool) (quorum *Quorum, err error) {
	if r.To.Stopped {
		return nil, nil
	}
	if isHealthy {
		err = r.refuseIfRed()
	} else if r.phase == wire.PhaseRoll {
		err = r.refuseBlindRestart(batch, r.set)
	}
	if err != nil {
		return nil, err
	}
	if voters := keep(batch, func(node string) bool { return len(r.quorumsOf(node, r.set)) > 0 }); len(voters) > 0 {
		quorum, err = r.quorumsToStop(voters[0], r.set)
	}
	if r.losesVote(batch[0], r.set) || r.phase == wire.PhaseMaintain {
		r.gate(r.phase)
	}
	return quorum, err
}

// losesVote reports whether a quorum has one vote less while a set is stopped on a node.
func (b *builder) losesVote(node string, stopping plugin.Set) bool {
	return slices.ContainsFunc(b.quorumsOf(node, stopping), func(set plugin.Set) bool { return b.serves(node, set) })
}

// addAround has the nodes of a batch take their first steps together, then their second, and so on.
func (r round) addAround(batch []string, stepsOf func(plugin.Around) []plugin.Step) {
	var stages [][]plugin.Step
	for _, node := range batch {
		for i, together := range byStage(stepsOf(r.around[node])) {
			if i == len(stages) {
				stages = append(stages, nil)
			}
			stages[i] = append(stages[i], together...)
		}
	}
	for _, together := range stages {
		r.add(r.stageOf(Stage{Phase: r.phase, Around: batch, StandIns: r.standIns(together, r.healthyOf(r.members))}, together))
	}
}

// batches orders the nodes on which a set stops. Broken ones go first and together, as they may need each other to recover.
// Voters go alone, after the rest, and the leader last.
func (b *builder) batches(set plugin.Set, nodes []string) (batches [][]string) {
	voters := keep(nodes, func(node string) bool { return b.losesVote(node, set) })
	working := keep(nodes, func(node string) bool { return b.serves(node, set) || slices.Contains(voters, node) })
	if broken := without(nodes, working...); len(broken) > 0 {
		batches = append(batches, broken)
	}
	slices.SortStableFunc(voters, func(x, y string) int { return falseFirst(b.serves(x, set), b.serves(y, set)) })
	leader := b.Live.Of(set).Leader
	room := 0
	for _, node := range without(working, append(voters, leader)...) {
		size := b.batchSize(node, set)
		if room == 0 || len(batches[len(batches)-1]) >= size {
			batches = append(batches, nil)
			room = size
		}
		last := len(batches) - 1
		batches[last] = append(batches[last], node)
		room = min(room-1, size-len(batches[last]))
	}
	batches = slices.AppendSeq(batches, slices.Chunk(without(voters, leader), 1))
	if slices.Contains(working, leader) {
		batches = append(batches, []string{leader})
	}
	return batches
}

// batchSize is that of the strictest set that stops on a node.
func (b *builder) batchSize(node string, stopping plugin.Set) int {
	usual := cmp.Or(b.To.Cluster.RollingBatchSize, 1)
	if !stopping.IsWhole() {
		return cmp.Or(stopping.BatchSize, usual)
	}
	var sizes []int
	for _, set := range b.To.Layout.Sets {
		if set.RunsOn(b.state(node)) {
			sizes = append(sizes, cmp.Or(set.BatchSize, usual))
		}
	}
	if len(sizes) == 0 {
		return usual
	}
	return slices.Min(sizes)
}
