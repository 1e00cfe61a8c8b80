package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
)

const (
	mibPerGiB = 1024
	disksPath = "node_groups"
)

func isRoot(m disk.Mapping) bool { return m.Root }

// settleDisks also settles the machine image, which a server needs unless its root volume has other content.
func (r *resolver) settleDisks(ctx context.Context, order provider.Order, s settings) provider.Order {
	order.Disks = slices.Clone(order.Disks)
	if s.BootFromVolume && !slices.ContainsFunc(order.Disks, isRoot) {
		id := disk.NewVolumeID()
		root := cluster.Disk{
			Device: "vda", Kind: cluster.Volume, Path: protocol.DisksDir + "/vda", Root: true,
			VolumeID: id, Location: r.VolumeLocation(id),
		}
		order.Disks = append(order.Disks, disk.Mapping{Disk: root, FromImage: true})
	}
	hasContent := func(m disk.Mapping) bool { return m.Root && (m.Snapshot != "" || m.Existing || m.ImageID != "") }
	if !slices.ContainsFunc(order.Disks, hasContent) {
		order.Image = provider.Named{ID: r.findImage(ctx, settingsPath+"image", s.Image).id, Name: s.Image}
	}
	for i := range order.Disks {
		m := &order.Disks[i]
		switch {
		case m.Kind == cluster.Ephemeral:
			m.Location = protocol.HostVolume("ephemeral-" + m.Device)
			if m.SizeMiB < mibPerGiB {
				r.note(disksPath, problem.New("the ephemeral disk "+m.Device+" would be smaller than 1 GiB", "use fewer, or a larger flavor"))
			}
		case m.Existing:
			r.settleExisting(ctx, order, s, m)
		case m.Kind == cluster.Volume:
			r.settleNew(ctx, order, s, m)
		}
	}
	return order
}

func (r *resolver) settleNew(ctx context.Context, order provider.Order, s settings, m *disk.Mapping) {
	if m.Root {
		// A blank one could not boot.
		m.FromImage = m.Snapshot == ""
		m.Type = cmp.Or(m.Type, s.BootVolumeType)
	} else {
		m.Type = cmp.Or(m.Type, s.VolumeType)
	}
	var source item
	switch {
	case m.Snapshot != "":
		source = r.find(ctx, disksPath, "snapshot", m.Snapshot, r.session.snapshots)
		m.Snapshot = source.id
	case m.FromImage:
		source = r.findImage(ctx, settingsPath+"image", cmp.Or(m.ImageID, s.Image))
		m.ImageID = source.id
		if m.Root {
			m.SizeMiB = cmp.Or(m.SizeMiB, cmp.Or(s.BootVolumeGiB, order.Flavor.RootGiB)*mibPerGiB)
		}
	case m.SizeMiB == 0:
		r.note(disksPath, problem.New("the volume "+m.Device+" has no size", "give the group a volumes_size"))
	}
	m.SizeMiB = max(m.SizeMiB, source.sizeGiB*mibPerGiB)
}

func (r *resolver) settleExisting(ctx context.Context, order provider.Order, s settings, m *disk.Mapping) {
	id, err := r.cinderID(ctx, order.Project, s.Cloud, m.Disk)
	if err != nil {
		r.note(disksPath, err)
		return
	}
	volume, err := r.session.volume(ctx, id)
	switch {
	case hasStatus(err, http.StatusNotFound):
		err = problem.New("the cloud has no volume "+id, "name another")
	case err == nil && volume.Status != volumeAvailable:
		err = problem.New(fmt.Sprintf("the volume %s is %s", id, volume.Status), "detach it, or start from a snapshot of it")
	case err == nil:
		m.SizeMiB = volume.Size * mibPerGiB
		err = r.checkNotLeaving(ctx, volume.Metadata[claimKey], id)
	}
	r.note(disksPath, err)
}

func (p *Provider) checkNotLeaving(ctx context.Context, claimID, volumeID string) error {
	claim, err := p.Store.Claim(ctx, claimID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if claim.IsReleased() {
		return problem.New("Caravan is deleting the volume "+volumeID, "name another")
	}
	return retryable(err)
}

// cinderID finds a volume that exists.
func (p *Provider) cinderID(ctx context.Context, project, name string, d cluster.Disk) (string, error) {
	if d.Foreign && !uuid.MatchString(d.VolumeID) {
		return "", problem.New("there is no volume "+problem.Quote(d.VolumeID), "name one from `caravan volume list`, or give Cinder's id")
	}
	if d.Foreign {
		return d.VolumeID, nil
	}
	claim, err := p.Store.Claim(ctx, d.VolumeID)
	if errors.Is(err, store.ErrNotFound) || err == nil && (claim.Project != project || claim.Cloud != name || claim.Resource == "") {
		return "", problem.New("the volume "+d.VolumeID+" is not in cloud "+name, "name another")
	}
	return claim.Resource, retryable(err)
}

// device is an entry of Nova's block_device_mapping_v2.
type device struct {
	Name        string `json:"device_name,omitempty"`
	Source      string `json:"source_type"`
	Destination string `json:"destination_type"`
	ID          string `json:"uuid,omitempty"`
	BootIndex   int    `json:"boot_index"`
	Size        int    `json:"volume_size,omitempty"`
	Format      string `json:"guest_format,omitempty"`
	Delete      bool   `json:"delete_on_termination"`
}

// devicesOf is given the volumes' ids in Cinder, by Caravan's.
func devicesOf(order provider.Order, volumeIDs map[string]string) (devices []device) {
	const notBootable = -1
	local := device{Source: "blank", Destination: "local", BootIndex: notBootable, Delete: true}
	swap := local
	swap.Format = cluster.Swap
	for _, m := range order.Disks {
		switch m.Kind {
		case cluster.Swap:
			// Nova allows only one.
			swap.Size += m.SizeMiB
		case cluster.Ephemeral:
			ephemeral := local
			ephemeral.Size, ephemeral.Format = m.SizeMiB/mibPerGiB, "ext4"
			devices = append(devices, ephemeral)
		default:
			// Nova must not delete a lent volume along with a server that is rolled back.
			volume := device{Source: "volume", Destination: "volume", ID: volumeIDs[m.VolumeID], Delete: !m.Keep && !m.Existing}
			volume.Name = "/dev/" + m.Device
			if !m.Root {
				volume.BootIndex = notBootable
			}
			devices = append(devices, volume)
		}
	}
	if swap.Size > 0 {
		devices = append(devices, swap)
	}
	if len(devices) > 0 && !slices.ContainsFunc(order.Disks, isRoot) {
		devices = append(devices, device{Source: "image", Destination: "local", ID: order.Image.ID, Delete: true})
	}
	return devices
}
