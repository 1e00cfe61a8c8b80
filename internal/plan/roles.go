package plan

import (
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// roleLosses lists the nodes that stay, but give up a process whose data no other node takes over.
// A primary that is made a replica of an empty node loses as much as one that is removed.
func (b *builder) roleLosses() (losses []wire.Loss) {
	for _, earlier := range b.From.Cluster.NodeGroups {
		group := b.To.Cluster.Group(earlier.Name)
		if group == nil {
			continue
		}
		for _, process := range without(earlier.NodeProcesses, group.NodeProcesses...) {
			for _, node := range earlier.Instances {
				if !slices.Contains(b.Remove, node.Name) && b.abandonsData(cluster.Node{Instance: &node, Group: &earlier}, process) {
					cause := "it would stop running " + process + ", and no healthy node that has its data takes that over"
					losses = append(losses, wire.Loss{Node: node.Name, Cause: cause})
				}
			}
		}
	}
	return losses
}

func (b *builder) abandonsData(node cluster.Node, process string) bool {
	holds := b.holdingOf(node, process)
	if holds == plugin.NoData || holds == plugin.MirroredData {
		return false
	}
	for heir := range b.To.Cluster.Nodes() {
		before, existed := b.From.Cluster.Node(heir.Name)
		if !existed || !heir.Group.Runs(process) || !b.Live.Healthy(heir.Name) {
			continue
		}
		ranIt := before.Group.Runs(process)
		if holds == plugin.SharedData && ranIt || holds == plugin.OwnData && !ranIt && b.mayMirror(before) {
			return false
		}
	}
	return true
}

// holdingOf says what a node holds for one process. If the plugin does not say, that is assumed of any node with a disk
// that does not follow a leader.
func (b *builder) holdingOf(node cluster.Node, process string) string {
	for _, data := range b.software.Data {
		if data.Process == process {
			return data.Holds
		}
	}
	follows := b.Live.Leader != "" && b.Live.Leader != node.Name
	if b.software.DeclaresData() || follows || len(b.From.Layout.Nodes[node.Name].Disks) == 0 {
		return plugin.NoData
	}
	return plugin.OwnData
}

func (b *builder) mayMirror(node cluster.Node) bool {
	if !b.software.DeclaresData() {
		return b.Live.Leader != "" && len(b.From.Layout.Nodes[node.Name].Disks) > 0
	}
	return slices.ContainsFunc(b.software.DataOf(node.Group), plugin.Data.IsMirror)
}
