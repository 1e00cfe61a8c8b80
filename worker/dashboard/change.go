package dashboard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

// How much of a change's log the timeline has.
const (
	linesOfAStage = 12
	stagesShown   = 100
)

func (v *visit) whichChange() service.ChangeRef {
	number, _ := strconv.Atoi(v.r.PathValue("number"))
	return service.ChangeRef{Cluster: v.name(), UID: v.r.PathValue("uid"), Number: number}
}

// stage is a run of a change's log within one phase.
type stage struct {
	Phase        wire.Phase
	State        string
	Began, Ended time.Time
	Lines        []wire.Progress
	// Earlier counts the lines before those that are shown.
	Earlier int
}

func timelineOf(change wire.ChangeProgress) (stages []stage) {
	for _, line := range change.Progress {
		if len(stages) == 0 || stages[len(stages)-1].Phase != line.Phase {
			if len(stages) > 0 {
				stages[len(stages)-1].Ended = line.Time
			}
			stages = append(stages, stage{Phase: line.Phase, State: "done", Began: line.Time})
		}
		current := &stages[len(stages)-1]
		current.Lines = append(current.Lines, line)
		if len(current.Lines) > linesOfAStage {
			current.Lines = current.Lines[1:]
			current.Earlier++
		}
	}
	markEnds(stages, change.Change)
	return stages[max(0, len(stages)-stagesShown):]
}

func markEnds(stages []stage, change wire.Change) {
	if len(stages) == 0 {
		return
	}
	last := &stages[len(stages)-1]
	last.Ended = change.FinishedAt
	switch {
	case change.Waiting != nil:
		last.State = "waiting"
	case !change.Finished():
		last.State = wire.StateRunning
	case last.Phase == wire.PhaseRollback && change.State != wire.StateIncomplete:
	case change.State != wire.StateSucceeded && change.State != wire.StateUnchanged:
		last.State = change.State
	}
	// The stage before a rollback is the one that did not finish. A retry begins with the rollback of an earlier change.
	if at := slices.IndexFunc(stages, func(s stage) bool { return s.Phase == wire.PhaseRollback }); at > 0 && change.Kind != wire.KindRetry {
		stages[at-1].State = "failed"
	}
}

func (v *visit) change() (page, error) {
	which := v.whichChange()
	change, err := v.Changes.Follow(v.ctx, v.who, which, 0, 0)
	if err != nil {
		return page{}, err
	}
	choices, err := v.Changes.Choices(v.ctx, v.who, which)
	if err != nil {
		return page{}, err
	}
	values := data{
		"Change": change.Change, "Stages": timelineOf(change), "May": choices, "Link": changeLink(change.Change),
		"Advice":    strings.ReplaceAll(plantext.Advice(change.Change), "NAME", change.Cluster),
		"Leftovers": change.Leftovers[:min(len(change.Leftovers), rowsOnPage)],
		"Outputs":   change.Outputs[:min(len(change.Outputs), rowsOnPage)],
		"Terms":     []string{}, "NoPlan": "",
	}
	shown := page{template: "change", section: "fleet", title: fmt.Sprintf("Change %d of %s", change.Number, change.Cluster), data: values}
	switch {
	case change.Waiting != nil && v.has(wire.RolePlanner):
		shown.every = regularly
		v.planOfHeld(values)
		return shown, nil
	case change.Finished():
		shown.every = sometimes
	default:
		shown.every = often
	}
	values["Plan"], err = v.Changes.PlanSummary(v.ctx, v.who, which)
	return shown, err
}

// planOfHeld plans once for each stream, since that asks the nodes.
func (v *visit) planOfHeld(values data) {
	if v.tail.held == nil {
		pending, err := v.Changes.Plan(v.ctx, v.who, v.whichChange())
		if err != nil {
			values["Plan"] = (*plantext.Summary)(nil)
			values["NoPlan"] = err.Error()
			return
		}
		v.tail.held = &pending
	}
	values["Plan"] = plantext.Summarize(v.tail.held.Preview)
	values["Terms"] = v.tail.held.Terms
}

func (v *visit) backToChange(change wire.Change, err error) (page, error) {
	return v.goTo(changeLink(change)), err
}

func (v *visit) cancelChange() (page, error) {
	return v.backToChange(v.Changes.Cancel(v.ctx, v.who, v.whichChange()))
}

func (v *visit) approveChange() (page, error) {
	approval := wire.ApprovalRequest{IfPlan: v.r.PostFormValue("plan"), Reason: v.r.PostFormValue("reason")}
	if approval.IfPlan == "" {
		return page{}, problem.New("the approval names no plan", "open the change's page again")
	}
	return v.backToChange(v.Changes.Approve(v.ctx, v.who, v.whichChange(), approval))
}

func (v *visit) rejectChange() (page, error) {
	return v.backToChange(v.Changes.Reject(v.ctx, v.who, v.whichChange(), wire.RejectionRequest{Reason: v.r.PostFormValue("reason")}))
}
