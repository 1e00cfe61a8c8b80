package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

// Plan plans a change whose turn has come, and freezes the plan. A refusal is recorded and returned as a problem.List.
func (r *Runner) Plan(ctx context.Context, task wire.Task) (wire.Outline, error) {
	change, err := r.store.Change(ctx, task.Change)
	if errors.Is(err, store.ErrNotFound) {
		return wire.Outline{}, problem.New("there is no change "+problem.Quote(task.Change), "ask the cluster's lifecycle for changes")
	}
	if err != nil {
		return wire.Outline{}, fmt.Errorf("reading the change %s: %w", task.Change, err)
	}
	if change.PlanOf == "" {
		err := r.freeze(ctx, change)
		if errors.Is(err, errHeld) {
			return wire.Outline{Held: true}, nil
		}
		if err != nil {
			return wire.Outline{}, errors.Join(err, r.recordRefusal(ctx, change, err))
		}
	}
	j, err := r.load(ctx, change.ID)
	if err != nil {
		return wire.Outline{}, err
	}
	return j.outline(ctx)
}

func (r *Runner) recordRefusal(ctx context.Context, change store.Change, err error) error {
	problems, refused := problem.From(err)
	if !refused {
		return nil
	}
	return r.changes.Update(ctx, change, func(u *changes.Update) error {
		u.Change.Problems = problems
		return nil
	})
}

func (r *Runner) freeze(ctx context.Context, change store.Change) error {
	if err := r.awaitOthers(ctx, change); err != nil {
		return err
	}
	record, err := r.store.ClusterByUID(ctx, change.ClusterUID)
	if errors.Is(err, store.ErrNotFound) {
		return problem.New("cluster "+change.Cluster+" has been deleted", "create it again")
	}
	if err != nil {
		return fmt.Errorf("reading cluster %s: %w", change.Cluster, err)
	}
	if err := r.checkTurn(ctx, change); err != nil {
		return err
	}
	if err := r.checkPolicy(ctx, record, change); err != nil {
		return err
	}
	woken, err := r.wake(ctx, change)
	if err != nil {
		return err
	}
	proposal, err := r.proposeApproved(ctx, &record, change, woken)
	if err != nil {
		return err
	}
	summary := plantext.Summarize(proposal.Preview(record))
	return r.changes.Update(ctx, change, func(u *changes.Update) error {
		if anotherAttemptWon := u.Change.PlanOf != ""; anotherAttemptWon {
			return nil
		}
		if err := u.SavePlanSummary(ctx, change.ID, summary); err != nil {
			return err
		}
		return r.begin(ctx, u, record, proposal)
	})
}

// checkTurn refuses to begin beside another change, as a workflow would that was started or reset by hand.
func (r *Runner) checkTurn(ctx context.Context, change store.Change) error {
	open, err := r.store.OpenChanges(ctx, change.ClusterUID)
	for _, other := range open {
		if other.ID != change.ID && other.State == wire.StateRunning {
			return problem.New(fmt.Sprintf("change %d is still running", other.Number), "ask again when it has ended")
		}
	}
	return err
}

// wake starts the agents that are down, for a restart, and lists those that it has started.
func (r *Runner) wake(ctx context.Context, change store.Change) ([]string, error) {
	if !wire.KindOf(change.Kind).Restarts {
		return nil, nil
	}
	nodes, err := r.fleets.Open(ctx, change.ClusterUID)
	if err != nil {
		return nil, err
	}
	return nodes.Wake(ctx, change.Request.Nodes), nil
}

// begin puts a change on record as running, with its plan and all that the plan has a claim on.
func (r *Runner) begin(ctx context.Context, u *changes.Update, planned store.Cluster, proposal *draft.Proposal) error {
	p := proposal.Plan
	kind := wire.KindOf(u.Change.Kind)
	u.Change.State = wire.StateRunning
	u.Change.ApprovedInputs = nil
	u.Change.FromRevision, u.Change.ToRevision = planned.Revision, planned.Revision
	u.Warn(p.Warnings...)
	for _, loss := range proposal.Losses() {
		u.Warn("data loss was allowed: " + loss.String())
	}
	if kind.Resumes() {
		return takeUp(ctx, u, planned.Stuck, proposal.Retry)
	}

	u.Change.PlanOf = u.Change.ID
	u.Change.Fields = p.Fields()
	u.Cluster.Ordinals = planned.Ordinals
	u.Cluster.Provider = cmp.Or(p.To.Cluster.Provider, planned.Provider)
	if !kind.Deletes() {
		if err := r.claim(ctx, u, p); err != nil {
			return err
		}
	}
	if p.Creates() && !kind.IsFinal() {
		// A create that has failed may have left a CA, which need not be the one that is asked for now.
		if err := u.DeleteSpentSecrets(ctx, &p.From); err != nil {
			return err
		}
	}
	if p.Seed != nil && p.Seed.Backup.ID != "" {
		if err := r.backups.HandOverSecrets(ctx, u.Queries, p.Seed.Backup.ID, planned); err != nil {
			return fmt.Errorf("taking over the backup's secrets: %w", err)
		}
	}
	if err := copySecrets(ctx, u, proposal); err != nil {
		return fmt.Errorf("copying the user's secrets: %w", err)
	}
	if err := u.SavePlan(ctx, u.Change, p); err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	summary := fmt.Sprintf("planned: %s to add, %d to remove", wire.Plural(len(p.Add), "node"), len(p.Remove)+len(p.Stale))
	return u.Log(ctx, wire.PhaseValidate, summary)
}

