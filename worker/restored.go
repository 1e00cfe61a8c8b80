package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"caravan/internal/control/home"
	"caravan/internal/store"
	"caravan/internal/sys/durable"
	"caravan/internal/wire"
)

// placeRestored copies what a restore put in the home to where the settings look for it, unless something is there.
func (in installation) placeRestored() (err error) {
	if !in.home.Has(home.RestoredFile) {
		return nil
	}
	for entry, path := range map[string]string{home.SecretKey: string(in.secretKeyFile()), home.TokenFile: in.tokenFile()} {
		data, readErr := os.ReadFile(in.home.Path(entry))
		if _, statErr := os.Stat(path); readErr == nil && errors.Is(statErr, fs.ErrNotExist) {
			err = errors.Join(err, durable.WriteFile(path, data, 0o600))
		}
	}
	if _, statErr := os.Stat(in.pluginsDir()); errors.Is(statErr, fs.ErrNotExist) {
		err = errors.Join(err, os.CopyFS(in.pluginsDir(), os.DirFS(in.home.Path(home.PluginsDir))))
	}
	return err
}

// takeOverRestored runs before any change does. The nodes have moved on since the backup, so nothing may act on what it says.
func (c *controlPlane) takeOverRestored(ctx context.Context, temporal client.Client) error {
	backup, err := durable.ReadJSON[wire.Backup](c.home.Path(home.RestoredFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading what was restored: %w", err)
	}
	if _, err := c.takeHomeFiles(ctx); err != nil {
		return err
	}
	if err := c.endOpenChanges(ctx, temporal); err != nil {
		return fmt.Errorf("ending the changes that the backup had open: %w", err)
	}
	if err := c.engine.Jobs.EndUnplaced(ctx); err != nil {
		return fmt.Errorf("ending the jobs that the backup had pending: %w", err)
	}
	if err := c.markClustersRestored(ctx, time.Since(backup.CreatedAt)); err != nil {
		return fmt.Errorf("marking the clusters as restored: %w", err)
	}
	return errors.Join(durable.Remove(c.home.Path(home.RestoredFile)), durable.Sync(string(c.home)))
}

// pauseRestoredReactors runs before any reactor does.
func (c *controlPlane) pauseRestoredReactors(ctx context.Context) error {
	if !c.home.Has(home.RestoredFile) {
		return nil
	}
	projects, err := c.store.ReactorProjects(ctx)
	if err == nil {
		_, err = c.setPaused(ctx, projects, true)
	}
	return err
}

// setPaused is for reactors that are not running. It returns the projects for which it made a difference.
func (c *controlPlane) setPaused(ctx context.Context, projects []string, paused bool) (changed []string, _ error) {
	for _, project := range projects {
		reactor, err := c.store.Reactor(ctx, project)
		if err != nil {
			return changed, err
		}
		if reactor.Paused == paused {
			continue
		}
		reactor.Paused = paused
		changed = append(changed, project)
		if err := c.store.SaveReactor(ctx, project, reactor); err != nil {
			return changed, err
		}
	}
	return changed, nil
}

// endOpenChanges leaves it to the user to retry them. One that went on might fail, and roll back nodes that have long been in use.
func (c *controlPlane) endOpenChanges(ctx context.Context, temporal client.Client) error {
	const reason = "the control plane was restored from a backup made during this change"
	changes, err := c.store.AllOpenChanges(ctx)
	if err != nil {
		return err
	}
	for _, change := range changes {
		for _, id := range []string{change.ID, change.Ref().LifecycleID()} {
			err := temporal.TerminateWorkflow(ctx, id, "", reason)
			if _, over := errors.AsType[*serviceerror.NotFound](err); err != nil && !over {
				return err
			}
		}
		ending := wire.Ending{Change: change.ID, How: wire.EndLost, Reason: reason, Restored: true}
		if _, err := c.engine.Changes.Finish(ctx, ending); err != nil {
			return err
		}
	}
	return nil
}

// markClustersRestored leaves their records unconfirmed until a catch-up hears from a node.
// It also passes over the numbers of changes that may have been used since the backup, at most one a second for any length of time.
// An agent would take a change with such a number for one that it has done, and answer from its journal.
func (c *controlPlane) markClustersRestored(ctx context.Context, age time.Duration) error {
	return c.store.Write(ctx, "restore", func(q store.Queries) error {
		clusters, err := q.Clusters(ctx, "")
		for _, record := range clusters {
			record.UnconfirmedRevision = record.Revision
			record.LastChange += 1 + int(age.Abs().Seconds())
			err = errors.Join(err, q.SaveCluster(ctx, record))
		}
		return err
	})
}
