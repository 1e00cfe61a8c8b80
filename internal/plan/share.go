package plan

import (
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
)

// turn is the part of a roll that belongs to one set.
type turn struct {
	set plugin.Set
	// shares holds what happens to each of the nodes on which the set has a service to restart or reload.
	shares map[string]delta
	nodes  []string
}

// turns divides what restarts or reloads on some nodes among the sets.
func (b *builder) turns(nodes []string) []turn {
	var turns []turn
	hadTurn := map[string]bool{}
	for _, set := range b.rollingSets(nodes) {
		t := turn{set: set, shares: map[string]delta{}}
		for _, node := range nodes {
			if share := b.shareOf(node, set, !hadTurn[node]); share.disrupts() || len(share.reload) > 0 {
				hadTurn[node] = true
				t.shares[node] = share
				t.nodes = append(t.nodes, node)
			}
		}
		turns = append(turns, t)
	}
	return turns
}

func (b *builder) rollingSets(nodes []string) []plugin.Set {
	changesAccount := func(node string) bool { return b.From.accountOn(node) != b.To.accountOn(node) }
	switch {
	case slices.ContainsFunc(nodes, changesAccount):
		// No service can go on while the node's data changes hands.
		return []plugin.Set{{}}
	case b.software.GoesBack(b.From.Cluster.PluginVersion, b.To.Cluster.PluginVersion):
		return b.To.Layout.SetsGoingBack()
	}
	return b.To.Layout.SetsInOrder()
}

// shareOf picks one set's part of what changes on a node. The node's first turn also gets all that belongs to no set.
func (b *builder) shareOf(node string, set plugin.Set, isFirst bool) delta {
	all := b.deltas[node]
	if set.IsWhole() {
		return all
	}
	isOwn := func(service string) bool { return b.To.Layout.SetOf(service).Name == set.Name }
	isOwnFile := func(path string) bool {
		service, concernsOne := all.concerns[path]
		return concernsOne && isOwn(service) || !concernsOne && isFirst
	}
	share := all
	share.write = slices.DeleteFunc(slices.Clone(all.write), func(file plugin.File) bool { return !isOwnFile(file.Path) })
	share.remove = keep(all.remove, isOwnFile)
	share.stop = keep(all.stop, isOwn)
	share.start = slices.DeleteFunc(slices.Clone(all.start), func(service protocol.Service) bool { return !isOwn(service.Name) })
	share.reload = slices.DeleteFunc(slices.Clone(all.reload), func(one reload) bool { return !isOwn(one.service) })
	if isFirst {
		return share
	}
	share.disks = nil
	share.preflight = nil
	if all.imageName != "" {
		earlier, _ := b.From.Cluster.Node(node)
		share.formerImage = &delta{}
		share.formerImage.useImage(earlier, b.From.Images[earlier.Group.Image])
	}
	return share
}

// only returns the services of a set.
func only(set plugin.Set, services []protocol.Service) []protocol.Service {
	return slices.DeleteFunc(slices.Clone(services), func(service protocol.Service) bool { return !set.Has(service.Name) })
}
