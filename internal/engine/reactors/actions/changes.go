package actions

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// change asks for a change of a cluster that is at rest, and waits for its end. What decide returns is frozen.
func (a *attempt) change(ctx context.Context, args *arguments, name string, decide decision) (store.Change, error) {
	if err := args.problems.Err(); err != nil {
		return store.Change{}, err
	}
	if a.record.Request == nil {
		if err := a.freezeRequest(ctx, name, decide); err != nil {
			return store.Change{}, err
		}
	}
	return a.submit(ctx, *a.record.Request, 0)
}

// decision says what to ask of a cluster as it stands.
type decision func(store.Cluster) (wire.Request, error)

func (a *attempt) freezeRequest(ctx context.Context, name string, decide decision) error {
	record, err := a.idleCluster(ctx, name)
	if err != nil {
		return err
	}
	request, err := decide(record)
	if err != nil {
		return err
	}
	// Another change may come and go while this one is being decided.
	request.IfRevision = &record.Revision
	request.Unattended = true
	if err := a.checkNotAsked(ctx, record, request); err != nil {
		return err
	}
	if err := a.checkLosses(ctx, record.Ref(), request); err != nil {
		return err
	}
	a.record.Cluster = name
	a.record.Request = &request
	return a.save(ctx)
}

// checkNotAsked keeps a formula that fires again and again from asking for the same approval each time.
func (a *attempt) checkNotAsked(ctx context.Context, record store.Cluster, request wire.Request) error {
	waiting, err := a.store.WaitingChanges(ctx, record.UID)
	for _, change := range waiting {
		if change.Own && change.FromRevision == record.Revision && change.Summary == request.Summary() {
			return heldBack(change.Change)
		}
	}
	return err
}

func heldBack(change wire.Change) error {
	return skipped(fmt.Sprintf("change %d of cluster %s %s", change.Number, change.Cluster, change.Waiting))
}

// checkLosses skips a change that would be refused for the data's sake. Any other refusal goes into the cluster's history.
func (a *attempt) checkLosses(ctx context.Context, ref wire.ClusterRef, request wire.Request) error {
	if wire.KindOf(request.Kind).KeepsNodes {
		return nil
	}
	preview, _ := a.changes.Preview(ctx, ref, request)
	if losses := preview.AllLosses(); len(losses) > 0 {
		return skipped("that is for a person to decide: " + losses[0].String())
	}
	return nil
}

func (a *attempt) idleCluster(ctx context.Context, name string) (store.Cluster, error) {
	record, err := a.store.FindCluster(ctx, wire.ClusterRef{Project: a.Project, Name: name})
	if err != nil {
		return record, err
	}
	if record.Status == wire.StatusStopped {
		return record, skipped("cluster " + name + " is stopped")
	}
	open, err := a.store.OpenChanges(ctx, record.UID)
	if err != nil {
		return record, fmt.Errorf("listing the open changes of cluster %s: %w", name, err)
	}
	if len(open) > 0 {
		return record, skipped(wire.ErrBusy.Error())
	}
	return record, nil
}

// submit returns the last of the changes that a request leads to, once it has ended.
func (a *attempt) submit(ctx context.Context, request wire.Request, try int) (store.Change, error) {
	ref := wire.ClusterRef{Project: a.Project, Name: a.record.Cluster}
	request.Key = fmt.Sprintf("%s %s/%d", Actor, a.ID, try)
	first, err := a.changes.Submit(ctx, ref, request, try == 0)
	if errors.Is(err, wire.ErrBusy) {
		return store.Change{}, skipped(wire.ErrBusy.Error())
	}
	if err != nil {
		return store.Change{}, err
	}
	if first.Waiting != nil {
		// The change goes on by itself, maybe days from now.
		return store.Change{}, heldBack(*first)
	}
	last, err := a.recorder.AwaitEnd(ctx, first.ID)
	if err != nil {
		return last, err
	}
	a.record.Return = document.ValueOf(map[string]any{"cluster": ref.Name, "change": last.Number, "state": last.State})
	if last.State != wire.StateSucceeded && last.State != wire.StateUnchanged {
		cause := fmt.Sprintf("change %d of cluster %s ended as %s: %s", last.Number, ref.Name, last.State, last.Reason())
		return last, problem.New(cause, "")
	}
	return last, nil
}

func (a *attempt) restart(ctx context.Context, args *arguments) error {
	return a.onCluster(ctx, args, wire.Request{Kind: wire.KindRestart})
}

func (a *attempt) runHook(ctx context.Context, args *arguments) error {
	return a.onCluster(ctx, args, wire.Request{Kind: wire.KindHook, Stage: args.text("stage")})
}

func (a *attempt) onCluster(ctx context.Context, args *arguments, request wire.Request) error {
	if node := args.text("node"); node != "" {
		name, _, _ := strings.Cut(node, ".")
		request.Nodes = []string{name}
	}
	_, err := a.change(ctx, args, args.text("name"), func(store.Cluster) (wire.Request, error) { return request, nil })
	return err
}
