package api

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/engine"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

const maxClustersPerApply = 200

func (r routes) applyRoutes() {
	route(r, operation("apply", "POST /apply", wire.RoleMember, "Bring about what some files describe, or preview it"),
		func(ctx context.Context, who caller, input *struct{ Body wire.ApplyRequest }) (wire.ApplyReply, error) {
			a := application{routes: r, who: who, request: input.Body}
			return a.run(ctx)
		})
}

// application is one apply. It checks every document before it changes anything.
type application struct {
	routes
	who      caller
	request  wire.ApplyRequest
	problems problem.List
	clusters []plannedCluster
}

type plannedCluster struct {
	request wire.Request
	preview *wire.Preview
}

func (a *application) run(ctx context.Context) (reply wire.ApplyReply, err error) {
	for _, doc := range a.parse() {
		if err := a.planCluster(ctx, doc); err != nil {
			return reply, err
		}
	}
	if a.request.IfRevision != nil && len(a.clusters) > 1 {
		a.problems.Add("if_revision", "it is about one cluster, and the files hold several", "apply them one at a time")
	}
	if err := a.problems.Err(); err != nil {
		return reply, err
	}
	reply.Unconfirmed = !a.request.DryRun && !a.request.AllowRemoval && slices.ContainsFunc(a.clusters, a.unconfirmed)
	for _, planned := range a.clusters {
		item := wire.Applied{Kind: "cluster", Name: planned.request.Cluster.Name, ChangeReply: wire.ChangeReply{Preview: planned.preview}}
		if !a.request.DryRun && !reply.Unconfirmed && (planned.preview == nil || planned.preview.Changed) {
			planned.request.Remove, planned.request.RemoveNoOthers = planned.preview.Removed(false), !a.request.AllowRemoval
			if item.Change, err = a.submit(ctx, a.who, item.Name, planned.request); err != nil {
				return reply, err
			}
		}
		reply.Items = append(reply.Items, item)
	}
	return reply, nil
}

func (a *application) parse() (documents []*document.Document) {
	for _, file := range a.request.Files {
		parsed, err := document.Parse(file)
		_ = a.problems.Absorb(err)
		documents = append(documents, parsed...)
	}
	if len(documents) == 0 && len(a.problems) == 0 {
		a.problems = problem.List{{File: a.request.Files[0].Name, Cause: "there is nothing to apply", Fix: "see examples/ for a cluster file"}}
	}
	return documents
}

func (a *application) planCluster(ctx context.Context, doc *document.Document) error {
	if len(a.clusters) >= maxClustersPerApply {
		return problem.New(fmt.Sprintf("the files hold more than %d clusters", maxClustersPerApply), "apply them in parts")
	}
	var spec cluster.Cluster
	a.problems = append(a.problems, doc.Decode(&spec)...)
	if err := a.who.mayRunOn(spec.Provider); err != nil {
		return err
	}
	var found problem.List
	if slices.ContainsFunc(a.clusters, func(other plannedCluster) bool { return other.request.Cluster.Name == spec.Name }) {
		found.Add("name", "another document is also about cluster "+problem.Quote(spec.Name), "keep one of them")
	}
	request := wire.Request{Kind: wire.KindApply, Key: a.request.Key, Cluster: &spec, IfRevision: a.request.IfRevision, KeepFailed: a.request.KeepFailed}
	preview, err := a.Engine.Preview(ctx, a.who.cluster(spec.Name), request)
	if errors.Is(err, engine.ErrBusy) && !a.request.DryRun {
		err = nil
	}
	err = found.Absorb(err)
	a.problems, a.clusters = append(a.problems, doc.Locate(found)...), append(a.clusters, plannedCluster{request, preview})
	return err
}

func (a *application) unconfirmed(planned plannedCluster) bool {
	agreed := a.request.Confirmed[planned.request.Cluster.Name]
	return slices.ContainsFunc(planned.preview.Removed(true), func(node string) bool { return !slices.Contains(agreed, node) })
}
