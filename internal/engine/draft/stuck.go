package draft

import (
	"context"
	"maps"
	"slices"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// stuckChange returns the change that a cluster waits for a way out of, with its plan.
func (d *Drafter) stuckChange(ctx context.Context, record store.Cluster) (store.Change, *plan.Plan, error) {
	if record.Stuck == "" {
		return store.Change{}, nil, problem.New("no change of cluster "+record.Name+" is stuck",
			"to make a change that was rolled back, ask for it again")
	}
	stuck, err := d.store.Change(ctx, record.Stuck)
	if err != nil {
		return stuck, nil, err
	}
	p, err := d.store.Plan(ctx, stuck.ID)
	return stuck, p, err
}

// draftRetry works out what is left of the stuck change's own plan.
func (d *Drafter) draftRetry(ctx context.Context, record store.Cluster) (*Proposal, error) {
	stuck, p, err := d.stuckChange(ctx, record)
	if err != nil {
		return nil, err
	}
	f, err := d.fleets.Open(ctx, record.UID)
	if err != nil {
		return nil, err
	}
	// After a restore, the change may have made nodes that are not on record.
	listed, err := d.listNodes(ctx, record)
	if err != nil {
		return nil, err
	}
	admitted := p.Admitted(max(stuck.Furthest, stuck.Reached))
	retry := &plan.Retry{
		Plan: p, Reached: stuck.Reached,
		Exists: func(node string) bool { return f.Has(node) || slices.Contains(listed, node) },
		InUse:  func(node string) bool { return stuck.Restored || slices.Contains(admitted, node) },
	}
	if err := d.checkQuorumStays(ctx, record.UID, retry); err != nil {
		return nil, err
	}
	retry.Silent = f.SilentOf(ctx, retry.Needs())
	retry.Losses = d.LastCopies(ctx, record.UID, p, stuck, retry.Releases())
	// What the nodes reported when the plan was made is too old to compare the records with.
	p.Live = plan.Survey{}
	proposal := &Proposal{Plan: p, Retry: retry}
	if !retry.Forward() || p.Then == nil {
		return proposal, nil
	}
	proposal.sequel, err = d.draftSequelAgain(ctx, record, *p)
	if err != nil {
		// A sequel that would be refused must not bar the way out.
		retry.Dropped = err.Error()
		p.Then = nil
	}
	return proposal, ctx.Err()
}

func (d *Drafter) checkQuorumStays(ctx context.Context, uid string, retry *plan.Retry) error {
	if !retry.TakesMembersOut() {
		return nil
	}
	p := retry.Plan
	staying, err := d.fleets.SettledSurvey(ctx, uid, &p.To, p.To.Cluster.NodeNames())
	if err != nil {
		return err
	}
	leaving, err := d.fleets.Survey(ctx, uid, &p.From, p.Remove)
	if err != nil {
		return err
	}
	return retry.CheckQuorumStays(staying, leaving)
}

// draftSequelAgain plans what a stuck change goes on to, for the cluster as it is now.
func (d *Drafter) draftSequelAgain(ctx context.Context, record store.Cluster, first plan.Plan) (_ *Proposal, err error) {
	first.Live, err = d.fleets.SettledSurvey(ctx, record.UID, &first.From, first.From.Cluster.NodeNames())
	if err != nil {
		return nil, err
	}
	return d.draftSequel(ctx, record, &first)
}

// draftAbandon accepts things as they are. It keeps every node that may be a member, unless the software says that it is none.
func (d *Drafter) draftAbandon(ctx context.Context, record store.Cluster) (*Proposal, error) {
	stuck, p, err := d.stuckChange(ctx, record)
	if err != nil {
		return nil, err
	}
	if p.Creates() {
		return nil, problem.New("cluster "+record.Name+" has no revision to return to", "delete it, or apply its file again")
	}
	nodes, err := d.store.Nodes(ctx, record.UID)
	if err != nil {
		return nil, err
	}
	// A node that has been released is gone, even if its machine is left.
	maps.DeleteFunc(nodes, func(_ string, node store.Node) bool { return node.Released })
	settled := &plan.Plan{From: p.From, To: p.Settle(stuck.Reached, stuck.Furthest, store.ExistsIn(nodes)), Settles: true}
	// An abandon is the last way out, so a plugin that fails must not bar it.
	survey, _ := d.fleets.Survey(ctx, record.UID, &settled.To, settled.To.Cluster.NodeNames())
	settled.To.Drop(slices.DeleteFunc(slices.Clone(settled.To.Halfway), func(node string) bool {
		return !settled.To.Layout.Nodes[node].Voter || !survey.Excludes(node)
	}))
	for _, node := range settled.To.Halfway {
		settled.Warnings = append(settled.Warnings, node+" stays, as it may be a member")
	}
	if settled.Stale, err = d.nodesOutside(ctx, record, &settled.To.Cluster); err != nil {
		return nil, err
	}
	settled.Losses = d.LastCopies(ctx, record.UID, p, stuck, settled.Stale)
	return &Proposal{Plan: settled}, ctx.Err()
}

// LastCopies looks at the cluster as it is now, for those of a change's nodes that may have become the last with the data.
func (d *Drafter) LastCopies(ctx context.Context, uid string, p *plan.Plan, change store.Change, releasing []string) []wire.Loss {
	admitted := p.Admitted(max(change.Furthest, change.Reached))
	holders := slices.DeleteFunc(slices.Clone(releasing), func(node string) bool {
		return !slices.Contains(admitted, node) && !slices.Contains(p.Remove, node)
	})
	if p.Creates() || p.Seed != nil || len(holders) == 0 {
		return nil
	}
	software, err := d.plugins.Get(ctx, p.From.Cluster.PluginName)
	if err != nil {
		// The plugin's word is gone with it, and only the votes tell where the data is.
		software = plugin.Guarded{}
	}
	all := p.BothSides()
	removal := plan.Removal{Plugin: software, From: &all, Nodes: releasing, Newcomers: p.Add, Followers: p.HasFollowers()}
	if len(removal.Sharing(holders)) == 0 {
		return nil
	}
	// A plugin that fails leaves the nodes' own reports, which are enough.
	removal.Live, _ = d.fleets.Survey(ctx, uid, &all, all.Cluster.NodeNames())
	if len(removal.Live.Nodes) == 0 {
		return []wire.Loss{{Cause: "the nodes could not be asked who has the data", Fix: "try again"}}
	}
	return removal.SharedLosses(holders)
}
