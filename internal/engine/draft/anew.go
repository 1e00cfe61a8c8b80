package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// seeding gives a plan the data that its cluster starts from.
type seeding func(context.Context, store.Cluster, *plan.Plan, plugin.Guarded, wire.Request) error

// draftAnew plans a restore or a recover. The nodes that answer stay, and the others get successors.
func (d *Drafter) draftAnew(ctx context.Context, record *store.Cluster, request wire.Request, seed seeding) (*Proposal, error) {
	from, err := d.startingPoint(ctx, *record, request)
	if err != nil {
		return nil, err
	}
	p := &plan.Plan{From: from}
	software, err := d.setTarget(ctx, record.Project, p, request)
	if err != nil {
		return nil, err
	}
	if p.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &p.From, from.Cluster.NodeNames()); err != nil {
		return nil, err
	}
	if err := seed(ctx, *record, p, software, request); err != nil {
		return nil, err
	}
	if err := refuseIfOff(p, request); err != nil {
		return nil, err
	}
	silent := p.Live.Unchecked()
	if err := d.noteStale(ctx, record, p); err != nil {
		return nil, err
	}
	ordinals := maps.Clone(record.Ordinals)
	p.Assign(record.UID, ordinals, slices.Concat(silent, request.Remove))
	if slices.Contains(p.Remove, p.Seed.Source) {
		return nil, problem.New("the counts leave no place for "+p.Seed.Source+", which has the data", "keep a node in its group")
	}
	if err := checkAgreed(p, request); err != nil {
		return nil, err
	}
	if len(silent) > 0 {
		p.Notices = append(p.Notices, "no answer comes from "+wire.Abridge(strings.Join(silent, ", "), 500)+
			"; whatever still runs there is no part of the new cluster, so keep clients away from it")
	}
	if err := d.placeAndBuild(ctx, *record, p, software); err != nil {
		return nil, err
	}
	record.Ordinals = ordinals
	return &Proposal{Plan: p}, nil
}

func (d *Drafter) seedFromBackup(
	ctx context.Context, record store.Cluster, p *plan.Plan, software plugin.Guarded, request wire.Request,
) error {
	if p.From.Cluster.IsProtected {
		return problem.New("the cluster is protected, and a restore replaces its data",
			"restore into a copy with `caravan cluster create NAME --from-backup`, or apply it with is_protected: false first")
	}
	if err := p.From.RefuseIfAdopted("a restore"); err != nil {
		return err
	}
	operation, err := software.Require(plugin.Restore)
	if err != nil {
		return err
	}
	backup, err := d.backups.Find(ctx, record.Ref(), request.Backup)
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(err.Error(), "")
	}
	if err != nil {
		return err
	}
	parameters, problems := operation.Bind(request.Parameters, p.From.Cluster.NodeNames())
	problems.AddAt("", checkFit(backup.ClusterBackup, software.Description, p.To.Cluster.PluginVersion))
	until, err := pointInTime(backup.ClusterBackup, request.PointInTime)
	problems.AddAt("until", err)
	problems.Merge(d.fleets.Lacks(ctx, &p.To, operation))
	if err := problems.Absorb(d.backups.Check(ctx, backup)); err != nil || len(problems) > 0 {
		return cmp.Or(err, problems.Err())
	}
	contents, err := d.backups.Contents(backup)
	if err != nil {
		return err
	}
	p.Seed = &plan.Seed{
		Operation: plugin.Restore, Parameters: parameters, Time: time.Now().UTC(),
		Backup: backup.ClusterBackup, Previous: contents.Previous, Until: until,
	}
	describeBackup(p, backup.ClusterBackup, record.UID)
	return nil
}

// describeBackup says how old the data is, and what else a user should know of it.
func describeBackup(p *plan.Plan, backup wire.ClusterBackup, clusterUID string) {
	age := wire.Age(time.Since(backup.CreatedAt))
	taken := fmt.Sprintf("the data is %s old: backup %s has the writes up to %s", age, backup.ID, backup.CreatedAt.Format(time.RFC3339))
	replacement := fmt.Sprintf("that of backup %s, which is %s old", backup.ID, age)
	if until := p.Seed.Until; until != "" {
		taken = "the data is that of backup " + backup.ID + ", with the archived log replayed up to " + until
		replacement = "what it had at " + until
		if until == wire.LatestBackup {
			replacement = "what its archive has"
		}
	} else if backup.HasArchive {
		taken += "; --until would replay later ones"
	}
	p.Notices = append(p.Notices, taken)
	if backup.Verified(wire.BackupFailed) {
		p.Notices = append(p.Notices, "the backup's last verification has failed: "+backup.Verification.Detail)
	}
	if p.Creates() && p.To.Cluster.Name == backup.Cluster {
		p.Notices = append(p.Notices, "any CA and passwords are those of the backup; if you have rotated them since, rotate them again")
	}
	if p.Creates() {
		return
	}
	p.Confirm = "replace all data of cluster " + p.To.Cluster.Name + " with " + replacement
	if backup.ClusterUID != clusterUID && backup.Origin != wire.BackupImported {
		p.Notices = append(p.Notices, "the backup is of another cluster, called "+backup.Cluster)
	}
}

