package service

import (
	"context"
	"errors"
	"fmt"

	"caravan/internal/engine/audit"
	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Request previews a change of one cluster and, unless it is a dry run or would change nothing, submits it.
func (c *Changes) Request(ctx context.Context, who Caller, name string, asked wire.ChangeRequest) (wire.ChangeReply, error) {
	audit.NoteCommand(ctx, commandOf(asked.Request))
	audit.NoteOverride(ctx, asked.Override)
	reply, err := c.request(ctx, who, name, asked)
	if err != nil {
		audit.Note(ctx, "asked for: "+asked.Summary())
	}
	return reply, err
}

func (c *Changes) request(ctx context.Context, who Caller, name string, asked wire.ChangeRequest) (wire.ChangeReply, error) {
	if err := who.mayAsk(asked.DryRun, asked.Override); err != nil {
		return wire.ChangeReply{}, err
	}
	if asked.Template != "" && asked.Cluster != nil {
		return wire.ChangeReply{}, problem.List{{Path: "template", Cause: "a cluster is given too", Fix: "give one of them"}}
	}
	ref := who.cluster(name)
	if earlier, err := c.store.ChangeByKey(ctx, ref, asked.Key); err == nil && !asked.DryRun {
		return c.repeat(earlier, asked)
	}
	request, err := c.expand(ctx, ref, asked)
	if err != nil {
		return wire.ChangeReply{}, err
	}
	if err := c.authorize(ctx, who, name, request, asked.DryRun); err != nil {
		return wire.ChangeReply{}, err
	}

	if asked.DryRun {
		return c.previewOnly(ctx, who, ref, request)
	}
	var reply wire.ChangeReply
	reply.Preview, err = c.previewToSubmit(ctx, ref, request)
	if err != nil {
		return reply, err
	}
	if reply.Preview == nil || reply.Preview.Changed {
		reply.Change, err = c.submit(ctx, who, name, request)
	}
	return reply, err
}

// onlyPreviewed is what the audit log says of a dry run.
const onlyPreviewed = "only a preview"

func (c *Changes) previewOnly(ctx context.Context, who Caller, ref wire.ClusterRef, request wire.Request) (reply wire.ChangeReply, err error) {
	audit.Note(ctx, onlyPreviewed+": "+request.Summary())
	if reply.Preview, err = c.drafts.Preview(ctx, ref, request); err != nil {
		return reply, err
	}
	if !who.seesSecrets() {
		maskPreview(reply.Preview)
	}
	kept, err := c.views.TemplateCopies(ctx, ref)
	if err != nil || wire.KindOf(request.Kind).Deletes() {
		return reply, err
	}
	lagging, err := c.library.Lag(ctx, ref.Project, kept)
	warnOfLag(reply.Preview, lagging)
	return reply, err
}

func warnOfLag(preview *wire.Preview, labels []string) {
	for _, label := range labels {
		preview.Warnings = append(preview.Warnings, template.LagNotice(label))
	}
}

// maskPreview hides more than a member's preview does, since a file may have been edited on a node.
func maskPreview(preview *wire.Preview) {
	for ; preview != nil; preview = preview.Then {
		for _, node := range preview.Nodes {
			for i, file := range node.Files {
				node.Files[i].Diff = secret.MaskDiff(file.Diff)
			}
		}
	}
}

// repeat answers a request that has been sent before.
func (c *Changes) repeat(earlier store.Change, asked wire.ChangeRequest) (wire.ChangeReply, error) {
	// What the template or the backup made of the request is what is on record.
	if asked.Template != "" || isCopy(asked) {
		asked.Cluster = earlier.Request.Cluster
		asked.Counts = nil
	}
	if asked.Backup == wire.LatestBackup {
		asked.Backup = earlier.Request.Backup
	}
	reply := wire.ChangeReply{Change: new(c.linked(earlier.Change))}
	return reply, changes.CheckRepeat(earlier, asked.Request)
}

func (c *Changes) authorize(ctx context.Context, who Caller, name string, request wire.Request, dryRun bool) error {
	// The preview of an adoption has the worker call the addresses that the request gives.
	if dryRun && len(request.From) == 0 {
		return nil
	}
	if request.Cluster != nil {
		return who.mayRunOn(request.Cluster.Provider)
	}
	return who.mayTouch(ctx, c.store, name)
}

// previewToSubmit refuses now what the change would refuse. It returns no preview for a request that has to wait for its turn.
func (c *Changes) previewToSubmit(ctx context.Context, ref wire.ClusterRef, request wire.Request) (*wire.Preview, error) {
	// A restart first wakes dead agents, which a preview must not do.
	if wire.KindOf(request.Kind).Restarts {
		return nil, nil
	}
	preview, err := c.drafts.Preview(ctx, ref, request)
	if errors.Is(err, wire.ErrBusy) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return preview, draft.Permit(preview, request)
}

// submit queues a caller's request.
func (c *Changes) submit(ctx context.Context, who Caller, name string, request wire.Request) (*wire.Change, error) {
	change, err := c.send(ctx, who.cluster(name), c.recorder.Seal(request, who.Name))
	if err == nil {
		noteChange(ctx, *change)
	}
	return change, err
}

func noteChange(ctx context.Context, change wire.Change) {
	audit.Note(ctx, describeChange(change), change.Cluster)
}

func describeChange(change wire.Change) string {
	return fmt.Sprintf("change %d of %s: %s", change.Number, change.Cluster, change.Summary)
}

// send is the one door to a cluster's queue. It writes nothing itself: the workflow does.
func (c *Changes) send(ctx context.Context, ref wire.ClusterRef, submission wire.Submission) (*wire.Change, error) {
	ticket, err := c.lifecycles.Submit(ctx, ref, submission)
	if err != nil {
		return nil, err
	}
	change, err := c.store.Change(ctx, ticket.ID)
	if err != nil {
		return nil, fmt.Errorf("reading the change %s: %w", ticket.ID, err)
	}
	return new(c.linked(change.Change)), nil
}

// OnBehalf is Changes as the reactors' actions and the trials of backups call it. Whoever has set them going was allowed to,
// so only the cluster's policy binds them.
type OnBehalf struct {
	Changes *Changes
	Actor   string
}

// Preview says what a request would do.
func (o OnBehalf) Preview(ctx context.Context, ref wire.ClusterRef, request wire.Request) (*wire.Preview, error) {
	return o.Changes.drafts.Preview(ctx, ref, request)
}

// Submit asks for a change. With ifIdle it returns wire.ErrBusy rather than wait behind another.
func (o OnBehalf) Submit(ctx context.Context, ref wire.ClusterRef, request wire.Request, ifIdle bool) (*wire.Change, error) {
	submission := o.Changes.recorder.Seal(request, o.Actor)
	submission.Own = true
	submission.IfIdle = ifIdle
	change, err := o.Changes.send(ctx, ref, submission)
	if err != nil {
		return nil, err
	}
	// Afterwards, as the change is on record by itself, and the many tries at a busy cluster are of no interest.
	entry := wire.AuditEntry{
		Project: ref.Project, Actor: o.Actor, Action: "request-change", Targets: []string{ref.Name}, Detail: describeChange(*change),
	}
	return change, audit.Record(ctx, o.Changes.store, entry, func(context.Context) string { return wire.CallDone })
}
