package volumes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/provider"
	"caravan/internal/store"
)

var errAttached = errors.New("it has meanwhile been attached to another node")

// Claim puts a new node's volumes on record, before they exist.
func (v *Volumes) Claim(ctx context.Context, project, providerName string, node cluster.Node) error {
	for _, d := range node.Disks {
		if d.Kind != cluster.Volume || d.Foreign {
			continue
		}
		fresh := disk.Volume{
			ID: d.VolumeID, Name: node.Name + "-" + d.Device, Project: project, Provider: providerName,
			SizeMiB: d.SizeMiB, MadeFor: node.ID, CreatedAt: time.Now().UTC(),
		}
		err := v.store.Write(ctx, volumesSubject, func(q store.Queries) error { return claim(ctx, q, d, fresh) })
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, errAttached) {
			return fmt.Errorf("volume %s: %w", d.VolumeID, err)
		}
		if err != nil {
			return provider.StoreAway(err)
		}
	}
	return nil
}

// Fill makes the volumes of a node that has been acquired, if they are directories.
func (v *Volumes) Fill(ctx context.Context, project string, source provider.Provider, node cluster.Node) error {
	directories, hasThem := source.(provider.Directories)
	for _, d := range node.Disks {
		if !hasThem || d.Kind != cluster.Volume {
			continue
		}
		if err := v.makeVolume(ctx, directories, project, node.ID, d); err != nil {
			return fmt.Errorf("making the volume for %s: %w", d.Device, err)
		}
	}
	return nil
}

// claim attaches a disk's volume to the node that fresh is made for. If the volume is new, fresh becomes its record.
func claim(ctx context.Context, q store.Queries, d cluster.Disk, fresh disk.Volume) error {
	nodeID := fresh.MadeFor
	volume, err := q.Volume(ctx, d.VolumeID)
	switch {
	case errors.Is(err, store.ErrNotFound) && !d.Existing:
		volume = fresh
	case err != nil:
		return err
	case volume.Node != "" && volume.Node != nodeID:
		return errAttached
	}
	volume.Node, volume.Keep = nodeID, d.Keep
	return q.SaveVolume(ctx, volume)
}

func (v *Volumes) makeVolume(ctx context.Context, source provider.Directories, project, nodeID string, d cluster.Disk) error {
	if d.Seed == "" {
		return source.MakeVolume(ctx, nodeID, d.VolumeID, nil)
	}
	seed, err := v.images.OpenWhole(ctx, project, d.Seed)
	if err != nil {
		return err
	}
	defer seed.Close()
	return source.MakeVolume(ctx, nodeID, d.VolumeID, seed)
}
