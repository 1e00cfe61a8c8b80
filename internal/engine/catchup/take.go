package catchup

import (
	"context"
	"errors"
	"slices"
	"time"

	"caravan/internal/cluster/disk"
	"caravan/internal/plan"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Kind is that of the entry in a cluster's history. No request has it.
const Kind = "catch-up"

// take replaces a cluster's records with a note's, unless something is in the way.
func (c *comparison) take(ctx context.Context, newest *note) (taken bool, err error) {
	ref := newest.Cluster.Ref()
	err = c.store.Write(ctx, ref.LifecycleID(), func(q store.Queries) error {
		old, err := q.Cluster(ctx, ref)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		open, err := q.OpenChanges(ctx, newest.Cluster.UID)
		switch {
		case err != nil:
			return err
		case old.UID != "" && old.UID != newest.Cluster.UID:
			c.problem("an earlier cluster has this name on record; delete that one, and catch up once more")
		case len(open) > 0:
			c.problem("a change is under way; catch up once more when it has ended")
		case c.excepted:
			c.problem("its nodes have got to revision %d since; run `caravan catch-up` to keep that", newest.Revision.Number)
		default:
			taken = true
		}
		if !taken || c.dryRun {
			return nil
		}
		return c.replaceRecords(ctx, q, old, newest)
	})
	if taken && err == nil {
		err = c.checkImages(ctx, newest.Revision)
	}
	return taken, err
}

func (c *comparison) replaceRecords(ctx context.Context, q store.Queries, old store.Cluster, newest *note) error {
	record, uid := newest.Cluster, newest.Cluster.UID
	record.Status = newest.Revision.Status()
	record.StatusDescription = ""
	record.Stuck = ""
	// Changes that failed since the note have used numbers too, at most one a second, and agents remember those.
	record.LastChange = 1 + max(old.LastChange, record.LastChange+int(time.Since(newest.Written).Abs().Seconds())+1)
	now := time.Now().UTC()
	change := store.Change{EndPublished: true, Change: wire.Change{
		ID: record.Ref().ChangeID(uid, record.LastChange), Project: record.Project, Cluster: record.Name, ClusterUID: uid,
		Number: record.LastChange, Kind: Kind, Summary: "catch the records up from the nodes", Actor: c.actor,
		State: wire.StateSucceeded, FromRevision: old.Revision, ToRevision: record.Revision, CreatedAt: now, FinishedAt: now,
	}}
	change.Request.Key = change.ID

	for _, write := range []func() error{
		func() error { return q.SaveCluster(ctx, record) },
		func() error { return q.SaveRevision(ctx, uid, newest.Revision) },
		func() error { return q.SaveChange(ctx, change) },
		func() error { return q.DeletePlans(ctx, uid, "") },
		func() error { return q.SetImageUses(ctx, uid, newest.Revision.ImageUses()...) },
		func() error { return addSecrets(ctx, q, newest) },
		func() error { return replaceNodes(ctx, q, newest) },
		func() error { return replaceVolumes(ctx, q, newest) },
	} {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

func addSecrets(ctx context.Context, q store.Queries, newest *note) error {
	known, err := q.Secrets(ctx, newest.Cluster.UID)
	if err != nil {
		return err
	}
	for name, value := range newest.Secrets {
		if _, isKnown := known[name]; isKnown {
			continue
		}
		if _, err := q.KeepSecret(ctx, newest.Cluster.UID, name, value); err != nil {
			return err
		}
	}
	return nil
}

// replaceNodes fences the hosts of the nodes that have gone since. One that is already clean is then soon free.
func replaceNodes(ctx context.Context, q store.Queries, newest *note) error {
	gone, err := q.Nodes(ctx, newest.Cluster.UID)
	if err != nil {
		return err
	}
	for _, node := range newest.Nodes {
		delete(gone, node.Name)
		if err := q.SaveNode(ctx, node); err != nil {
			return err
		}
	}
	for _, node := range gone {
		if err := errors.Join(q.DeleteNode(ctx, node.ID), q.FenceHost(ctx, node.ID)); err != nil {
			return err
		}
	}
	return nil
}

// replaceVolumes does to the volumes of nodes that have gone what their release has done.
func replaceVolumes(ctx context.Context, q store.Queries, newest *note) error {
	earlier, err := q.Volumes(ctx, newest.Cluster.Project)
	if err != nil {
		return err
	}
	for _, volume := range earlier {
		stays := slices.ContainsFunc(newest.Volumes, func(other disk.Volume) bool { return other.ID == volume.ID })
		switch {
		case stays || !isOf(volume.Node, newest.Cluster.UID):
		case volume.Keep:
			volume.Node = ""
			err = q.SaveVolume(ctx, volume)
		default:
			err = q.DeleteVolume(ctx, volume.ID)
		}
		if err != nil {
			return err
		}
	}
	for _, volume := range newest.Volumes {
		if err := q.SaveVolume(ctx, volume); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) checkImages(ctx context.Context, revision plan.Revision) error {
	stored, err := c.store.Digests(ctx)
	for _, used := range revision.Images {
		if err == nil && used.Digest != "" && !stored[used.Digest] {
			c.problem("its image %s is newer than the backup; import the same file again before nodes are added", used.Name)
		}
	}
	return err
}
