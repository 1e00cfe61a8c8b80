package wire

import (
	"strings"
	"time"
	"unicode"

	"caravan/internal/problem"
)

// SignalReview has a change that is held look again at what it waits for.
const SignalReview = "review"

// What a change can be held for.
const (
	WaitApproval = "approval"
	// WaitCluster is for the change of another cluster, which the same apply has put first.
	WaitCluster = "cluster"
	WaitWindow  = "window"
	// WaitTurn keeps the changes that one window lets through in the order in which they were asked for.
	WaitTurn = "turn"
)

// Waiting says what holds a change back. Such a change is queued, but others go before it.
type Waiting struct {
	For string `json:"for" enum:"approval,cluster,window,turn"`
	// Until is when the request for approval expires, or when the window opens.
	Until   time.Time `json:"until,omitzero"`
	Cluster string    `json:"cluster,omitempty"`
}

func (w Waiting) String() string {
	switch w.For {
	case WaitApproval:
		return "waits for approval, until " + Moment(w.Until)
	case WaitWindow:
		return "waits for the maintenance window that opens at " + Moment(w.Until)
	case WaitTurn:
		return "waits for an earlier change to begin"
	}
	return "waits for cluster " + w.Cluster
}

// Moment writes a time for readers in any zone.
func Moment(at time.Time) string { return at.UTC().Format(time.DateTime) + " UTC" }

// What people can decide about a change that has not begun.
const (
	Approved = "approved"
	// Overridden lets the change start without an approval, and outside the windows.
	Overridden = "overridden"
	Rejected   = "rejected"
	Withdrawn  = "withdrawn"
)

// Decision is what someone has decided about a change.
type Decision struct {
	Verdict string    `json:"verdict" enum:"approved,overridden,rejected,withdrawn"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	Reason  string    `json:"reason,omitempty"`
	// Plan is the digest of the plan that is approved.
	Plan string `json:"plan,omitempty"`
}

// Is takes nil for no decision.
func (d *Decision) Is(verdict string) bool { return d != nil && d.Verdict == verdict }

func (d *Decision) String() string {
	text := d.Verdict + " by " + d.By
	if d.Plan != "" {
		text += ", for the plan " + d.Plan
	}
	if d.Reason != "" {
		text += ": " + d.Reason
	}
	return text
}

// ApprovalRequest approves a change.
type ApprovalRequest struct {
	// IfPlan refuses the approval unless the change's plan has this digest.
	IfPlan string `json:"if_plan,omitempty" maxLength:"64"`
	Reason string `json:"reason,omitempty"`
	// Override is an admin's reason to have the change start now, whoever has asked for it.
	Override string `json:"override,omitempty"`
}

// RejectionRequest rejects a change.
type RejectionRequest struct {
	Reason string `json:"reason,omitempty"`
}

// PendingPlan is what a change that is held would do if it started now.
type PendingPlan struct {
	Preview *Preview `json:"preview"`
	// Terms says what the request asks for or allows beyond that, such as a command in full.
	Terms []string `json:"terms,omitempty"`
}

// HoldReview is all that the workflow knows of a change that is held.
type HoldReview struct {
	Waiting *Waiting `json:"waiting,omitempty"`
	// Pause is the time until Waiting.Until.
	Pause time.Duration `json:"pause,omitempty"`
	// Ending is set for a change that will never start.
	Ending *Ending `json:"ending,omitempty"`
	// Begun is set when the change is past waiting, and in the hands of another run.
	Begun bool `json:"begun,omitempty"`
}

const maxReasonLength = 500

// CheckReason adds what is wrong with a reason that a person gives, if there is one.
func CheckReason(problems *problem.List, path, reason string) {
	switch {
	case reason != "" && strings.TrimSpace(reason) == "":
		problems.Add(path, "the reason is blank", "say why in a few words")
	case len(reason) > maxReasonLength || strings.ContainsFunc(reason, unicode.IsControl):
		problems.Add(path, "the reason is too long, or holds a control character", "write up to 500 bytes, on one line")
	}
}
