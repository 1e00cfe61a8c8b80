package service

import (
	"context"
	"fmt"
	"slices"

	"caravan/internal/engine/links"
	"caravan/internal/problem"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// planDeletions previews the deletion of the clusters that are pruned, each after those that use it.
func (a *application) planDeletions(ctx context.Context) error {
	pruned := a.pruned(template.KindClusterFile)
	if len(pruned) > maxClustersPerApply {
		return problem.New(fmt.Sprintf("more than %d clusters would be pruned", maxClustersPerApply), "take their files out in parts")
	}
	var doomed []*plannedCluster
	for _, member := range pruned {
		planned, err := a.readDeletion(ctx, member.Name)
		if err != nil {
			return err
		}
		doomed = append(doomed, planned)
	}
	a.doomed = inOrderOfNeeds(doomed)
	if len(a.problems) > 0 {
		return nil
	}
	for i, planned := range a.doomed {
		// These changes have no ids yet.
		for _, earlier := range slices.Concat(a.clusters, a.doomed[:i]) {
			if earlier.mayChange() {
				planned.request.After = append(planned.request.After, wire.Awaited{Cluster: earlier.name()})
			}
		}
		var refusals problem.List
		if err := refusals.Absorb(a.preview(ctx, planned)); err != nil {
			return err
		}
		a.problems.AddAt("prune", refusals.Err())
	}
	return nil
}

func (a *application) readDeletion(ctx context.Context, name string) (*plannedCluster, error) {
	planned := &plannedCluster{cluster: name, request: wire.Request{
		Kind: wire.KindDelete, Key: a.request.Key, AllowDataLoss: a.request.AllowDataLoss, Override: a.request.Override, Set: a.request.Set,
	}}
	if err := a.changes.authorize(ctx, a.who, name, planned.request, a.request.DryRun); err != nil {
		return nil, err
	}
	record, revision, err := a.store.FindWithRevision(ctx, a.who.cluster(name))
	if err != nil {
		return nil, err
	}
	if revision.Cluster.IsProtected {
		a.problems.Add("prune", "cluster "+name+" is protected", keepOrUnprotect)
	}
	for _, staying := range a.clusters {
		if slices.Contains(staying.needs, name) {
			a.problems.Add("prune", "cluster "+name+" is used by "+staying.name(), "put its file back, or take the link out")
		}
	}
	planned.needs, err = links.Users(ctx, a.store.Queries, record.Ref())
	return planned, err
}

// finishDeletions has each wait for all changes before it, so that a cluster does not go when its successor has failed.
func (a *application) finishDeletions(ctx context.Context, forReal bool) ([]wire.Applied, error) {
	var items []wire.Applied
	for i, planned := range a.doomed {
		item := wire.Applied{Result: template.Result{Kind: template.KindClusterFile, Name: planned.name(), Action: template.Deleted}}
		item.Preview = planned.preview
		if forReal {
			planned.request.After = nil
			for _, earlier := range slices.Concat(a.clusters, a.doomed[:i]) {
				if earlier.change != nil {
					planned.request.After = append(planned.request.After, wire.Awaited{Cluster: earlier.name(), Change: earlier.change.ID})
				}
			}
			if err := a.submit(ctx, planned); err != nil {
				return nil, err
			}
			item.Change = planned.change
		}
		items = append(items, item)
	}
	return items, nil
}
