package plan

import (
	"context"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// findLosses lists the nodes on which what may be the last copy of data is lost.
func (b *builder) findLosses(context.Context) error {
	removal := Removal{Plugin: b.software, From: &b.From, Live: b.Live, Nodes: b.Remove, Unattended: b.Unattended}
	for node := range b.To.Cluster.Nodes() {
		if len(b.Remove) > 0 && slices.Contains(b.Add, node.Name) {
			removal.Successors = append(removal.Successors, node)
		}
	}
	b.Losses = slices.Concat(removal.Losses(), b.roleLosses(), b.lentVolumeLosses())
	return nil
}

// HasFollowers reports whether the nodes that come or go may copy a leader that stays. If every node was down when the
// plan was made, any of them may have come back as one.
func (p *Plan) HasFollowers() bool {
	if p.Live.Leader != "" {
		return !slices.Contains(p.Remove, p.Live.Leader)
	}
	return len(p.Live.Nodes) > 0 && !slices.ContainsFunc(p.From.Cluster.NodeNames(), p.Live.Healthy)
}

// Removal is some nodes that are about to be destroyed.
type Removal struct {
	Plugin plugin.Guarded
	// From holds the nodes that go as well as those that stay.
	From  *Revision
	Live  Survey
	Nodes []string
	// Successors join before any of the nodes goes.
	Successors []cluster.Node
	// Newcomers never became part of a revision, so the volumes made for them go too, whatever their group keeps.
	Newcomers []string
	// Followers says that the nodes of a change that is under way are taken to copy a leader.
	Followers bool
	// Unattended counts any doubt as a loss.
	Unattended bool
}

// Losses lists the nodes of whose data no other copy is known to remain.
func (r Removal) Losses() (losses []wire.Loss) {
	for node := range r.From.Cluster.Nodes() {
		if !slices.Contains(r.Nodes, node.Name) {
			continue
		}
		if loss := r.lossOf(node); loss.Cause != "" {
			loss.Node = node.Name
			losses = append(losses, loss)
		}
	}
	return losses
}

func (r Removal) lossOf(node cluster.Node) wire.Loss {
	if !r.Plugin.DeclaresData() {
		return r.undeclaredLoss(node)
	}
	for _, data := range r.Plugin.DataOf(node.Group) {
		if data.Holds == plugin.OwnData && !r.isSetAside(node) {
			return wire.Loss{Cause: "no other node takes its data over: a successor starts empty, and so does whatever copies it"}
		}
		if data.Holds != plugin.OwnData && !r.copyRemains(node, data) {
			return wire.Loss{
				Cause: "it may have the last copy of the data, as no healthy node with one stays",
				Fix:   "bring such a node back first",
			}
		}
	}
	return wire.Loss{}
}

// Sharing picks the nodes whose data the rest of the cluster should have too.
func (r Removal) Sharing(nodes []string) []string {
	return keep(nodes, func(name string) bool {
		node, exists := r.From.Cluster.Node(name)
		if !exists {
			return false
		}
		if !r.Plugin.DeclaresData() {
			state := r.From.Layout.Nodes[name]
			return (state.Voter || r.Followers) && len(state.Disks) > 0
		}
		held := r.Plugin.DataOf(node.Group)
		return len(held) > 0 && !slices.ContainsFunc(held, func(data plugin.Data) bool { return data.Holds == plugin.OwnData })
	})
}

// SharedLosses is Losses for some nodes of a change that is under way. The loss of what they alone hold has been agreed
// to, but by now they may also be the last to have what they shared.
func (r Removal) SharedLosses(nodes []string) []wire.Loss {
	sharing := r.Sharing(nodes)
	return slices.DeleteFunc(r.Losses(), func(loss wire.Loss) bool { return !slices.Contains(sharing, loss.Node) })
}

// copyRemains reports whether a healthy node will have what this one shares or mirrors.
func (r Removal) copyRemains(node cluster.Node, data plugin.Data) bool {
	// Mirrors would take on the emptiness of a successor.
	isMirrored := data.Holds == plugin.SharedData && slices.ContainsFunc(r.Plugin.Data, plugin.Data.IsMirror)
	if len(r.Live.Nodes[node.Name].LostData) > 0 && !isMirrored {
		return true
	}
	return r.holderRemains(func(other cluster.Node) bool {
		return slices.ContainsFunc(r.Plugin.DataOf(other.Group), func(held plugin.Data) bool {
			return held.Process == data.Process || data.IsMirror() && !held.IsMirror()
		})
	})
}

// holderRemains reports whether a healthy holder stays, or can hand a copy to a successor before it goes.
func (r Removal) holderRemains(holds func(cluster.Node) bool) bool {
	hasHeir := slices.ContainsFunc(r.Successors, holds)
	for node := range r.From.Cluster.Nodes() {
		if holds(node) && r.Live.Healthy(node.Name) && (hasHeir || !slices.Contains(r.Nodes, node.Name)) {
			return true
		}
	}
	return false
}

// isSetAside reports whether a node's data stays on a volume, and no empty node takes its place.
func (r Removal) isSetAside(node cluster.Node) bool {
	disk, _ := node.DataDisk()
	replaced := slices.ContainsFunc(r.Successors, func(other cluster.Node) bool { return other.Group.Name == node.Group.Name })
	return disk.Keep && !replaced && !slices.Contains(r.Newcomers, node.Name)
}

// undeclaredLoss assumes that a node with a disk may hold the only copy. Where the plugin's ways suggest that it does
// not, a person's agreement to remove the node is enough.
func (r Removal) undeclaredLoss(node cluster.Node) wire.Loss {
	state := r.From.Layout.Nodes[node.Name]
	doubt := wire.Loss{Cause: "it may have the only copy of its data, as plugin " + r.Plugin.Name + " does not say who else has one"}
	losesVolume := slices.ContainsFunc(node.Disks, func(disk cluster.Disk) bool { return disk.Kind == cluster.Volume && !disk.Keep })

	var isSafe, isLikelySafe bool
	switch {
	case len(state.Disks) == 0:
		isSafe, isLikelySafe = !losesVolume, true
	case state.Voter:
		// A majority has every write that was acknowledged.
		isSafe = r.holderRemains(func(other cluster.Node) bool {
			otherState, isOld := r.From.Layout.Nodes[other.Name]
			return otherState.Voter || !isOld && other.Group.Name == node.Group.Name
		})
	default:
		leader := r.Live.Leader
		follows := leader != "" && r.Live.Healthy(leader) && !slices.Contains(r.Nodes, leader)
		handsOver := r.Plugin.Leaves() && r.Live.Healthy(node.Name)
		isSafe = r.isSetAside(node)
		isLikelySafe = follows || handsOver
	}
	if isSafe || isLikelySafe && !r.Unattended {
		return wire.Loss{}
	}
	return doubt
}
