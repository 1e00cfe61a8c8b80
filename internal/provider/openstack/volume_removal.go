package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/attachments"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/snapshots"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"

	"caravan/internal/provider"
	"caravan/internal/store"
)

const attachmentsVersion = "3.27"

// removeVolumes deletes all of a claim's but the one that is spared.
func (s *session) removeVolumes(ctx context.Context, claim store.Claim, spared string) error {
	found, err := s.volumes(ctx, claimKey, claim.ID)
	if err != nil {
		return err
	}
	for _, volume := range found {
		if volume.ID != spared {
			err = errors.Join(err, s.removeVolume(ctx, claim, volume.ID))
		}
	}
	return err
}

func (s *session) removeVolume(ctx context.Context, claim store.Claim, id string) error {
	cinder, err := s.cinder()
	if err != nil {
		return err
	}
	return poll(ctx, removalTime, func() error {
		volume, err := s.volume(ctx, id)
		if hasStatus(err, http.StatusNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if slices.Contains([]string{"in-use", "reserved", "attaching"}, volume.Status) {
			if err := s.free(ctx, claim, volume); err != nil {
				return err
			}
		}
		if volume.Status == volumeAvailable || volume.Status == volumeFailed {
			err := ignoreMissing(volumes.Delete(ctx, cinder, id, nil).ExtractErr())
			// Nova may have been quicker.
			if now, _ := s.volume(ctx, id); err != nil && now != nil && now.Status == volume.Status {
				return cmp.Or(s.checkNoSnapshot(ctx, volume), doing("deleting the volume "+volume.Name, err))
			}
		}
		return fmt.Errorf("the volume %s is %s: %w", volume.Name, volume.Status, errNotYet)
	})
}

// checkNoSnapshot gives the usual reason for a refusal, which Cinder buries among all the possible ones.
func (s *session) checkNoSnapshot(ctx context.Context, volume *volumes.Volume) error {
	cinder, _ := s.cinder()
	found, _ := all(ctx, "snapshots", snapshots.List(cinder, snapshots.ListOpts{VolumeID: volume.ID}), snapshots.ExtractSnapshots)
	if len(found) == 0 {
		return nil
	}
	return fmt.Errorf("the volume %s has the snapshot %s, so %w", volume.Name, cmp.Or(found[0].Name, found[0].ID), provider.ErrInUse)
}

// free removes the attachments of servers that are gone, which Nova may leave if one is deleted while it is built.
// It refuses a volume whose server is still there.
func (s *session) free(ctx context.Context, claim store.Claim, volume *volumes.Volume) error {
	cinder, err := s.service("Cinder's attachments", openstack.NewBlockStorageV3, attachmentsVersion)
	if err != nil {
		return err
	}
	found, err := all(ctx, "attachments", attachments.List(cinder, attachments.ListOpts{VolumeID: volume.ID}), attachments.ExtractAttachments)
	if err != nil {
		return err
	}
	for _, attachment := range found {
		if attachment.VolumeID != volume.ID {
			continue
		}
		if attachment.Instance == "" {
			return fmt.Errorf("the volume %s is attached to something other than a server, so %w", volume.Name, provider.ErrInUse)
		}
		server, err := s.server(ctx, attachment.Instance)
		switch {
		case err != nil:
		case server.Status == serverDeleted:
			err = doing("detaching the volume", ignoreMissing(attachments.Delete(ctx, cinder, attachment.ID).ExtractErr()))
		case hasTag(*server, ownerTag(claim.Owner)):
			err = fmt.Errorf("the volume %s is attached to the server %s", volume.Name, server.Name)
		default:
			err = fmt.Errorf("the volume %s is attached to the server %s, so %w", volume.Name, server.Name, provider.ErrInUse)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
