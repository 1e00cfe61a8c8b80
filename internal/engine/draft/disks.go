package draft

import (
	"context"
	"fmt"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/cluster/host"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider"
)

// diskPlanner gives a plan's new nodes their disks.
type diskPlanner struct {
	plan      *plan.Plan
	software  plugin.Description
	source    provider.Provider
	images    imageFinder
	volumes   []disk.Volume
	snapshots []disk.Snapshot
	// claimed holds the ids of the existing volumes that new nodes have got so far.
	claimed map[string]bool
	// located holds each new node's mappings.
	located map[string][]disk.Mapping
}

// assignDisks also returns the mappings that each new node's disks come from.
func (d *Drafter) assignDisks(
	ctx context.Context, project string, p *plan.Plan, software plugin.Description,
) (_ map[string][]disk.Mapping, err error) {
	planner := diskPlanner{plan: p, software: software, claimed: map[string]bool{}, located: map[string][]disk.Mapping{}}
	planner.images = imageFinder{images: d.images, project: project, known: p.To.Images}
	if planner.source, err = d.providers.Get(p.To.Cluster.Provider); err != nil {
		return nil, err
	}
	if planner.volumes, err = d.store.Volumes(ctx, project); err != nil {
		return nil, fmt.Errorf("listing the volumes: %w", err)
	}
	if planner.snapshots, err = d.store.Snapshots(ctx, project); err != nil {
		return nil, fmt.Errorf("listing the snapshots: %w", err)
	}
	var problems problem.List
	for g := range p.To.Cluster.NodeGroups {
		err := planner.assignGroup(ctx, &p.To.Cluster.NodeGroups[g])
		if _, badInput := problem.From(err); err != nil && !badInput {
			return nil, err
		}
		problems.AddAt(cluster.GroupPath(g), err)
	}
	return planner.located, problems.Err()
}

func (d diskPlanner) assignGroup(ctx context.Context, group *cluster.NodeGroup) error {
	mappings, notes, _ := d.plan.To.DisksOf(group)
	if d.oldNodesDiffer(group, mappings) {
		d.notice("the nodes of group " + group.Name + " keep the disks that they have; replace them to change that")
	}
	for i := range group.Instances {
		node := &group.Instances[i]
		if !slices.Contains(d.plan.Add, node.Name) {
			continue
		}
		for _, mapping := range mappings {
			located, err := d.locate(ctx, mapping, node.ID, group)
			if err != nil {
				return err
			}
			node.Disks = append(node.Disks, located.Disk)
			d.located[node.Name] = append(d.located[node.Name], located)
		}
		for _, note := range notes {
			d.notice("group " + group.Name + ": " + note)
		}
	}
	return nil
}

// oldNodesDiffer reports whether the nodes that a group has were made with other disks than a new one would be.
func (d diskPlanner) oldNodesDiffer(group *cluster.NodeGroup, mappings []disk.Mapping) bool {
	earlier := d.plan.From.Cluster.Group(group.Name)
	if earlier == nil || len(earlier.Instances) == 0 {
		return false
	}
	before, _, _ := d.plan.From.DisksOf(earlier)
	_, boots := earlier.Instances[0].BootDisk()
	return !slices.Equal(before, mappings) || boots && earlier.Image != group.Image
}

func (d diskPlanner) notice(text string) {
	if !slices.Contains(d.plan.Notices, text) {
		d.plan.Notices = append(d.plan.Notices, text)
	}
}

// locate settles which volume a mapping means on one node, and what it starts from.
func (d diskPlanner) locate(ctx context.Context, m disk.Mapping, nodeID string, group *cluster.NodeGroup) (_ disk.Mapping, err error) {
	if m.Kind != cluster.Volume {
		return m, nil
	}
	keeper, hasVolumes := d.source.(provider.Volumes)
	if !hasVolumes {
		return m, problem.New("the provider "+d.plan.To.Cluster.Provider+" has no volumes", "remove them")
	}
	// A block device starts from the provider's own snapshots and images, and holds no software that Caravan knows of.
	_, isDirectory := d.source.(provider.Directories)
	m.Boots = m.Boots && isDirectory
	_, notOnRecord := disk.FindVolume(d.volumes, m.VolumeID)
	switch {
	case m.VolumeID != "" && notOnRecord != nil && !isDirectory:
		err = d.attachForeign(&m, group)
	case m.VolumeID != "":
		err = d.attach(ctx, &m, nodeID, group)
	case isDirectory:
		m.Seed, err = d.seedOf(ctx, m, group)
	}
	if m.VolumeID == "" {
		m.VolumeID = disk.NewVolumeID()
	}
	m.Location = keeper.VolumeLocation(m.VolumeID)
	return m, err
}

