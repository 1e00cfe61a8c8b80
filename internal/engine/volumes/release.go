package volumes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/cluster/disk"
	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// Leaving is some nodes of a cluster whose volumes are to be dealt with.
type Leaving struct {
	Cluster store.Cluster
	Current *plan.Revision
	// InDoubt is set when the records may be older than the nodes, so that any of them may have been a member.
	InDoubt bool
}

// LeavingFrom describes the nodes that leave a cluster as it is on record now.
func (v *Volumes) LeavingFrom(ctx context.Context, record store.Cluster, allowsLoss bool) (Leaving, error) {
	current, err := v.store.CurrentRevision(ctx, record)
	if err != nil {
		return Leaving{}, err
	}
	restored, err := v.store.IsStuckByRestore(ctx, record)
	return Leaving{Cluster: record, Current: &current, InDoubt: allowsLoss || restored}, err
}

// Outlives reports whether a volume is kept when its node goes. A node that never became a member takes along the
// volumes made for it, and spares those that it was lent.
func (l Leaving) Outlives(volume disk.Volume, node string) bool {
	if _, isMember := l.Current.Cluster.Node(node); isMember {
		return volume.Keep
	}
	wasLent := volume.MadeFor != volume.Node
	return wasLent || volume.Keep && (l.InDoubt || volume.Spared)
}

// Attached maps the names of a cluster's nodes to their volumes.
func (v *Volumes) Attached(ctx context.Context, record store.Cluster) (map[string][]disk.Volume, error) {
	all, err := v.store.Volumes(ctx, record.Project)
	if err != nil {
		return nil, fmt.Errorf("listing the volumes: %w", err)
	}
	attached := map[string][]disk.Volume{}
	for _, volume := range all {
		if node, ours := strings.CutSuffix(volume.Node, "."+record.UID); ours {
			attached[node] = append(attached[node], volume)
		}
	}
	return attached, nil
}

// Keeping lists those of some nodes that have a volume which outlives them.
func (v *Volumes) Keeping(ctx context.Context, leaving Leaving, nodes []string) ([]string, error) {
	attached, err := v.Attached(ctx, leaving.Cluster)
	if err != nil {
		return nil, err
	}
	var keeping []string
	for _, node := range nodes {
		outlives := func(volume disk.Volume) bool { return leaving.Outlives(volume, node) }
		if slices.ContainsFunc(attached[node], outlives) {
			keeping = append(keeping, node)
		}
	}
	return keeping, nil
}

// Release detaches those volumes of released nodes that are to be kept, and deletes the rest. It is given why some of
// the nodes could not be removed, and adds those with a volume that the provider will delete only later.
func (v *Volumes) Release(ctx context.Context, leaving Leaving, nodes []string, failures map[string]error) error {
	attached, err := v.Attached(ctx, leaving.Cluster)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		// A node that could not be removed may still write to its volumes, unless its provider keeps others off them.
		isLoose := failures[node] != nil && !errors.Is(failures[node], provider.ErrFenced)
		for _, volume := range attached[node] {
			volume.Keep = leaving.Outlives(volume, node)
			err := v.release(ctx, volume, isLoose)
			if errors.Is(err, provider.ErrFenced) {
				failures[node] = cmp.Or(failures[node], err)
			} else if err != nil {
				return fmt.Errorf("releasing the volume %s: %w", volume.Name, err)
			}
		}
	}
	return nil
}

func (v *Volumes) release(ctx context.Context, volume disk.Volume, loose bool) error {
	volume.Spared = volume.Keep && loose
	if loose {
		return v.store.SaveVolume(ctx, volume)
	}
	if volume.Keep {
		if err := v.keepPasswords(ctx, volume); err != nil {
			return err
		}
		volume.Node = ""
		return v.store.SaveVolume(ctx, volume)
	}
	outcome := v.destroy(ctx, volume)
	if errors.Is(outcome, provider.ErrInUse) {
		volume.Node, volume.Keep = "", true
		return cmp.Or(v.store.SaveVolume(ctx, volume), outcome)
	}
	if outcome != nil && !errors.Is(outcome, provider.ErrFenced) {
		return outcome
	}
	return cmp.Or(v.store.DeleteVolume(ctx, volume.ID), outcome)
}
