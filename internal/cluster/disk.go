package cluster

import (
	"fmt"
	"slices"
	"strings"
)

// Kinds of disk.
const (
	Volume    = "volume"
	Ephemeral = "ephemeral"
	Swap      = "swap"
)

// DataDir is where plugins keep their data, under a node's root. It lies on the node's data disk, if there is one.
const DataDir = "data"

// Disk is one disk of a node. A node keeps the disks that it was made with.
type Disk struct {
	Device string `json:"device"`
	Kind   string `json:"kind"`
	// Path is where the node sees it, under its root.
	Path    string `json:"path"`
	SizeMiB int    `json:"size_mib,omitempty"`

	VolumeID string `json:"volume_id,omitempty"`
	// Location is where the provider puts the volume on the node's host.
	Location string `json:"location,omitempty"`
	// Snapshot is the one that the volume starts from, and Seed the digest of that or of an image.
	Snapshot string `json:"snapshot,omitempty"`
	Seed     string `json:"seed,omitempty"`
	// Existing volumes are attached rather than made. Kept ones outlive the node.
	Existing bool `json:"existing,omitempty"`
	Keep     bool `json:"keep,omitempty"`
	// Foreign is set for an existing volume of the provider's, which is in no record and is never deleted.
	Foreign bool `json:"foreign,omitempty"`
	// Root is the volume on the root device. If it Boots, the node takes its software from there.
	Root  bool `json:"root,omitempty"`
	Boots bool `json:"boots,omitempty"`
}

func (d Disk) String() string {
	details := []string{d.Device, d.Kind}
	if d.SizeMiB > 0 {
		details = append(details, fmt.Sprintf("%d MiB", d.SizeMiB))
	}
	if d.Snapshot != "" {
		details = append(details, "from snapshot "+d.Snapshot)
	}
	if d.Existing {
		details = append(details, "attaching "+d.VolumeID)
	}
	if d.Boots {
		details = append(details, "holding the software")
	}
	if d.Keep {
		details = append(details, "outliving the node")
	}
	return d.Path + " (" + strings.Join(details, ", ") + ")"
}

// BootDisk returns the volume that the node takes its software from, if any.
func (i Instance) BootDisk() (Disk, bool) { return i.firstDisk(func(d Disk) bool { return d.Boots }) }

// DataDisk is the first volume beside the root, or else the root volume, or else the first ephemeral disk.
func (i Instance) DataDisk() (Disk, bool) {
	return i.firstDisk(
		func(d Disk) bool { return d.Kind == Volume && !d.Root },
		func(d Disk) bool { return d.Kind == Volume },
		func(d Disk) bool { return d.Kind == Ephemeral },
	)
}

func (i Instance) firstDisk(preferences ...func(Disk) bool) (Disk, bool) {
	for _, preferred := range preferences {
		if at := slices.IndexFunc(i.Disks, preferred); at >= 0 {
			return i.Disks[at], true
		}
	}
	return Disk{}, false
}
