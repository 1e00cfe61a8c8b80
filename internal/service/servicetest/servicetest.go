// Package servicetest puts the service over the engine's fake world, for the tests of the service and its front ends.
package servicetest

import (
	"context"

	"caravan/internal/engine/enginetest"
	"caravan/internal/engine/templates"
	"caravan/internal/plugin"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// Fixture is a service whose changes have ended by the time that they are submitted.
type Fixture struct {
	service.Service
	*enginetest.Harness
	Queue *Queue
}

// New returns a service with an empty world. It has no hosts, syncs or reactor.
func New(t enginetest.T) *Fixture {
	harness := enginetest.New(t)
	queue := &Queue{harness: harness}
	library := &templates.Library{Store: harness.Store, Plugins: harness.Plugins}
	ui := wire.WebUI{URL: "http://ui", Namespace: wire.Namespace}
	changes := service.NewChanges(harness.Store, harness.Engine, library, queue, ui)
	built := service.New(service.Dependencies{
		Store: harness.Store, Engine: harness.Engine, Library: library, Plugins: harness.Plugins, Files: harness.Files,
		Changes: changes, Jobs: service.NewJobs(harness.Engine, changes, noWorkflows{}), UI: ui,
	})
	return &Fixture{Service: built, Harness: harness, Queue: queue}
}

// noWorkflows leaves it to a test to run a job's steps.
type noWorkflows struct{}

func (noWorkflows) Start(context.Context, wire.JobOrder) error { return nil }

// As is a caller of the default project.
func As(role string) service.Caller {
	return service.Caller{Token: wire.Token{Name: "the-" + role, Project: wire.DefaultProject, Role: role}}
}

// Queue stands in for the clusters' lifecycles.
type Queue struct {
	harness *enginetest.Harness
	// Held leaves each change queued.
	Held bool
	// Submitted lists what would have crossed Temporal.
	Submitted []wire.Submission
}

// Submit admits a request, and runs it and its sequel.
func (q *Queue) Submit(ctx context.Context, cluster wire.ClusterRef, submission wire.Submission) (wire.Ticket, error) {
	q.Submitted = append(q.Submitted, submission)
	ticket, err := q.harness.Engine.Changes.Admit(ctx, cluster, submission)
	if err == nil && !q.Held && !ticket.Known && !ticket.Held {
		q.harness.RunAdmitted(ticket)
	}
	return ticket, err
}

// Cancel drops a change that is queued.
func (q *Queue) Cancel(_ context.Context, _ wire.ClusterRef, change string) error {
	q.harness.Finish(wire.Ending{Change: change, How: wire.EndDropped, Cancelled: true})
	return nil
}

// Wake does what the workflow of a held change would.
func (q *Queue) Wake(ctx context.Context, ticket wire.Ticket) error {
	review, err := q.harness.Engine.Holds.Review(ctx, ticket.ID)
	switch {
	case err != nil || review.Waiting != nil || review.Begun:
	case review.Ending != nil:
		q.harness.Finish(*review.Ending)
	case !q.Held:
		q.harness.RunAdmitted(ticket)
	}
	return err
}

// Checks finds nothing, as there is no Temporal to be stuck.
func (*Queue) Checks(context.Context, string) ([]plugin.Check, error) { return nil, nil }
