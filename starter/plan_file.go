package starter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/shell"
	"caravan/internal/wire"
)

// Limits on a plan's file. Decoding takes a few hundred bytes for each mark, so the size alone does not bound the memory.
const (
	maxPlanBytes = 48 << 20
	maxPlanMarks = 500_000
)

func checkPlanSize(path string, content []byte) error {
	marks := 0
	for _, mark := range []byte(",[{") {
		marks += bytes.Count(content, []byte{mark})
	}
	if len(content) <= maxPlanBytes && marks <= maxPlanMarks {
		return nil
	}
	cause := fmt.Sprintf("a plan can have %d MiB and %d commas and opening brackets, and this has more", maxPlanBytes>>20, maxPlanMarks)
	return problem.List{{File: path, Cause: cause, Fix: "plan fewer clusters at a time"}}
}

// writePlan does nothing without a plan.
func (a *app) writePlan(path string, plan *wire.SavedPlan) error {
	if plan == nil {
		return nil
	}
	text, err := json.MarshalIndent(plan, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if err := checkPlanSize(path, text); err != nil {
		return err
	}
	if err := durable.WriteFile(path, text, 0o644); err != nil {
		return problem.List{{File: path, Cause: "the plan cannot be saved: " + err.Error(), Fix: "check the path"}}
	}
	a.note("The plan is saved. Apply it with: caravan apply --plan %s", shell.Join([]string{path}))
	return nil
}

func readPlanText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxPlanBytes+1))
	if err != nil {
		return "", unreadable(path, err)
	}
	if err := checkPlanSize(path, content); err != nil {
		return "", err
	}
	return document.File{Name: path, Content: content}.TextUpTo(maxPlanBytes)
}

func readPlan(path string) (*wire.PlanTicket, error) {
	text, err := readPlanText(path)
	if err != nil {
		return nil, err
	}
	// The items stay as they are written: a Value would decode and encode them, which the ticket does anyway.
	var file struct {
		wire.SavedPlan
		Items json.RawMessage `json:"items"`
	}
	err = json.Unmarshal([]byte(text), &file)
	plan := file.SavedPlan
	plan.Items = document.Value(file.Items)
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