// takeUp makes a change the retry of a stuck one, whose sequel becomes the one that the retry has shown.
func takeUp(ctx context.Context, u *changes.Update, stuckID string, retry *plan.Retry) error {
	u.Change.PlanOf = stuckID
	u.Warn(retry.Warnings()...)
	stuck, err := u.PlanOwner(ctx)
	if err != nil {
		return err
	}
	stored, err := u.Plan(ctx, stuckID)
	if err != nil {
		return err
	}
	stored.Then = retry.Plan.Then
	if err := u.SavePlan(ctx, stuck, stored); err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	return u.Log(ctx, wire.PhaseValidate, "take up "+stuckID)
}

// claim keeps a plan's hosts from other changes, and its images from being deleted.
func (r *Runner) claim(ctx context.Context, u *changes.Update, p *plan.Plan) error {
	if _, isPool := r.providers[p.To.Cluster.Provider].(provider.Pool); isPool {
		if err := reserveHosts(ctx, u, p); err != nil {
			return err
		}
	}
	if err := u.SetImageUses(ctx, u.Cluster.UID, slices.Concat(p.From.ImageUses(), p.To.ImageUses())...); err != nil {
		return fmt.Errorf("recording which images are in use: %w", err)
	}
	return u.SaveDraft(ctx, p.To, nil)
}

// reserveHosts fails if another change was quicker, and the next attempt then plans afresh.
// It takes the hosts in the order of their names, so that two transactions cannot wait for each other.
func reserveHosts(ctx context.Context, u *changes.Update, p *plan.Plan) error {
	nodeOn := map[string]string{}
	for _, name := range p.Add {
		node, _ := p.To.Cluster.Node(name)
		nodeOn[node.Host] = node.ID
	}
	for _, name := range slices.Sorted(maps.Keys(nodeOn)) {
		if err := u.ReserveHost(ctx, u.Change.Project, name, nodeOn[name]); err != nil {
			return fmt.Errorf("reserving %s: %w", name, err)
		}
	}
	return nil
}

func (j *job) outline(ctx context.Context) (wire.Outline, error) {
	outline := j.plan.Outline()
	outline.KeepFailed = j.change.Request.KeepFailed
	if !j.kind().Resumes() {
		return outline, nil
	}
	stuck, err := j.runner.store.Change(ctx, j.change.PlanOf)
	if err != nil {
		return outline, fmt.Errorf("reading the change %s: %w", j.change.PlanOf, err)
	}
	outline.Resume = &wire.Resume{Reached: stuck.Reached, Forward: j.plan.PastReturn(stuck.Reached)}
	return outline, nil
}

// BindAddresses builds the plan again, now that the new nodes have their real addresses.
// The survey and all choices stay as they were.
func (r *Runner) BindAddresses(ctx context.Context, task wire.Task) (wire.Outline, error) {
	j, err := r.load(ctx, task.Change)
	if err != nil {
		return wire.Outline{}, err
	}
	software, err := r.plugins.Get(ctx, j.plan.To.Cluster.PluginName)
	if err != nil {
		return wire.Outline{}, err
	}
	for node := range j.plan.To.Cluster.Nodes() {
		if slices.Contains(j.plan.Add, node.Name) {
			acquired := j.fleet.Nodes[node.Name]
			node.IP, node.Root = acquired.Address, acquired.Root
			node.PublicIP = acquired.PublicAddress
		}
	}
	if err := j.plan.Build(ctx, software); err != nil {
		return wire.Outline{}, err
	}
	err = j.update(ctx, func(u *changes.Update) error {
		u.Warn(j.plan.Warnings...)
		if err := u.SavePlan(ctx, j.change, j.plan); err != nil {
			return err
		}
		return u.SaveDraft(ctx, j.plan.To, j.fleet.Nodes)
	})
	if err != nil {
		return wire.Outline{}, fmt.Errorf("saving the plan: %w", err)
	}
	return j.outline(ctx)
}
