package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"caravan/internal/document"
	"caravan/internal/engine/audit"
	"caravan/internal/engine/draft"
	"caravan/internal/problem"
	"caravan/internal/template"
	"caravan/internal/wire"
)

const maxClustersPerApply = 200

type plannedCluster struct {
	cluster string
	request wire.Request
	// preview is nil for a request that has to wait behind another change.
	preview  *wire.Preview
	warnings []string
	// locate gives problems their places in the cluster's file.
	locate func(problem.List) problem.List
	// needs lists the clusters that go first: those that it or its scripts use, or for a deletion those that use it.
	// offer is what it will have for others.
	needs []string
	offer wire.Offer
	// change is set once it has been submitted.
	change *wire.Change
}

func (p *plannedCluster) name() string { return p.cluster }

func (p *plannedCluster) mayChange() bool { return p.preview == nil || p.preview.Changed }

func (a *application) planClusters(ctx context.Context) error {
	if len(a.clusterFiles) > maxClustersPerApply {
		return problem.New(fmt.Sprintf("the files hold more than %d clusters", maxClustersPerApply), "apply them in parts")
	}
	if a.request.IfRevision != nil && len(a.clusterFiles) > 1 {
		a.problems.Add("if_revision", "it is about one cluster, and the files hold several", "apply them one at a time")
	}
	if len(a.request.AdoptFrom) > 0 && len(a.clusterFiles) != 1 {
		a.problems.Add("", "an adoption is of one cluster, and the files hold "+strconv.Itoa(len(a.clusterFiles)), "give that one's file")
		return nil
	}
	for _, doc := range a.clusterFiles {
		if err := a.readCluster(ctx, doc); err != nil {
			return err
		}
	}
	if err := a.orderClusters(ctx); err != nil {
		return err
	}
	for _, planned := range a.clusters {
		planned.request.Outlook.StandIns = a.standInsFor(planned)
		var refusals problem.List
		if err := refusals.Absorb(a.preview(ctx, planned)); err != nil {
			return err
		}
		a.problems = append(a.problems, planned.locate(refusals)...)
	}
	return nil
}

func (a *application) readCluster(ctx context.Context, doc *document.Document) error {
	file, warnings, problems := template.ReadCluster(doc)
	a.problems = append(a.problems, problems...)
	audit.Note(ctx, "", file.Name)
	kept, err := a.keptTemplates(ctx, file.Name)
	if err != nil {
		return err
	}
	expansion, problems := file.Expand(kept, a.catalogue.Finder(a.who.Project))
	isRepeated := slices.ContainsFunc(a.clusters, func(other *plannedCluster) bool { return other.name() == file.Name })
	if isRepeated {
		problems.Add("name", "another document is also about cluster "+problem.Quote(file.Name), "keep one of them")
	}
	a.problems = append(a.problems, doc.Reject(problems)...)
	if expanded := expansion.Cluster.Name == file.Name; !expanded || isRepeated {
		a.unreadClusters = append(a.unreadClusters, file.Name)
		return nil
	}

	planned := &plannedCluster{cluster: file.Name, warnings: warnings, request: wire.Request{
		Kind:          wire.KindApply,
		Key:           a.request.Key,
		Cluster:       &expansion.Cluster,
		Templates:     expansion.Copies,
		ConfigMaps:    a.configMaps,
		IfRevision:    a.request.IfRevision,
		KeepFailed:    a.request.KeepFailed,
		Strict:        a.request.Strict,
		AllowDataLoss: a.request.AllowDataLoss,
		IgnoreChecks:  a.request.IgnoreChecks,
		Override:      a.request.Override,
		Set:           a.request.Set,
	}}
	if len(a.request.AdoptFrom) > 0 {
		planned.request.Kind = wire.KindAdopt
		planned.request.From = a.request.AdoptFrom
	}
	if err := a.changes.authorize(ctx, a.who, file.Name, planned.request, a.request.DryRun); err != nil {
		return err
	}
	planned.locate = func(problems problem.List) problem.List { return doc.Locate(expansion.Relocate(problems)) }
	a.clusters = append(a.clusters, planned)
	return nil
}

func (a *application) keptTemplates(ctx context.Context, name string) (template.Copies, error) {
	if a.request.RefreshTemplates {
		return nil, nil
	}
	return a.views.TemplateCopies(ctx, a.who.cluster(name))
}

// preview plans a cluster. For a real apply it binds the change to the plan that the caller has named,
// and refuses what that change would.
func (a *application) preview(ctx context.Context, planned *plannedCluster) error {
	preview, offer, err := a.drafts.Foresee(ctx, a.who.cluster(planned.name()), planned.request)
	planned.preview, planned.offer = preview, offer
	if preview != nil {
		warnOfLag(preview, planned.request.Templates.Lagging(a.catalogue.Finder(a.who.Project)))
	}
	if errors.Is(err, wire.ErrBusy) && len(a.problems) > 0 {
		// What it waits for may be a cluster that has been refused.
		return nil
	}
	if a.request.DryRun {
		return err
	}
	namesPlans := len(a.request.IfPlans) > 0 || a.saved != nil
	switch {
	case errors.Is(err, wire.ErrBusy) && namesPlans:
		return problem.New("another change of this cluster is under way, so its plan cannot be the one that was shown", "preview it again")
	case errors.Is(err, wire.ErrBusy):
		return nil
	case err != nil:
		return err
	}

	wasShown := slices.Contains(a.request.IfPlans, preview.Digest) || slices.Contains(a.request.ConfirmedPlans, preview.Digest)
	// A saved plan is compared as a whole, once all of it has been made again.
	if wasShown || a.saved != nil {
		planned.request.IfPlan = preview.Digest
		planned.request.PlanInputs = preview.Inputs
	} else if namesPlans && preview.Changed {
		return draft.StalePlan{}
	}
	return draft.Permit(preview, planned.request)
}

func (a *application) needsConfirmation(planned *plannedCluster) bool {
	if planned.preview == nil || slices.Contains(a.request.ConfirmedPlans, planned.preview.Digest) {
		return false
	}
	if a.request.ConfirmUpgrades && planned.preview.Upgrade() != "" {
		return true
	}
	agreed := a.request.Confirmed[planned.name()]
	return slices.ContainsFunc(planned.preview.Removed(true), func(node string) bool { return !slices.Contains(agreed, node) })
}

func (a *application) finishClusters(ctx context.Context, forReal bool) ([]wire.Applied, error) {
	var items []wire.Applied
	for _, planned := range a.clusters {
		item := wire.Applied{Result: template.Result{Kind: template.KindClusterFile, Name: planned.name(), Warnings: planned.warnings}}
		item.Preview = planned.preview
		item.Provider = planned.request.Cluster.Provider
		if forReal {
			planned.request.Remove = planned.preview.Removed(false)
			planned.request.RemoveNoOthers = !a.request.AllowRemoval
			planned.request.After = awaitedBy(planned, items)
			planned.request.Outlook = wire.Outlook{}
			if err := a.submit(ctx, planned); err != nil {
				return nil, err
			}
			item.Change = planned.change
		}
		items = append(items, item)
	}
	return items, nil
}