// attachForeign gives a node a volume that only the provider knows.
func (d diskPlanner) attachForeign(m *disk.Mapping, group *cluster.NodeGroup) error {
	if model, isTaken := d.modelOfBlank(*m, group); isTaken && !m.Root {
		m.SizeMiB = model.SizeMiB
		d.giveBlank(m, group)
		return nil
	}
	if d.claimed[m.VolumeID] {
		return oneNodeOnly(m.VolumeID)
	}
	d.claimed[m.VolumeID] = true
	m.Existing, m.Foreign, m.Keep = true, true, true
	return nil
}

// modelOfBlank finds the disk that is a mapping's foreign volume, or that has followed it in a group which it has served.
func (d diskPlanner) modelOfBlank(m disk.Mapping, group *cluster.NodeGroup) (_ cluster.Disk, found bool) {
	hasServed := d.hasServed(m, group)
	for node := range d.plan.From.Cluster.Nodes() {
		for _, had := range node.Disks {
			hasFollowed := hasServed && node.Group.Name == group.Name && had.Device == m.Device
			if had.VolumeID == m.VolumeID || hasFollowed {
				return had, true
			}
		}
	}
	return cluster.Disk{}, false
}

// giveBlank is for a volume that has given the cluster its first data. The other nodes start like any new one.
func (d diskPlanner) giveBlank(m *disk.Mapping, group *cluster.NodeGroup) {
	d.notice(fmt.Sprintf("group %s: volume %s is for its first node only, so further nodes get a blank one", group.Name, m.VolumeID))
	m.VolumeID = ""
}

func oneNodeOnly(volume string) error {
	return problem.New("volume "+volume+" can be attached to one node only", "remove the node that has it, or start from a snapshot of it")
}

// attach gives a node the existing volume that a mapping names.
func (d diskPlanner) attach(ctx context.Context, m *disk.Mapping, nodeID string, group *cluster.NodeGroup) error {
	volume, err := disk.FindVolume(d.volumes, m.VolumeID)
	if err != nil {
		return err
	}
	if volume.Node == "" {
		if err := provider.CheckUnused(ctx, d.source, volume); err != nil {
			return err
		}
	}
	m.SizeMiB = volume.SizeMiB
	// The nodes that a failed create has left are swept away before any new one comes.
	_, holder := host.SplitNodeID(volume.Node)
	if _, own := host.SplitNodeID(nodeID); d.plan.Creates() && holder == own {
		volume.Node = ""
	}
	switch {
	case !m.Boots && (d.isInUseHere(volume) || d.hasServed(*m, group)):
		d.giveBlank(m, group)
		return nil
	case volume.Node != "" || d.claimed[volume.ID]:
		return oneNodeOnly(m.VolumeID)
	case volume.Provider != d.plan.To.Cluster.Provider:
		return problem.New("volume "+m.VolumeID+" belongs to the "+volume.Provider+" provider", "start from a snapshot of it")
	}
	m.VolumeID, m.Existing = volume.ID, true
	d.claimed[volume.ID] = true
	return nil
}

// hasServed reports whether a mapping's volume has given a group its first data already, and a new node would only overwrite it.
func (d diskPlanner) hasServed(m disk.Mapping, group *cluster.NodeGroup) bool {
	earlier := d.plan.From.Cluster.Group(group.Name)
	if earlier == nil || len(earlier.Instances) == 0 {
		return false
	}
	before, _, _ := d.plan.From.DisksOf(earlier)
	wasNamed := slices.ContainsFunc(before, func(had disk.Mapping) bool { return had.VolumeID == m.VolumeID })
	isCopied := slices.ContainsFunc(d.software.DataOf(group), func(data plugin.Data) bool { return data.Holds != plugin.OwnData })
	return wasNamed && isCopied
}

// isInUseHere reports whether a node of this cluster, which exists, has a volume or is about to get it.
func (d diskPlanner) isInUseHere(volume disk.Volume) bool {
	for node := range d.plan.From.Cluster.Nodes() {
		if node.ID == volume.Node {
			return true
		}
	}
	return !d.plan.Creates() && d.claimed[volume.ID]
}

// seedOf returns the digest of what a new volume starts as, or "" for a blank one.
func (d diskPlanner) seedOf(ctx context.Context, m disk.Mapping, group *cluster.NodeGroup) (string, error) {
	switch {
	case m.Snapshot != "":
		snapshot, err := disk.FindSnapshot(d.snapshots, m.Snapshot)
		return snapshot.Digest, err
	case m.FromImage && m.ImageID != "":
		found, err := d.images.find(ctx, m.ImageID)
		return found.Digest, err
	case m.FromImage:
		return d.plan.To.Images[group.Image].Digest, nil
	}
	return "", nil
}
