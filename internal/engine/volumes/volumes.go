// Package volumes makes, attaches, archives and deletes the disks that can outlive a node.
package volumes

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"caravan/internal/cluster/disk"
	"caravan/internal/engine/images"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// volumesSubject makes all that claims or frees a volume take turns.
const volumesSubject = "volumes"

// Volumes holds the volumes and snapshots of all projects.
type Volumes struct {
	store     *store.Store
	providers provider.Registry
	images    *images.Images
	files     image.Files
}

// New returns the volumes.
func New(records *store.Store, providers provider.Registry, stored *images.Images, files image.Files) *Volumes {
	return &Volumes{store: records, providers: providers, images: stored, files: files}
}

// Find looks a project's volume up by id or name.
func (v *Volumes) Find(ctx context.Context, project, reference string) (disk.Volume, error) {
	volumes, err := v.store.Volumes(ctx, project)
	if err != nil {
		return disk.Volume{}, fmt.Errorf("listing the volumes: %w", err)
	}
	found, err := disk.FindVolume(volumes, reference)
	if err != nil {
		return found, store.NotFoundError{Message: err.Error()}
	}
	return found, nil
}

// Delete deletes a volume that no node has. Its record goes first, so that no transaction waits for a host.
func (v *Volumes) Delete(ctx context.Context, id string) error {
	volume, err := v.store.Volume(ctx, id)
	if err == nil && volume.Node == "" {
		err = provider.CheckUnused(ctx, v.providers[volume.Provider], volume)
	}
	if err != nil {
		return err
	}
	err = v.store.Write(ctx, volumesSubject, func(q store.Queries) (err error) {
		if volume, err = q.Volume(ctx, id); err != nil {
			return err
		}
		if volume.Node != "" {
			return problem.New("volume "+volume.Name+" is attached to "+volume.Node, "remove that node first")
		}
		return q.DeleteVolume(ctx, id)
	})
	if err != nil {
		return err
	}
	err = v.destroy(context.WithoutCancel(ctx), volume)
	if errors.Is(err, provider.ErrInUse) {
		return cmp.Or(v.store.SaveVolume(context.WithoutCancel(ctx), volume), problem.New(err.Error(), "end that use first"))
	}
	if errors.Is(err, provider.ErrRetry) || errors.Is(err, provider.ErrFenced) {
		return problem.New("volume "+volume.Name+" is not deleted yet: "+err.Error(), "")
	}
	return err
}

func (v *Volumes) destroy(ctx context.Context, volume disk.Volume) error {
	source, err := v.providers.Get(volume.Provider)
	if keeper, keeps := source.(provider.Volumes); keeps {
		return keeper.DeleteVolume(ctx, volume.ID)
	}
	return err
}
