package starter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"caravan/internal/client"
	"caravan/internal/wait"
	"caravan/internal/wire"
)

// reconnectPatience is how long a change is followed while the control plane is away.
const reconnectPatience = 5 * time.Minute

func (a *app) introduce(change wire.Change) {
	a.note("Change %s: %s\n  %s", change.ID, change.Summary, change.UIURL)
}

// follow shows a change's progress, and that of any change that carries it on, and says how it ended.
func (a *app) follow(ctx context.Context, change wire.Change) (wire.Change, error) {
	for {
		a.introduce(change)
		display := a.newProgress(change.CreatedAt)
		ended, err := a.await(ctx, change, display.add)
		display.close()
		if ctx.Err() != nil || errors.Is(err, client.ErrUnreachable) {
			a.note("No longer following. The change goes on while the control plane is up: `caravan cluster wait %s`", change.Cluster)
			if ctx.Err() != nil {
				return change, exitStatus(exitInterrupted)
			}
			return change, exitStatus(exitNotUndone)
		}
		if err != nil {
			return change, err
		}
		if ended.Next == 0 {
			return ended, a.report(ctx, ended)
		}
		next, err := get[wire.ChangeProgress](ctx, a, "/clusters/%s/changes/%d?uid=%s", ended.Cluster, ended.Next, ended.ClusterUID)
		if change = next.Change; err != nil {
			return ended, err
		}
	}
}

// await polls until a change has ended. It outlasts a restart of the control plane.
func (a *app) await(ctx context.Context, change wire.Change, onProgress func(wire.Progress)) (wire.Change, error) {
	for after := 0; ; {
		var news wire.ChangeProgress
		var err error
		warned := false
		wait.Until(ctx, reconnectPatience, func() bool {
			news, err = get[wire.ChangeProgress](ctx, a, "/clusters/%s/changes/%d?uid=%s&after=%d&wait=30", change.Cluster, change.Number, change.ClusterUID, after)
			if errors.Is(err, client.ErrUnreachable) && !warned && ctx.Err() == nil {
				warned = true
				onProgress(wire.Progress{Time: time.Now(), Message: "the control plane is down; the change resumes after `caravan up`"})
			}
			return !errors.Is(err, client.ErrUnreachable)
		})
		if err != nil {
			return change, err
		}
		for _, line := range news.Progress {
			onProgress(line)
			after = line.Sequence
		}
		if news.Finished() {
			return news.Change, nil
		}
	}
}

func (a *app) report(ctx context.Context, change wire.Change) error {
	a.explain(change)
	switch change.State {
	case wire.StateRefused:
		return exitStatus(exitBadInput)
	case wire.StateRolledBack, wire.StateCancelled:
		return exitStatus(exitFailed)
	case wire.StateIncomplete:
		return exitStatus(exitNotUndone)
	}
	if a.json() {
		return nil
	}
	if change.Kind == wire.KindDelete {
		a.say("Cluster %s is deleted.", change.Cluster)
		return nil
	}
	view, err := get[wire.ClusterView](ctx, a, "/clusters/%s", change.Cluster)
	if err != nil {
		return err
	}
	a.say("Cluster %s is %s at revision %d, after %.1f s.", view.Name, view.Status, view.Revision, change.FinishedAt.Sub(change.CreatedAt).Seconds())
	a.sayEndpoints(view)
	return nil
}

func (a *app) sayEndpoints(view wire.ClusterView) {
	var rows table
	for _, name := range slices.Sorted(maps.Keys(view.Endpoints)) {
		rows.add(name, view.Endpoints[name])
	}
	if len(view.Try) > 0 {
		rows.add("try", "caravan cluster exec "+view.Name+" -- "+shellWords(view.Try))
	}
	if len(rows) > 0 {
		a.say("%s", indent(rows.String(), "  "))
	}
}

func (a *app) explain(change wire.Change) {
	if text := explanation(change); text != "" {
		a.note("%s", text)
	}
}

// explanation says what went wrong with a change, what is left of it, and what to do next.
func explanation(change wire.Change) string {
	var lines []string
	for _, warning := range change.Warnings {
		lines = append(lines, "Warning: "+warning)
	}
	if len(change.Problems) > 0 {
		lines = append(lines, "Refused, and nothing was changed: "+change.Problems.Error())
	}
	if failure := change.Failure; failure != nil {
		lines = append(lines, "Stopped in the "+string(failure.Phase)+" phase: "+failure.Error())
		if failure.Phase == "" {
			lines[len(lines)-1] = "Stopped before it began: " + failure.Error()
		}
		if output := strings.Split(strings.TrimSpace(failure.Output), "\n"); failure.Output != "" {
			for _, line := range output[max(0, len(output)-15):] {
				lines = append(lines, "  | "+wire.Abridge(line, 400))
			}
		}
	}
	if len(change.Leftovers) > 0 {
		lines = append(lines, "Left over:")
		for _, leftover := range change.Leftovers {
			lines = append(lines, "  "+leftover.Node+": "+leftover.What)
		}
	}
	if advice := advise(change); advice != "" {
		lines = append(lines, strings.ReplaceAll(advice, "NAME", change.Cluster))
	}
	return strings.Join(lines, "\n")
}

func advise(change wire.Change) string {
	undone := change.State == wire.StateRolledBack || change.State == wire.StateCancelled
	switch {
	case undone && change.FromRevision == 0:
		return "Rolled back: no node is left. `caravan cluster logs NAME` shows what the nodes logged."
	case undone:
		return "Rolled back: the cluster is as it was."
	case change.State != wire.StateIncomplete:
		return ""
	case change.FromRevision == 0 || change.Kind == wire.KindDelete:
		return "Look round with `caravan cluster logs NAME` or `caravan cluster exec NAME`, then run `caravan cluster delete NAME`."
	}
	return "Mend the cause and run `caravan change retry NAME`, or accept the cluster as it is with `caravan change abandon NAME`."
}
