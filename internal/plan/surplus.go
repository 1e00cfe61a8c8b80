package plan

import "slices"

// noteSurplus records that a node may still have what it had in another revision, or was to get there.
func (r *Revision) noteSurplus(node string, other *Revision) {
	state, stays := r.Layout.Nodes[node]
	paths := slices.Concat(r.Surplus[node], other.Surplus[node], filePaths(other.Layout.Nodes[node].Files))
	paths = without(paths, filePaths(state.Files)...)
	if !stays || len(paths) == 0 {
		return
	}
	slices.Sort(paths)
	r.Surplus = union(r.Surplus, map[string][]string{node: slices.Compact(paths)})
}

// carrySurplus remembers the files that the change cannot take off the nodes that it passes over.
func (b *builder) carrySurplus() {
	b.To.Surplus = nil
	for _, node := range b.From.Cluster.NodeNames() {
		if _, isPlanned := b.deltas[node]; !isPlanned || !b.canUpdate(node) {
			b.To.noteSurplus(node, &b.From)
		}
	}
}

// KeepPostponed has the target say that the nodes whose restarts must wait are as they were.
// The second change then finds no drift on them, and so does just what its preview showed.
func (p *Plan) KeepPostponed() {
	planned := p.deltas()
	for node, state := range p.From.Layout.Nodes {
		_, stays := p.To.Layout.Nodes[node]
		if _, isPlanned := planned[node]; stays && !isPlanned {
			p.To.Layout.Nodes[node] = state
			delete(p.To.Surplus, node)
			p.To.noteSurplus(node, &p.From)
		}
	}
}
