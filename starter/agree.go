package starter

import (
	"context"
	"net/http"
	"strings"

	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

// maxNamesLength is where a list of nodes within a sentence is cut.
const maxNamesLength = 300

// agree previews a request and asks about what it would destroy. What the user agrees to is that very plan.
func (a *app) agree(ctx context.Context, name string, request *wire.ChangeRequest) error {
	kind := wire.KindOf(request.Kind)
	request.DryRun = true
	reply, err := a.send(ctx, name, *request)
	isBusy := refusedWith(err, http.StatusConflict)
	if isBusy && len(request.Remove) == 0 && (kind.Planning == wire.PlanConvergence || kind.Deletes()) {
		// It will wait its turn, and be refused then if it would remove anything.
		request.RemoveNoOthers = true
		return nil
	}
	if err != nil {
		return err
	}
	preview := reply.Preview
	if err := wire.RefuseLosses(preview.AllLosses()); err != nil && !request.AllowDataLoss {
		return err
	}

	asked := true
	if kind.Deletes() {
		nodes := wire.Plural(len(preview.Removed(true)), "node")
		err = a.confirm(ctx, "delete cluster "+name+" with "+nodes+" and all their data"+plantext.ExceptKept(preview)+endingJobs(preview))
	} else {
		asked, err = a.confirmPlan(ctx, preview)
	}
	if err != nil {
		return err
	}

	if request.IfPlan == "" && (asked || kind.IsWayOut()) {
		request.IfPlan = preview.Digest
		request.PlanInputs = preview.Inputs
	}
	if !kind.Deletes() && !kind.IsWayOut() {
		request.Remove = preview.Removed(false)
		request.RemoveNoOthers = true
	}
	return nil
}

// confirmPlan asks before nodes or data are removed. It also asks before an upgrade that cannot be undone,
// if there is someone to ask.
func (a *app) confirmPlan(ctx context.Context, preview *wire.Preview) (asked bool, err error) {
	var questions []string
	if removed := preview.Removed(true); len(removed) > 0 {
		names := wire.Abridge(strings.Join(removed, ", "), maxNamesLength)
		questions = append(questions, "remove "+names+", with all data"+plantext.ExceptKept(preview)+endingJobs(preview))
	}
	if preview.Confirm != "" {
		questions = append(questions, preview.Confirm)
	}
	if upgrade := preview.Upgrade(); upgrade != "" && isTerminal(a.stdin) {
		questions = append(questions, upgrade+", which cannot be undone")
	}
	if len(questions) == 0 {
		return false, nil
	}
	if isTerminal(a.stdin) {
		a.note("%s\n", plantext.Text(preview))
	}
	return true, a.confirm(ctx, strings.Join(questions, ", and "))
}

// endingJobs continues a sentence that says what a plan removes.
func endingJobs(preview *wire.Preview) string {
	if len(preview.EndsJobs) == 0 {
		return ""
	}
	ids := wire.Abridge(strings.Join(preview.EndsJobs, ", "), maxNamesLength)
	return ", and end " + wire.Plural(len(preview.EndsJobs), "unfinished job") + " (" + ids + ")"
}
