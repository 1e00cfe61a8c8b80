package starter

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
	"caravan/internal/wire/plantext"
)

const theOneThatWaits = "the one that waits"

// waitingChange prefers a change that waits for approval. It makes no guess among several.
func waitingChange(changes []wire.Change) (wire.Change, error) {
	name := changes[0].Cluster
	waiting := slices.DeleteFunc(changes, func(change wire.Change) bool { return change.Waiting == nil })
	unapproved := slices.DeleteFunc(slices.Clone(waiting), func(change wire.Change) bool { return !change.AwaitsApproval() })
	if len(unapproved) > 0 {
		waiting = unapproved
	}
	switch len(waiting) {
	case 0:
		return wire.Change{}, problem.New("no change of cluster "+name+" is waiting", "`caravan cluster history "+name+"` shows how each ended")
	case 1:
		return waiting[0], nil
	}
	var numbers []string
	for _, change := range waiting {
		numbers = append(numbers, strconv.Itoa(change.Number))
	}
	return wire.Change{}, problem.New("changes "+strings.Join(numbers, ", ")+" of cluster "+name+" are waiting", "choose one with --number")
}

func changePath(change wire.Change, verb string) string {
	return client.Path("/clusters/%s/changes/%d/%s?uid=%s", change.Cluster, change.Number, verb, change.ClusterUID)
}

func (a *app) pendingPlan(ctx context.Context, change wire.Change) (wire.PendingPlan, error) {
	return call[wire.PendingPlan](ctx, a, http.MethodGet, changePath(change, "plan"), nil)
}

func describePending(pending wire.PendingPlan) string {
	// The change says itself what it waits for.
	pending.Preview.NeedsApproval = false
	return strings.Join(append([]string{plantext.Text(pending.Preview)}, pending.Terms...), "\n")
}

func (a *app) changeApproveCommand() *cobra.Command {
	var approval wire.ApprovalRequest
	var yes bool
	run := func(ctx context.Context, change wire.Change) error {
		a.note("Change %d of cluster %s, which %s has asked for: %s", change.Number, change.Cluster, change.Actor, change.Summary)
		pending, err := a.pendingPlan(ctx, change)
		switch {
		case err == nil:
			a.note("\n%s\n", describePending(pending))
			approval.IfPlan = cmp.Or(approval.IfPlan, pending.Preview.Digest)
		case approval.Override == "":
			return err
		default:
			a.note("Its plan is not shown: %s", err)
		}
		if !yes && isTerminal(a.stdin) {
			if err := a.confirm(ctx, "let the change go ahead"); err != nil {
				return err
			}
		}
		return a.decide(ctx, change, "approve", approval)
	}
	const short = "Show the plan of a change that waits for approval, and approve that plan"
	command := a.onChosenChange("approve", short, theOneThatWaits, waitingChange, run)
	command.Flags().StringVar(&approval.IfPlan, "if-plan", "", "refuse unless the plan has this digest")
	command.Flags().StringVar(&approval.Reason, "reason", "", "a remark, for the record")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, even on a terminal")
	overrideFlag(command, &approval.Override)
	return command
}

func (a *app) changeRejectCommand() *cobra.Command {
	var rejection wire.RejectionRequest
	run := func(ctx context.Context, change wire.Change) error { return a.decide(ctx, change, "reject", rejection) }
	command := a.onChosenChange("reject", "Reject a change that waits, which then ends as refused", theOneThatWaits, waitingChange, run)
	command.Flags().StringVar(&rejection.Reason, "reason", "", "why, for whoever has asked")
	return command
}

func (a *app) decide(ctx context.Context, change wire.Change, verb string, body any) error {
	change, err := call[wire.Change](ctx, a, http.MethodPost, changePath(change, verb), body)
	if err != nil {
		return err
	}
	if change.Decision.Is(wire.Rejected) {
		if change, err = a.await(ctx, change, func(wire.Progress) {}); err != nil {
			return err
		}
	}
	return a.show(change, func() {
		if change.Decision != nil {
			a.say("Change %d of cluster %s is %s.", change.Number, change.Cluster, change.Decision)
		}
		if change.Waiting != nil {
			a.say("It %s.", change.Waiting)
		}
	})
}
