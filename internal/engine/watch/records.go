package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"caravan/internal/engine/health"
	"caravan/internal/engine/links"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// recordChecks has the checks that come from the store, and not from the nodes. They count at once, in `cluster show` too.
// They are made again every minute, so they may depend on the time. Whoever changes what they read can call Regrade.
func (w *Watcher) recordChecks(
	ctx context.Context, record store.Cluster, revision *plan.Revision, graded *wire.Health,
) ([]plugin.Check, error) {
	if err := w.addCertificates(ctx, record, revision, graded); err != nil {
		return nil, err
	}
	backups, err := w.backupsOf(ctx, record)
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's backups: %w", err)
	}
	graded.LastBackup = backups.LastGood
	linked, err := links.Checks(ctx, w.store.Queries, record.Project, revision)
	if err != nil {
		return nil, fmt.Errorf("reading the clusters that it uses: %w", err)
	}
	return slices.Concat(
		health.BackupChecks(backups, w.upSince(), w.now()),
		stuckChecks(record),
		linked,
		health.CertificateChecks(graded.Certificates, w.now()),
	), nil
}

// Complete adds the checks that come from the store to those of the nodes. It returns the worst colour among the added ones.
func (w *Watcher) Complete(ctx context.Context, record store.Cluster, revision *plan.Revision, graded *wire.Health) (string, error) {
	checks, err := w.recordChecks(ctx, record, revision, graded)
	if err != nil {
		return "", err
	}
	graded.Checks = append(graded.Checks, checks...)
	if worst := plugin.Worst(graded.Checks); worst != plugin.Green {
		graded.Status = worst
	}
	return plugin.Worst(checks), nil
}

func (w *Watcher) addCertificates(ctx context.Context, record store.Cluster, revision *plan.Revision, graded *wire.Health) error {
	secrets, err := w.store.Secrets(ctx, record.UID)
	if err != nil {
		return fmt.Errorf("reading the cluster's secrets: %w", err)
	}
	expiries, err := revision.Generations.Expiries(secrets, revision.Cluster.NodeNames())
	if err != nil {
		return err
	}
	for _, expiry := range expiries {
		certificate := wire.Certificate{Holder: expiry.Holder, Node: expiry.Name, Ends: expiry.Ends, Renews: expiry.Renews}
		graded.Certificates = append(graded.Certificates, certificate)
	}
	return nil
}

func (w *Watcher) upSince() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.steadySince
}

func (w *Watcher) backupsOf(ctx context.Context, record store.Cluster) (found health.Backups, _ error) {
	policies, err := w.store.BackupPolicies(ctx, record.UID)
	if err != nil {
		return found, err
	}
	for _, policy := range policies {
		found.Policy = &policy.BackupPolicy
		found.PolicySince = policy.Since
	}
	// Only ten failures are kept, so this reaches past them.
	const enough = 25
	newest, err := w.store.NewestBackups(ctx, record.Ref(), enough)
	for _, backup := range newest {
		switch {
		case backup.ClusterUID != record.UID:
		case backup.Verified(wire.BackupFailed):
			found.Failure = cmp.Or(found.Failure, backup.ID+" has failed its verification")
		case backup.State == wire.BackupSucceeded:
			found.LastGood = backup.CreatedAt
			return found, nil
		case backup.State == wire.BackupDamaged:
			found.Failure = cmp.Or(found.Failure, backup.ID+" is damaged")
		case backup.State == wire.BackupFailed && backup.Origin == wire.BackupScheduled:
			found.Failure = cmp.Or(found.Failure, backup.ID+" has failed: "+backup.Reason)
		}
	}
	return found, err
}

// stuckChecks has a check if a change has been neither finished nor undone.
func stuckChecks(record store.Cluster) []plugin.Check {
	check := plugin.Check{Name: "change", Status: plugin.Yellow}
	switch {
	case record.Stuck != "":
		check.Detail = "one is stuck; see `caravan change show " + record.Name + "`, then retry or abandon it"
	case record.Status == wire.StatusDegraded || record.Status == wire.StatusError:
		check.Detail = "the last one did not finish; see `caravan change show " + record.Name + "`"
	default:
		return nil
	}
	return []plugin.Check{check}
}
