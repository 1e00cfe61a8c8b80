package disk

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
)

// fields holds those of all three layouts: an image's mappings, and Nova's legacy and v2 block device mappings.
// Which one an entry has is told by its fields, not by the property that it is in.
type fields struct {
	Virtual         string `json:"virtual_name" alias:"virtual"`
	Device          string `json:"device_name" alias:"device"`
	SnapshotID      string `json:"snapshot_id"`
	VolumeID        string `json:"volume_id"`
	ImageID         string `json:"image_id"`
	UUID            string `json:"uuid"`
	SourceType      string `json:"source_type"`
	DestinationType string `json:"destination_type"`
	GuestFormat     string `json:"guest_format"`
	Size            int    `json:"volume_size"`
	BootIndex       *int   `json:"boot_index"`
	Delete          bool   `json:"delete_on_termination"`
	NoDevice        bool   `json:"no_device"`
	VolumeType      string `json:"volume_type"`

	// These describe hardware, and have no effect here.
	DeviceType string `json:"device_type"`
	DiskBus    string `json:"disk_bus"`
	Tag        string `json:"tag"`
}

// Kinds of Mapping that make no disk.
const (
	removal  = "no device"
	rootName = "root"
	nothing  = ""
)

// Mapping is one entry, whatever its layout. Its Kind is that of a disk, or one of the above.
type Mapping struct {
	cluster.Disk
	// FromImage is set when the volume starts as a copy of an image; ImageID may then be empty, for the group's own.
	FromImage bool   `json:"from_image,omitempty"`
	ImageID   string `json:"image_id,omitempty"`
	// BootsFirst is a boot index of 0.
	BootsFirst bool `json:"boots_first,omitempty"`
	// Type is one of a cloud's kinds of volume.
	Type string `json:"type,omitempty"`
	// weak entries, in the layout of an image's mappings, yield to its others.
	weak bool
}

const (
	maxMappings = 64
	maxSize     = 1 << 20
	mibPerGiB   = 1024
)

var (
	deviceName    = pattern.New(`^[a-z][a-z0-9]{0,30}$`)
	ephemeralName = regexp.MustCompile(`^ephemeral\d+$`)
)

// Parse reads a list of mappings. Problems have paths under the one given.
func Parse(path string, list document.Value) (mappings []Mapping, problems problem.List) {
	entries, isList := list.Tree().([]any)
	wrongType := !isList && !list.IsNull()
	if wrongType || len(entries) > maxMappings {
		problems.Add(path, "expected a list of up to 64 mappings",
			"write it like [{device_name: sdb, volume_size: 10}]")
		return nil, problems
	}
	for i, entry := range entries {
		var f fields
		found := document.DecodeValue(document.ValueOf(entry), &f)
		mapping := f.mapping(&found)
		if slices.ContainsFunc(mappings, mapping.clashesWith) {
			found.Add("device_name", mapping.Device+" is mapped twice", "keep one entry")
		}
		for _, p := range found {
			problems.Add(strings.TrimSuffix(fmt.Sprintf("%s[%d].%s", path, i, p.Path), "."), p.Cause, p.Fix)
		}
		mappings = append(mappings, mapping)
	}
	return mappings, problems
}

func (m Mapping) claimsDevice() bool {
	return m.Device != "" && m.Kind != rootName && m.Kind != nothing
}

func (m Mapping) clashesWith(other Mapping) bool {
	return m.claimsDevice() && other.claimsDevice() && m.Device == other.Device && m.weak == other.weak
}

// DeviceOf drops the /dev/ that a device may have.
func DeviceOf(name string) string { return strings.TrimPrefix(name, "/dev/") }

func (f fields) mapping(found *problem.List) Mapping {
	m := Mapping{
		Disk:       cluster.Disk{Device: DeviceOf(f.Device), SizeMiB: f.Size * mibPerGiB},
		BootsFirst: f.BootIndex != nil && *f.BootIndex == 0,
		weak:       f.Virtual != "",
	}
	local := f.DestinationType == "local"
	switch {
	case f.NoDevice:
		m.Kind = removal
	case f.Virtual == "root":
		m.Kind = rootName
	case f.Virtual == "ami", local && f.SourceType == "image":
		m.Kind = nothing
	case f.Virtual == cluster.Swap, local && f.GuestFormat == cluster.Swap:
		m.Kind = cluster.Swap
		m.SizeMiB = f.Size
	case ephemeralName.MatchString(f.Virtual), local && f.SourceType == "blank":
		m.Kind = cluster.Ephemeral
	case f.Virtual != "":
		found.Add("virtual_name", problem.Quote(f.Virtual)+" is not known",
			"use ami, root, swap or ephemeral0, ephemeral1 and on")
	default:
		f.volume(&m, found)
	}
	malformed := m.Device != "" && !deviceName.MatchString(m.Device)
	missing := m.Device == "" && (m.Kind == removal || m.Kind == rootName)
	if malformed || missing {
		found.Add("device_name", problem.Quote(f.Device)+" is not a device", "write it like /dev/sdb or sdb")
	}
	if f.Size < 0 || f.Size > maxSize {
		found.Add("volume_size", fmt.Sprintf("%d is out of range", f.Size), fmt.Sprintf("use 1 to %d", maxSize))
	}
	return m
}

func (f fields) volume(m *Mapping, found *problem.List) {
	m.Kind = cluster.Volume
	m.Keep = !f.Delete
	m.Type = f.VolumeType
	m.Snapshot = f.SnapshotID
	m.VolumeID = f.VolumeID
	complete := m.Snapshot != "" || m.VolumeID != "" || f.Size > 0
	switch f.SourceType {
	case "snapshot":
		m.Snapshot = cmp.Or(f.SnapshotID, f.UUID)
		m.VolumeID = ""
		complete = m.Snapshot != ""
	case "volume":
		m.VolumeID = cmp.Or(f.VolumeID, f.UUID)
		m.Snapshot = ""
		complete = m.VolumeID != ""
	case "image":
		m.FromImage = true
		m.ImageID = cmp.Or(f.ImageID, f.UUID)
		complete = true
	case "", "blank":
	default:
		found.Add("source_type", problem.Quote(f.SourceType)+" is not known", "use blank, image, snapshot or volume")
	}
	if m.Snapshot != "" {
		m.VolumeID = ""
	}
	if !slices.Contains([]string{"", cluster.Volume}, f.DestinationType) {
		found.Add("destination_type", problem.Quote(f.DestinationType)+" does not fit this source", "use volume")
	}
	if !complete && len(*found) == 0 {
		found.Add("", "the entry does not say what the disk is",
			"give it a snapshot_id, a volume_id, a volume_size, a virtual_name or no_device")
	}
}
