package plan

import (
	"maps"
	"slices"

	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// Leftovers lists how the nodes differ from the revision that a change, halted after so many stages, was heading for.
func (p *Plan) Leftovers(reached int, exists func(node string) bool) (leftovers []wire.Leftover) {
	note := func(nodes []string, what string) {
		for _, node := range keep(nodes, exists) {
			leftovers = append(leftovers, wire.Leftover{Node: node, What: what})
		}
	}
	forward := p.PastReturn(reached)
	for i, stage := range p.Stages {
		for _, work := range stage.Work {
			switch {
			case !p.MustUndo(stage, work):
			case forward && i >= reached-1:
				note([]string{work.Node}, "not finished: "+stage.Summary)
			case !forward && i < reached:
				note([]string{work.Node}, "not undone: "+stage.Summary)
			}
		}
	}
	if !forward {
		note(p.Add, "the new node was not released")
		return leftovers
	}
	note(p.Remove, "the node was not released")
	note(p.Add, "the new node is not yet part of a revision")
	return leftovers
}

// Settle returns a revision that accepts a halted change as it stands. It keeps every node that may be a member;
// whatever else differs on the nodes shows as drift.
// Of the stages, reached were begun and not undone, and furthest were ever begun.
func (p *Plan) Settle(reached, furthest int, exists func(node string) bool) Revision {
	var expelled []string
	for _, stage := range p.Stages[:reached] {
		expelled = append(expelled, stage.Expels...)
	}
	settled := p.From
	other := p.To
	extra := p.Admitted(reached)
	// What finalize or a swap has done, such as setting a password, shows as no drift and no repair would take it back.
	finished := p.Stages[:min(reached, max(furthest-1, 0))]
	finalized := slices.ContainsFunc(finished, func(stage Stage) bool { return stage.Finalizes || stage.Swaps })
	if p.PastReturn(reached) || finalized {
		settled = p.To
		other = p.From
		extra = without(p.Remove, expelled...)
	}
	if finalized && !p.PastReturn(reached) {
		// The addons come later, and may be what has failed.
		settled.Addons = p.From.Addons
		settled.Spec.Addons = p.From.Spec.Addons
		settled.Cluster.Addons = p.From.Cluster.Addons
	}
	extra = keep(extra, exists)
	settled.Halfway = slices.Compact(slices.Concat(settled.Halfway, extra))
	settled.Number = p.From.Number + 1
	if p.Seed == nil {
		// Old members that have not been retired yet must stay known.
		settled.Origin = p.From.Origin
	}
	settled.Cluster = settled.Cluster.With(&other.Cluster, extra...)
	settled.Spec = settled.Spec.Clone()
	settled.Images = union(other.Images, settled.Images)
	settled.Flavors = union(other.Flavors, settled.Flavors)
	settled.Layout.Nodes = union(map[string]plugin.NodeState{}, settled.Layout.Nodes)
	for _, node := range extra {
		settled.Layout.Nodes[node] = other.Layout.Nodes[node]
	}
	for _, node := range settled.Cluster.NodeNames() {
		settled.noteSurplus(node, &other)
	}
	for _, group := range other.Spec.NodeGroups {
		if settled.Spec.Group(group.Name) == nil && slices.Contains(settled.Cluster.GroupNames(), group.Name) {
			settled.Spec.NodeGroups = append(settled.Spec.NodeGroups, group)
		}
	}
	settled.MatchSpecToNodes()
	return settled
}

// BothSides is the revision that a change starts from, with the nodes that it adds.
func (p *Plan) BothSides() Revision {
	all := p.From
	all.Cluster = p.From.Cluster.With(&p.To.Cluster, p.Add...)
	all.Images = union(p.To.Images, p.From.Images)
	all.Flavors = union(p.To.Flavors, p.From.Flavors)
	all.Layout.Nodes = union(p.To.Layout.Nodes, p.From.Layout.Nodes)
	return all
}

// Drop takes nodes out of a revision that Settle has made.
func (r *Revision) Drop(nodes []string) {
	r.Cluster = r.Cluster.Without(nodes...)
	r.Halfway = without(r.Halfway, nodes...)
	for _, node := range nodes {
		delete(r.Layout.Nodes, node)
	}
	r.MatchSpecToNodes()
}

// Admitted lists the new nodes that may have become members within so many stages.
func (p *Plan) Admitted(reached int) (nodes []string) {
	for _, stage := range p.Stages[:reached] {
		nodes = append(nodes, stage.Admits...)
	}
	return distinct(nodes)
}

func union[V any](weaker, stronger map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, weaker)
	maps.Copy(all, stronger)
	return all
}
