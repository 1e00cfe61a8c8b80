package plan

import (
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// lentVolumeLosses lists the new nodes that would put the data of other nodes on a volume that has data of its own.
// Caravan cannot tell whether a volume of the provider's has any, so that one only gets a warning.
func (b *builder) lentVolumeLosses() (losses []wire.Loss) {
	for node := range b.To.Cluster.Nodes() {
		disk, _ := node.DataDisk()
		if !disk.Existing || !slices.Contains(b.Add, node.Name) || !b.copiesOthers(node) {
			continue
		}
		cause := "it takes its data from the other nodes, in the place of what volume " + disk.VolumeID + " has"
		if disk.Foreign {
			b.warn("%s: %s", node.Name, cause)
			continue
		}
		losses = append(losses, wire.Loss{Node: node.Name, Cause: cause, Fix: "give the volume to the first node of a new cluster"})
	}
	return losses
}

func (b *builder) copiesOthers(node cluster.Node) bool {
	return slices.ContainsFunc(b.software.DataOf(node.Group), func(data plugin.Data) bool {
		return data.IsMirror() || data.Holds == plugin.SharedData && b.ranBefore(data.Process)
	})
}

func (b *builder) ranBefore(process string) bool {
	return slices.ContainsFunc(b.From.Cluster.NodeGroups, func(group cluster.NodeGroup) bool {
		return group.Runs(process) && len(group.Instances) > 0
	})
}
