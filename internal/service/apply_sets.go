package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/engine/audit"
	"caravan/internal/engine/notify"
	"caravan/internal/engine/sets"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

func (a *application) set() sets.Set {
	return sets.Set{Store: a.store, Project: a.who.Project, Name: a.request.Set}
}

func (a *application) readSet(ctx context.Context) (err error) {
	if a.request.Set != "" {
		cluster.CheckName(&a.problems, "set", a.request.Set)
		audit.Note(ctx, "the set "+a.request.Set)
	}
	switch {
	case !a.request.Prune:
	case a.request.Set == "":
		return problem.New("--prune deletes what a set has applied before, and no set is named", "pass --set NAME with every apply of these files")
	default:
		a.members, err = a.set().Members(ctx)
	}
	return err
}

// things lists what the files describe. It has the clusters once they have been read.
func (a *application) things() (things []sets.Thing) {
	for _, manifest := range a.manifests {
		if manifest.Ignored == "" {
			things = append(things, sets.Thing{Kind: store.KindConfigMap, Name: manifest.Name})
		}
	}
	for _, draft := range a.templateDrafts {
		things = append(things, sets.Thing{Kind: draft.Kind, Name: draft.Name})
	}
	for _, draft := range a.notifications {
		things = append(things, sets.Thing{Kind: notify.Kind, Name: draft.Name})
	}
	for _, planned := range a.clusters {
		things = append(things, sets.Thing{Kind: template.KindClusterFile, Name: planned.name()})
	}
	return things
}

// lost lists the set's members that the files no longer have.
func (a *application) lost() []sets.Member {
	present := map[sets.Thing]bool{}
	for _, thing := range a.things() {
		present[thing] = true
	}
	return slices.DeleteFunc(slices.Clone(a.members), func(member sets.Member) bool { return present[member.Thing] })
}

// pruned lists those that are deleted, as no other set has them; with kinds, only those of these.
func (a *application) pruned(kinds ...string) []sets.Member {
	return slices.DeleteFunc(a.lost(), func(member sets.Member) bool {
		return member.WhyItStays != "" || len(kinds) > 0 && !slices.Contains(kinds, member.Kind)
	})
}

// pruningDigest is empty if nothing is pruned.
func (a *application) pruningDigest() string {
	pruned := a.pruned()
	if len(pruned) == 0 {
		return ""
	}
	return protocol.Digest([]byte(document.ValueOf(pruned)))
}

// planPruning comes last. ConfigMaps and templates have been left out before, so that the clusters are planned without them.
func (a *application) planPruning(ctx context.Context) error {
	// A document that cannot be read is not one that is gone.
	if len(a.problems) > 0 || len(a.pruned()) == 0 {
		return nil
	}
	const advice = "check the path and the set's name; the last cluster of a set goes only by `caravan cluster delete`"
	losesAll := len(a.lost()) == len(a.members)
	losesAllClusters := len(a.clusters) == 0 && len(a.pruned(template.KindClusterFile)) > 0
	empty := slices.IndexFunc(a.request.Files, func(file document.File) bool { return len(bytes.TrimSpace(file.Content)) == 0 })
	switch {
	case empty >= 0:
		a.problems = append(a.problems, problem.Problem{
			File: a.request.Files[empty].Name, Cause: "the file is empty, and what it had may be among what is pruned", Fix: "restore it, or delete it",
		})
	case losesAll:
		a.problems.Add("prune", "the files have nothing of what set "+a.request.Set+" has applied, so all of that would go", advice)
	case losesAllClusters:
		a.problems.Add("prune", "the files have no cluster, so all clusters of set "+a.request.Set+" would go", advice)
	case len(a.pruned(notify.Kind)) > 0 && !a.request.DryRun && !a.who.is(wire.RoleAdmin):
		return refuse(Forbidden, "%s would be pruned, and only an admin may delete a notification", a.pruned(notify.Kind)[0])
	default:
		return a.planDeletions(ctx)
	}
	return nil
}

// prunedTemplates plans their deletion from a catalogue that has this apply's templates already.
func (a *application) prunedTemplates(catalogue *template.Catalogue) ([]template.Edit, problem.List) {
	pruned := a.pruned(template.KindCluster, template.KindNodeGroup)
	unwanted := catalogue.Where(func(stored *template.Template) bool {
		return slices.ContainsFunc(pruned, func(member sets.Member) bool { return member.UID == stored.ID })
	})
	edits, problems := catalogue.PlanDeletes(unwanted, nil)
	for _, stored := range unwanted {
		if stored.IsProtected {
			problems.Add("prune", stored.Label()+" is protected", keepOrUnprotect)
		}
	}
	return edits, problems
}

const keepOrUnprotect = "put its file back; to have it pruned, apply that with is_protected: false first"

// finishSet prunes, and puts on record what the set has now.
func (a *application) finishSet(ctx context.Context, forReal bool) ([]wire.Applied, error) {
	var items []wire.Applied
	var leaving []sets.Thing
	for _, member := range a.lost() {
		result := template.Result{Kind: member.Kind, Name: member.Name, Action: template.Deleted}
		if member.WhyItStays != "" {
			result.Action = template.Unchanged
			result.Warnings = []string{"it leaves this set, and stays because " + member.WhyItStays}
			leaving = append(leaving, member.Thing)
		} else if member.Kind == template.KindClusterFile {
			continue
		}
		items = append(items, wire.Applied{Result: result})
	}
	if forReal && a.request.Set != "" {
		if err := a.updateSet(ctx, leaving); err != nil {
			return nil, err
		}
		if err := a.deletePruned(ctx); err != nil {
			return nil, err
		}
	}
	deletions, err := a.finishDeletions(ctx, forReal)
	return append(items, deletions...), err
}

func (a *application) updateSet(ctx context.Context, leaving []sets.Thing) error {
	for _, leaver := range a.leavers() {
		if err := a.submit(ctx, leaver); err != nil {
			return err
		}
	}
	takeovers := map[string]string{}
	for _, planned := range a.clusters {
		if planned.change != nil && planned.change.Number > 1 {
			takeovers[planned.name()] = planned.change.ID
		}
	}
	return a.set().Update(ctx, sets.Edit{Joining: a.things(), Leaving: leaving, Takeovers: takeovers})
}

// deletePruned deletes the notifications and templates. The ConfigMaps have gone before any cluster's change could run them.
func (a *application) deletePruned(ctx context.Context) error {
	for _, member := range a.pruned(notify.Kind) {
		if err := a.notifier.Delete(ctx, a.who.Project, member.Name); err != nil && !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("pruning %s: %w", member.Thing, err)
		}
	}
	if len(a.pruned(template.KindCluster, template.KindNodeGroup)) == 0 {
		return nil
	}
	_, err := a.library.Edit(ctx, a.prunedTemplates)
	return err
}
