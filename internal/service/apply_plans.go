package service

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/engine/audit"
	"caravan/internal/engine/draft"
	"caravan/internal/engine/savedplan"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// openPlan gives an apply of a saved plan the files and options that this was made from.
func (a *application) openPlan(ctx context.Context) error {
	if a.request.SavePlan && !a.request.DryRun {
		return problem.New("only a dry run saves its plan", "pass --dry-run")
	}
	if a.request.Plan == nil {
		return nil
	}
	contents, err := savedplan.Open(a.store, a.who.Project, a.request)
	if err != nil {
		return err
	}
	audit.Note(ctx, "a plan that "+contents.PlannedBy+" has saved")
	a.saved = &contents
	a.request = contents.Request
	return nil
}

// comparePlan adds a problem for each part of a saved plan that no longer holds.
func (a *application) comparePlan(ctx context.Context) error {
	if a.saved == nil {
		return nil
	}
	inputs, err := a.inputs(ctx)
	if err != nil {
		return err
	}
	a.problems = append(a.problems, a.saved.Inputs.Compare(inputs)...)
	replaced, err := a.replacedChanges(ctx)
	for _, change := range replaced {
		if !slices.Contains(a.saved.Replaces, change.ID) {
			cause := fmt.Sprintf("the plan would withdraw change %d, which %s has asked for since", change.Number, change.Actor)
			a.problems.Add("cluster "+change.Cluster, cause, "make a new plan")
		}
	}
	return err
}

func (a *application) savePlan(ctx context.Context, reply *wire.ApplyReply) error {
	if !a.request.SavePlan {
		return nil
	}
	inputs, err := a.inputs(ctx)
	if err != nil {
		return err
	}
	contents := savedplan.Contents{Request: a.request, Inputs: inputs, PlannedBy: a.who.Name}
	replaced, err := a.replacedChanges(ctx)
	if err != nil {
		return err
	}
	for _, change := range replaced {
		contents.Replaces = append(contents.Replaces, change.ID)
	}
	reply.Plan, err = savedplan.Save(a.store, a.who.Project, contents, reply.Items)
	return err
}

// inputs covers all that the apply's preview depends on, the templates that a cluster only lags behind too.
func (a *application) inputs(ctx context.Context) (savedplan.Inputs, error) {
	key, err := a.store.DigestKey(ctx)
	if err != nil {
		return nil, err
	}
	const others = "the project"
	inputs := savedplan.Inputs{others: {}}
	for label, earlier := range a.replaced {
		inputs[others][label] = draft.Digest(key, earlier)
	}
	if len(a.problems) == 0 {
		inputs["the set"] = map[string]string{"what is pruned": a.pruningDigest()}
	}
	for _, planned := range a.clusters {
		if planned.preview == nil {
			continue
		}
		own := maps.Clone(planned.preview.Inputs)
		for label, current := range planned.request.Templates.Current(a.catalogue.Finder(a.who.Project)) {
			own[label] = draft.Digest(key, current)
		}
		inputs["cluster "+planned.name()] = own
	}
	return inputs, nil
}
