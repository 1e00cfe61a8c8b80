package plan

import (
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// Image is what a revision keeps of an image. The system image has no id, and one without data no digest.
type Image struct {
	ID         string                    `json:"id,omitempty"`
	Name       string                    `json:"name,omitempty"`
	Digest     string                    `json:"digest,omitempty"`
	Programs   []string                  `json:"programs,omitempty"`
	RootDevice string                    `json:"root_device,omitempty"`
	Mappings   map[string]document.Value `json:"mappings,omitempty"`
	// Second comes along, for the sake of programs that the plugin needs and this one lacks.
	Second *Image `json:"second,omitempty"`
}

// Has reports whether nodes with the image get a program.
func (i Image) Has(need plugin.Need) bool {
	return need.IsAmong(i.Programs) || i.Second != nil && i.Second.Has(need)
}

// ImageUses lists the ids and digests of the revision's images.
func (r *Revision) ImageUses() (references []string) {
	for _, used := range r.Images {
		references = append(references, used.ID, used.Digest)
		if used.Second != nil {
			references = append(references, used.Second.ID, used.Second.Digest)
		}
	}
	return references
}

// NodeImages maps each node to what its image directory leads to: an image's digest, or the id of its boot volume.
func (r *Revision) NodeImages() map[string]string {
	images := map[string]string{}
	for node := range r.Cluster.Nodes() {
		if boot, boots := node.BootDisk(); boots {
			images[node.Name] = boot.VolumeID
		} else {
			images[node.Name] = r.Images[node.Group.Image].Digest
		}
	}
	return images
}

// secondDigest is that of the image that comes along with a group's, if any.
func (r *Revision) secondDigest(groupName string) string {
	group := r.Cluster.Group(groupName)
	if group == nil || r.Images[group.Image].Second == nil {
		return ""
	}
	return r.Images[group.Image].Second.Digest
}

// DisksOf merges a group's mappings over its image's, over its flavor. The paths of problems continue the group's.
func (r *Revision) DisksOf(group *cluster.NodeGroup) (disks []disk.Mapping, notes []string, problems problem.List) {
	used := r.Images[group.Image]
	sources := disk.Sources{
		VolumesPerNode: min(group.VolumesPerNode, cluster.MaxVolumes),
		VolumesSize:    group.VolumesSize,
		RootDevice:     used.RootDevice,
		Flavor:         r.Flavors[group.Flavor],
	}
	sources.Group, problems = disk.Parse(".block_device_mapping", group.BlockDeviceMapping)
	for _, property := range slices.Sorted(maps.Keys(used.Mappings)) {
		mappings, found := disk.Parse(property, used.Mappings[property])
		for _, p := range found {
			problems.Add(".image", "in image "+used.Name+", "+p.Path+": "+p.Cause, p.Fix)
		}
		sources.Image = append(sources.Image, mappings...)
	}
	if len(problems) > 0 {
		return nil, nil, problems
	}
	disks, notes, err := disk.Merge(sources)
	problems.AddAt(".flavor", err)
	imageHasNoData := used.ID != "" && used.Digest == ""
	for i, m := range disks {
		hasContent := m.Snapshot != "" || m.VolumeID != ""
		disks[i].Boots = m.Root && (m.FromImage || imageHasNoData && hasContent)
	}
	return disks, notes, problems
}
