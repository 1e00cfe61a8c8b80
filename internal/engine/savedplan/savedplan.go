// Package savedplan turns the preview of an apply into a file, and says whether that file's plan still holds.
// The store keeps nothing of it.
package savedplan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"caravan/internal/document"
	"caravan/internal/engine/draft"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/packed"
	"caravan/internal/wire"
)

// maxSealedBytes, in base64, just fit in a request.
const maxSealedBytes = 23 << 20

// Inputs maps the parts of an apply, such as "cluster db", to the digests of what each depends on.
type Inputs map[string]map[string]string

// Contents is what the seal keeps.
type Contents struct {
	Request   wire.ApplyRequest `json:"request"`
	Inputs    Inputs            `json:"inputs"`
	PlannedBy string            `json:"planned_by"`
	// Replaces lists the waiting changes that the preview has said it would withdraw.
	Replaces []string `json:"replaces,omitempty"`
}

// Save makes the file. The items must hold no secret.
func Save(records *store.Store, project string, contents Contents, items []wire.Applied) (*wire.SavedPlan, error) {
	contents.Request = shaping(contents.Request)
	plain, err := packed.Marshal(contents)
	if err != nil {
		return nil, fmt.Errorf("packing the plan: %w", err)
	}
	if len(plain) > maxSealedBytes {
		return nil, problem.New("the plan would be larger than 23 MiB", "plan the files in parts")
	}
	plan := &wire.SavedPlan{
		Format: wire.PlanFormat, Project: project, PlannedBy: contents.PlannedBy, PlannedAt: time.Now().UTC(), Items: document.ValueOf(items),
	}
	plan.Sealed = records.Seal(labelOf(plan.Ticket()), plain)
	return plan, nil
}

func labelOf(ticket wire.PlanTicket) string { return "plan/" + ticket.Project + "/" + ticket.Readable }

// shaping returns the parts of a request that make its plan what it is. The rest is for whoever applies it to say.
func shaping(request wire.ApplyRequest) wire.ApplyRequest {
	return withShaping(wire.ApplyRequest{}, request)
}

func withShaping(request, planned wire.ApplyRequest) wire.ApplyRequest {
	request.Files = planned.Files
	request.IfRevision = planned.IfRevision
	request.KeepFailed = planned.KeepFailed
	request.IgnoreChecks = planned.IgnoreChecks
	request.Strict = planned.Strict
	request.AdoptFrom = planned.AdoptFrom
	request.RefreshTemplates = planned.RefreshTemplates
	request.Set = planned.Set
	request.Prune = planned.Prune
	return request
}

// Open reads the plan that a request names. The contents have that request, with the plan's files and options in it.
func Open(records *store.Store, project string, request wire.ApplyRequest) (Contents, error) {
	var contents Contents
	ticket := *request.Plan
	if document.ValueOf(shaping(request)) != document.ValueOf(wire.ApplyRequest{}) || len(request.IfPlans) > 0 || request.SavePlan {
		return contents, problem.New("a saved plan has its own files and options", "give them when the plan is made")
	}
	if ticket.Project != project {
		cause := "the plan is for project " + problem.Quote(ticket.Project) + ", and this is " + project
		return contents, problem.New(cause, "use a token of that project")
	}
	plain, err := records.Unseal(labelOf(ticket), ticket.Sealed)
	if err != nil {
		return contents, problem.New("the plan has been edited, or another control plane has made it", "make it again")
	}
	if err := packed.Unmarshal(plain, &contents); err != nil {
		return contents, fmt.Errorf("unpacking the plan: %w", err)
	}
	contents.Request = withShaping(request, contents.Request)
	return contents, nil
}

// Compare says, for each part that can still be planned, what has changed since.
func (saved Inputs) Compare(now Inputs) (problems problem.List) {
	for _, part := range slices.Sorted(maps.Keys(now)) {
		differing := draft.Differing(saved[part], now[part])
		if len(differing) > 0 || len(saved[part]) != len(now[part]) {
			problems.Add(part, draft.StalePlan{Differing: differing}.Cause(), "make a new plan")
		}
	}
	return problems
}
