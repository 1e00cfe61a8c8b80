package disk

import (
	"cmp"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// Sources are all that has a say in a node's disks, strongest first.
type Sources struct {
	Group []Mapping
	// VolumesPerNode blank volumes, of VolumesSize GiB, are added to the group's.
	VolumesPerNode, VolumesSize int
	Image                       []Mapping
	// RootDevice is the image's root_device_name.
	RootDevice string
	Flavor     cluster.Flavor
}

// Merge returns a node's disks, with notes on those that were dropped. Root marks the volume on the root device.
func Merge(s Sources) (disks []Mapping, notes []string, err error) {
	image := slices.SortedStableFunc(slices.Values(s.Image), func(a, b Mapping) int {
		return cmp.Compare(b.strength(), a.strength())
	})
	root := DeviceOf(s.RootDevice)
	taken := map[string]bool{}
	for _, m := range slices.Concat(s.Group, image) {
		switch {
		case m.Kind == rootName:
			root = cmp.Or(root, m.Device)
		case m.Kind == nothing || taken[m.Device]:
		case m.Kind == removal:
			taken[m.Device] = true
		default:
			disks = append(disks, m)
			taken[m.Device] = m.Device != ""
		}
	}
	for i := range s.VolumesPerNode {
		disks = append(disks, Mapping{Disk: cluster.Disk{
			Kind:    cluster.Volume,
			SizeMiB: s.VolumesSize * mibPerGiB,
			Path:    fmt.Sprintf("%s/disk%d", protocol.VolumesDir, i+1),
		}})
	}
	spaces := []space{{cluster.Ephemeral, s.Flavor.EphemeralGiB * mibPerGiB}, {cluster.Swap, s.Flavor.SwapMiB}}
	for _, space := range spaces {
		var note string
		disks, note, err = space.share(disks, s.Flavor.Name)
		if err != nil {
			return nil, nil, err
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	assignDevices(disks, cmp.Or(root, "vda"), taken)
	return disks, notes, nil
}

func (m Mapping) strength() int {
	if m.weak {
		return 0
	}
	return 1
}

// space is what a flavor has for one kind of disk.
type space struct {
	kind    string
	sizeMiB int
}

// share gives the disks of a kind that ask for no size equal parts of what the others leave.
// If there is none, the flavor adds one.
func (s space) share(disks []Mapping, flavor string) (_ []Mapping, note string, _ error) {
	ofKind := func(m Mapping) bool { return m.Kind == s.kind }
	present := slices.ContainsFunc(disks, ofKind)
	switch {
	case s.sizeMiB == 0 && present:
		note = fmt.Sprintf("the %[1]s disks are dropped, because flavor %[2]s has no %[1]s space", s.kind, flavor)
		return slices.DeleteFunc(disks, ofKind), note, nil
	case s.sizeMiB > 0 && !present:
		disks = append(disks, Mapping{Disk: cluster.Disk{Kind: s.kind}})
	}
	left := s.sizeMiB
	unsized := 0
	for _, m := range disks {
		if !ofKind(m) {
			continue
		}
		left -= m.SizeMiB
		if m.SizeMiB == 0 {
			unsized++
		}
	}
	if left < unsized {
		cause := fmt.Sprintf("the %s disks need more than the %d MiB of flavor %s", s.kind, s.sizeMiB, flavor)
		return nil, "", problem.New(cause, "make them smaller, or choose a larger flavor")
	}
	for i, m := range disks {
		if ofKind(m) && m.SizeMiB == 0 {
			disks[i].SizeMiB = left / unsized
		}
	}
	return disks, "", nil
}

// assignDevices gives each disk a device and a path, and finds the root volume.
func assignDevices(disks []Mapping, root string, taken map[string]bool) {
	first := slices.IndexFunc(disks, func(m Mapping) bool { return m.BootsFirst && m.Kind == cluster.Volume })
	if first >= 0 {
		if disks[first].Device == "" && !taken[root] {
			disks[first].Device = root
		}
		root = disks[first].Device
	}
	taken[root] = true
	for i := range disks {
		m := &disks[i]
		if m.Device == "" {
			m.Device = freeDevice(taken)
			taken[m.Device] = true
		}
		m.Path = cmp.Or(m.Path, protocol.DisksDir+"/"+m.Device)
		m.Root = m.Kind == cluster.Volume && m.Device == root
	}
}

// freeDevice returns the first of vdb to vdz, vdaa, vdab and on that is not taken.
func freeDevice(taken map[string]bool) string {
	const letters = 26
	for n := 1; ; n++ {
		device := "vd"
		if n >= letters {
			device += string(rune('a' + n/letters - 1))
		}
		device += string(rune('a' + n%letters))
		if !taken[device] {
			return device
		}
	}
}