// pointInTime checks that a backup's archive can lead to a time, and writes that in UTC.
func pointInTime(backup wire.ClusterBackup, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	moment, err := wire.ParsePointInTime(text)
	switch {
	case err != nil:
		return "", err
	case !backup.HasArchive:
		return "", problem.New("no archived log goes on from backup "+backup.ID, "restore it as it is, or name a later one")
	case moment.IsZero():
		return text, nil
	case moment.After(time.Now()):
		return "", problem.New("it is in the future", "check its zone, or write latest")
	case moment.Before(backup.FinishedAt):
		cause := "backup " + backup.ID + " was not finished until " + backup.FinishedAt.Format(time.RFC3339Nano)
		return "", problem.New(cause, "name an earlier one")
	}
	return moment.Truncate(time.Microsecond).Format(time.RFC3339Nano), nil
}

// checkFit lets data go to its own version, and to one that the plugin can upgrade that to.
func checkFit(backup wire.ClusterBackup, description plugin.Description, version string) error {
	if backup.PluginName != description.Name {
		cause := fmt.Sprintf("backup %s is of %s, and the cluster runs %s", backup.ID, backup.PluginName, description.Name)
		return problem.New(cause, "`caravan cluster backups` lists the others")
	}
	if _, upgrades := description.Upgrade(backup.PluginVersion, version); upgrades || backup.PluginVersion == version {
		return nil
	}
	cause := fmt.Sprintf("backup %s is of version %s, which a cluster of %s cannot start from", backup.ID, backup.PluginVersion, version)
	return problem.New(cause, "make one of its own version with `caravan cluster create NAME --from-backup "+backup.ID+"`")
}

func (d *Drafter) seedFromSurvivor(
	ctx context.Context, record store.Cluster, p *plan.Plan, software plugin.Guarded, request wire.Request,
) error {
	operation, err := software.Require(plugin.Recover)
	if err != nil {
		return err
	}
	insists := len(request.Nodes) > 0 && request.AllowDataLoss && !request.Unattended
	if err := plan.CheckRecoverable(&p.From, p.Live, request.Remove, insists); err != nil {
		return err
	}
	if err := d.fleets.Lacks(ctx, &p.To, operation).Err(); err != nil {
		return err
	}
	if err := d.leaveOldMembersBehind(ctx, record, p, software); err != nil {
		return err
	}
	survivors := plan.Survivors(&p.From, software.Description, p.Live, request.Remove)
	if len(survivors) == 0 {
		restore := "`caravan cluster restore " + record.Name + " --from latest`"
		fix := "bring back a node that has it (`caravan up` starts local ones), or run " + restore
		return problem.New("no node that answers has the data", fix)
	}
	var source, why string
	switch {
	case len(request.Nodes) == 0:
		source, why, err = d.mostAdvanced(ctx, record.UID, p.From, software, survivors)
	case len(request.Nodes) == 1 && slices.Contains(survivors, request.Nodes[0]):
		source, why = request.Nodes[0], "as asked"
	default:
		const cause = "the cluster is recovered from one node that answers and has its data"
		err = problem.New(cause, "name one of "+strings.Join(survivors, ", "))
	}
	if err != nil {
		return err
	}
	p.Seed = &plan.Seed{Operation: plugin.Recover, Time: time.Now().UTC(), Source: source}
	// What the members said of each other ends with the old cluster.
	p.Live.Facts = plugin.Facts{Leader: source}
	p.Confirm = "go on from the data of " + source + " alone, in which the last writes may be missing"
	p.Notices = append(p.Notices, "the data is that of "+source+", "+why+"; the last writes may be missing")
	return nil
}

func (d *Drafter) mostAdvanced(
	ctx context.Context, uid string, revision plan.Revision, software plugin.Guarded, survivors []string,
) (source, why string, _ error) {
	revision.RefreshProbes(ctx, software)
	positions, err := d.fleets.Positions(ctx, uid, revision, survivors)
	if err != nil {
		return "", "", err
	}
	return plan.MostAdvanced(survivors, positions)
}
