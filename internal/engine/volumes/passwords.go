package volumes

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/cluster/disk"
	"caravan/internal/cluster/host"
	"caravan/internal/secret"
	"caravan/internal/store"
)

// Data on a volume may be locked with passwords that Caravan made for its cluster. They go with the volume and its
// snapshots, in the scope of its id, and a cluster that is created on one takes them over.

// copyPasswords adds the passwords of one scope to another that lacks them.
func (v *Volumes) copyPasswords(ctx context.Context, from, to string) error {
	secrets, err := v.store.Secrets(ctx, from)
	if err != nil {
		return fmt.Errorf("reading the passwords that go with the data: %w", err)
	}
	generations, err := v.generationsOf(ctx, from)
	if err != nil {
		return fmt.Errorf("reading the cluster that has the data: %w", err)
	}
	for name, value := range generations.Current(secrets) {
		if !secret.GoesWithData(name) {
			continue
		}
		if _, err := v.store.KeepSecret(ctx, to, name, value); err != nil {
			return fmt.Errorf("keeping the passwords that go with the data: %w", err)
		}
	}
	return nil
}

// generationsOf returns the first ones for a scope that is no cluster's.
func (v *Volumes) generationsOf(ctx context.Context, scope string) (secret.Generations, error) {
	record, err := v.store.ClusterByUID(ctx, scope)
	if errors.Is(err, store.ErrNotFound) {
		return secret.Generations{}, nil
	}
	if err != nil {
		return secret.Generations{}, err
	}
	revision, err := v.store.CurrentRevision(ctx, record)
	return revision.Generations, err
}

// passwordScope is that of the cluster that has a volume, or else the volume's own.
func passwordScope(volume disk.Volume) string {
	if volume.Node == "" {
		return volume.ID
	}
	_, clusterUID := host.SplitNodeID(volume.Node)
	return clusterUID
}

// keepPasswords gives a volume that leaves its cluster the passwords that the cluster has now.
func (v *Volumes) keepPasswords(ctx context.Context, volume disk.Volume) error {
	if err := v.store.DeleteSecrets(ctx, volume.ID); err != nil {
		return err
	}
	return v.copyPasswords(ctx, passwordScope(volume), volume.ID)
}

// InheritPasswords gives a new cluster those of the volumes and snapshots that one of its nodes starts from.
func (v *Volumes) InheritPasswords(ctx context.Context, project, clusterUID string, node cluster.Node) error {
	for _, d := range node.Disks {
		source, err := v.originOf(ctx, project, d)
		if err == nil && source != "" {
			err = v.copyPasswords(ctx, source, clusterUID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// originOf returns the id of the volume or snapshot that a disk's data comes from, or "".
func (v *Volumes) originOf(ctx context.Context, project string, d cluster.Disk) (string, error) {
	if d.Existing {
		return d.VolumeID, nil
	}
	if d.Snapshot == "" {
		return "", nil
	}
	snapshots, err := v.store.Snapshots(ctx, project)
	if err != nil {
		return "", fmt.Errorf("listing the snapshots: %w", err)
	}
	found, _ := disk.FindSnapshot(snapshots, d.Snapshot)
	return found.ID, nil
}
