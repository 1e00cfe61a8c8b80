package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// maxNodesTried bounds the nodes that one backup tries before the leader.
const maxNodesTried = 3

// Take takes a backup that is on record. After a crash it starts over. A problem.List says why trying again is no use.
func (b *Backups) Take(ctx context.Context, id string) error {
	backup, err := b.store.Backup(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return errDeleted()
	}
	if err != nil || backup.HasData() {
		return err
	}
	from, err := b.awaitSource(ctx, backup.ClusterUID)
	if err != nil {
		return err
	}
	live, nodes, err := b.healthyNodes(ctx, from, backup.File != "")
	if err != nil {
		return err
	}
	var failures []string
	for _, node := range nodes {
		// What ails the followers may spare the leader.
		if len(failures) >= maxNodesTried && node != live.Leader {
			continue
		}
		step, err := from.revision.BackupStep(ctx, from.software, live, node)
		if err != nil {
			return err
		}
		if step == nil {
			continue
		}
		err = b.takeFrom(ctx, backup, from, node, *step)
		failure, isOnNode := errors.AsType[*wire.Failure](err)
		if !isOnNode || ctx.Err() != nil {
			return err
		}
		failures = append(failures, strings.TrimSpace(failure.Error()+"\n"+failure.Output))
	}
	if len(failures) > 0 {
		return problem.New(strings.Join(failures, "\n"), "")
	}
	return problem.New("no node that has the data is healthy", "bring one back; "+plan.RecoveryAdvice(backup.Cluster))
}

func (b *Backups) takeFrom(ctx context.Context, backup store.Backup, from source, node string, step protocol.Step) error {
	nodes, err := b.fleets.Open(ctx, from.record.UID, &from.revision.Cluster)
	if err != nil {
		return err
	}
	secrets, err := b.store.Secrets(ctx, from.record.UID)
	if err != nil {
		return fmt.Errorf("reading the cluster's secrets: %w", err)
	}
	backup.Node = node
	backup.Revision = from.revision.Number
	backup.PluginVersion = from.revision.Cluster.PluginVersion
	backup.Extension = from.operation.Extension
	backup.Warnings = from.warnings
	backup.CreatedAt = time.Now().UTC()
	pins := from.revision.SecretPins()
	contents := Contents{
		Spec:      &from.revision.Spec,
		Templates: from.revision.Templates,
		Previous:  from.software.PreviousOf(&from.revision.Cluster),
		Secrets:   secret.ForBackup(secrets, from.revision.Generations, pins),
		Pins:      pins,
		Links:     from.revision.Links,
	}
	if err := b.openArchive(ctx, from, &backup, &contents); err != nil {
		return err
	}
	_, err = b.write(ctx, backup, contents, func(ctx context.Context, data *digester) error {
		streamErr := nodes.Stream(ctx, node, step.Summary, step.Run.Command, data)
		if err := cmp.Or(b.checkSameData(ctx, from), streamErr); err != nil {
			return err
		}
		if data.count.Load() == 0 {
			return &wire.Failure{Node: node, Step: step.Summary, Cause: "it gave no data"}
		}
		return nil
	})
	return err
}
