package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
)

// Cinder's states.
const (
	volumeAvailable = "available"
	volumeFailed    = "error"
)

// fillingTime bounds the copying of a snapshot or an image.
const fillingTime = time.Hour

func (s *session) volume(ctx context.Context, id string) (*volumes.Volume, error) {
	cinder, err := s.cinder()
	if err != nil {
		return nil, err
	}
	volume, err := volumes.Get(ctx, cinder, id).Extract()
	return volume, doing("looking at the volume", err)
}

// volumes lists those with some metadata, and checks that itself.
func (s *session) volumes(ctx context.Context, key, value string) ([]volumes.Volume, error) {
	cinder, err := s.cinder()
	if err != nil {
		return nil, err
	}
	found, err := all(ctx, "volumes", volumes.List(cinder, volumes.ListOpts{Metadata: map[string]string{key: value}}), volumes.ExtractVolumes)
	slices.SortStableFunc(found, func(a, b volumes.Volume) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return slices.DeleteFunc(found, func(volume volumes.Volume) bool { return volume.Metadata[key] != value }), err
}

// makeVolumes does not leave that to Nova, whose volumes have no marks, and outlast a server that has failed.
func (b *build) makeVolumes(ctx context.Context) error {
	wanted := slices.DeleteFunc(slices.Clone(b.order.Disks), func(m disk.Mapping) bool { return m.Kind != cluster.Volume })
	ids, err := fanout.UntilFailure(ctx, atOnce, wanted, func(ctx context.Context, m disk.Mapping) (string, error) {
		if m.Existing {
			return b.cinderID(ctx, b.order.Project, b.settings.Cloud, m.Disk)
		}
		claim, err := b.stake(ctx, b.newClaim(store.VolumeClaim, m.VolumeID))
		if err == nil {
			err = b.patiently(ctx, func(s *session) error { return b.makeVolume(ctx, s, m, &claim) })
		}
		return claim.Resource, err
	})
	for i, m := range wanted {
		b.volumeIDs[m.VolumeID] = ids[i]
	}
	return err
}

func (b *build) makeVolume(ctx context.Context, s *session, m disk.Mapping, claim *store.Claim) error {
	cinder, err := s.cinder()
	if err != nil {
		return err
	}
	choose := func(ctx context.Context, id string) error {
		return b.update(ctx, claim, func(c *store.Claim) { c.Resource = cmp.Or(c.Resource, id) })
	}
	if claim.Resource == "" && claim.Unanswered > 0 {
		found, err := s.volumes(ctx, claimKey, claim.ID)
		if err == nil && len(found) > 0 {
			err = choose(ctx, found[0].ID)
		}
		if err != nil {
			return err
		}
	}
	if claim.Resource == "" {
		err := b.request(ctx, claim, func(ctx context.Context, _ int) error {
			volume, err := volumes.Create(ctx, cinder, b.volumeRequest(m), nil).Extract()
			if err != nil {
				return doing("making the volume "+m.Device, err)
			}
			return choose(ctx, volume.ID)
		})
		if err != nil {
			return err
		}
	}
	if err := s.awaitVolume(ctx, claim.Resource); err != nil || !m.Root {
		return err
	}
	// Nova would boot from any snapshot, and refuses a volume that is not marked.
	err = volumes.SetBootable(ctx, cinder, claim.Resource, volumes.BootableOpts{Bootable: true}).ExtractErr()
	return doing("marking the volume as bootable", err)
}

func (b *build) volumeRequest(m disk.Mapping) volumes.CreateOpts {
	request := volumes.CreateOpts{
		Name: b.order.Name + "-" + m.Device, Size: m.SizeMiB / mibPerGiB, SnapshotID: m.Snapshot, ImageID: m.ImageID,
		VolumeType: m.Type, AvailabilityZone: b.settings.VolumeZone,
		Metadata: map[string]string{ownTag: ownTag, claimKey: m.VolumeID, clusterKey: b.order.Cluster},
	}
	if m.Root {
		request.AvailabilityZone = b.settings.BootVolumeZone
	}
	return request
}

// awaitVolume also takes one that is in use, by a server that an earlier request has made.
func (s *session) awaitVolume(ctx context.Context, id string) error {
	return poll(ctx, fillingTime, func() error {
		volume, err := s.volume(ctx, id)
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(volume.Status, volumeFailed):
			return fmt.Errorf("the volume %s has failed; `openstack volume message list` may say why", volume.Name)
		case volume.Status == "creating" || volume.Status == "downloading":
			return fmt.Errorf("the volume %s is %s: %w", volume.Name, volume.Status, errNotYet)
		}
		return nil
	})
}
