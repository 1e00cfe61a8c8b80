package starter

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"caravan/internal/problem"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/shell"
	"caravan/internal/wire"
)

const maxPlanBytes = 256 << 20

// writePlan does nothing without a plan.
func (a *app) writePlan(path string, plan *wire.SavedPlan) error {
	if plan == nil {
		return nil
	}
	text, err := json.MarshalIndent(plan, "", "  ")
	if err != nil {
		return err
	}
	if err := durable.WriteFile(path, append(text, '\n'), 0o644); err != nil {
		return problem.List{{File: path, Cause: "the plan cannot be saved: " + err.Error(), Fix: "check the path"}}
	}
	a.note("The plan is saved. Apply it with: caravan apply --plan %s", shell.Join([]string{path}))
	return nil
}

func readPlan(path string) (*wire.PlanTicket, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	var plan wire.SavedPlan
	err = json.NewDecoder(io.LimitReader(file, maxPlanBytes)).Decode(&plan)
	refusal := problem.Problem{File: path, Fix: "save one with `caravan apply -f FILES --dry-run --out PLAN`, and keep it as it is"}
	switch {
	case err != nil:
		refusal.Cause = "this is not a whole plan: " + err.Error()
	case plan.Format > wire.PlanFormat:
		refusal.Cause, refusal.Fix = fmt.Sprintf("the plan has the format %d", plan.Format), "apply it with the release that made it"
	case plan.Format < 1 || len(plan.Sealed) == 0:
		refusal.Cause = "this is not a plan"
	default:
		return new(plan.Ticket()), nil
	}
	return nil, problem.List{refusal}
}
