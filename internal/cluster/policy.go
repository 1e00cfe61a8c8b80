package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"caravan/internal/problem"
)

// What a policy can exempt.
const (
	// ExemptHealing is for the reactor's replacements of dead nodes.
	ExemptHealing = "healing"
	// ExemptReactor is for all that the reactor does.
	ExemptReactor = "reactor"
)

const (
	defaultApprovalTime = 72 * time.Hour
	shortestWait        = 5 * time.Second
	longestWait         = 31 * 24 * time.Hour
	maxApprovers        = 100
)

// Policy says what a change of the cluster has to wait for. Its methods take nil for a cluster without one.
type Policy struct {
	RequireApproval *bool `json:"require_approval,omitempty"`
	// Approvers names tokens. Without any, every member and admin of the project may approve.
	Approvers []string `json:"approvers,omitzero"`
	// ExpireAfter is how long a request waits for its approval.
	ExpireAfter string   `json:"expire_after,omitempty"`
	Windows     []Window `json:"windows,omitzero"`
	Exempt      []string `json:"exempt,omitzero"`
}

// RequiresApproval reports whether a second person must agree to each change.
func (p *Policy) RequiresApproval() bool {
	return p != nil && p.RequireApproval != nil && *p.RequireApproval
}

// Exempts reports whether the policy lists ExemptHealing or ExemptReactor.
func (p *Policy) Exempts(what string) bool { return p != nil && slices.Contains(p.Exempt, what) }

// BarsReactor reports whether the reactor may touch the nodes only through changes that are approved.
func (p *Policy) BarsReactor() bool { return p.RequiresApproval() && !p.Exempts(ExemptReactor) }

// HasApprover reports whether the token of a name is among those that may approve.
func (p *Policy) HasApprover(token string) bool {
	return p == nil || len(p.Approvers) == 0 || slices.Contains(p.Approvers, token)
}

// ApprovalTime is ExpireAfter, or its default.
func (p *Policy) ApprovalTime() time.Duration {
	given, _ := time.ParseDuration(p.ExpireAfter)
	return cmp.Or(given, defaultApprovalTime)
}

// Over returns the policy with the fields that it lacks taken from a weaker one.
func (p *Policy) Over(weaker *Policy) *Policy {
	if p == nil || weaker == nil {
		return cmp.Or(p, weaker)
	}
	merged := *p
	merged.RequireApproval = cmp.Or(p.RequireApproval, weaker.RequireApproval)
	merged.ExpireAfter = cmp.Or(p.ExpireAfter, weaker.ExpireAfter)
	if p.Approvers == nil {
		merged.Approvers = weaker.Approvers
	}
	if p.Windows == nil {
		merged.Windows = weaker.Windows
	}
	if p.Exempt == nil {
		merged.Exempt = weaker.Exempt
	}
	return &merged
}

// Check adds what is wrong with a policy.
func (p *Policy) Check(problems *problem.List) {
	if p == nil {
		return
	}
	if p.ExpireAfter != "" {
		checkWait(problems, "policy.expire_after", p.ExpireAfter)
	}
	if len(p.Approvers) > maxApprovers {
		problems.Add("policy.approvers", fmt.Sprintf("there are %d", len(p.Approvers)), fmt.Sprintf("list at most %d", maxApprovers))
	}
	for i, name := range p.Approvers {
		CheckName(problems, fmt.Sprintf("policy.approvers[%d]", i), name)
	}
	known := []string{ExemptHealing, ExemptReactor}
	for i, what := range p.Exempt {
		if !slices.Contains(known, what) {
			problems.Add(fmt.Sprintf("policy.exempt[%d]", i), problem.Quote(what)+" cannot be exempted", problem.Suggest(what, known))
		}
	}
	checkWindows(problems, p.Windows)
}

// checkWhole is Check for a policy to which no template adds anything more.
func (p *Policy) checkWhole(problems *problem.List) {
	p.Check(problems)
	if p != nil && p.RequireApproval == nil && (len(p.Approvers) > 0 || p.ExpireAfter != "") {
		problems.Add("policy", "it says how changes are approved, but not that they must be", "add require_approval: true")
	}
}

func checkWait(problems *problem.List, path, text string) {
	length, err := time.ParseDuration(text)
	if err != nil || length < shortestWait || length > longestWait {
		problems.Add(path, problem.Quote(text)+" is not a time between 5 seconds and 31 days", "write it like 90m, 4h or 72h")
	}
}
