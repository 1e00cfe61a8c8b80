package wire

import (
	"net/http"
	"time"
)

// How a call in the audit log has ended.
const (
	CallDone    = "done"
	CallRefused = "refused"
	CallFailed  = "failed"
	// CallUnknown means that it is still under way, or that the worker died before it had ended.
	CallUnknown = "unknown"
)

// OutcomeOf says how a call has ended that was answered with an HTTP status.
func OutcomeOf(status int) string {
	switch {
	case status >= http.StatusInternalServerError:
		return CallFailed
	case status >= http.StatusBadRequest:
		return CallRefused
	}
	return CallDone
}

// AuditEntry is one call that could change something, or give out secrets or data.
type AuditEntry struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Project string    `json:"project"`
	Actor   string    `json:"actor"`
	// Role is empty when the actor is a part of Caravan.
	Role string `json:"role,omitempty"`
	// From is the address that the call came from.
	From string `json:"from,omitempty"`
	// Action is the id of the API's operation.
	Action  string   `json:"action"`
	Targets []string `json:"targets,omitempty"`
	Detail  string   `json:"detail,omitempty"`
	// Command is that of an exec or a roll. Only members and admins see it.
	Command string `json:"command,omitempty"`
	// Override is an admin's reason to pass a cluster's policy by.
	Override string `json:"override,omitempty"`
	Outcome  string `json:"outcome" enum:"done,refused,failed,unknown"`
}

// AuditQuery picks entries, newest first. Each field that is given must match.
type AuditQuery struct {
	Actor       string    `query:"actor" maxLength:"200"`
	Target      string    `query:"target" maxLength:"200" doc:"The name of a cluster, or of anything else"`
	Since       time.Time `query:"since"`
	Before      string    `query:"before" maxLength:"64" doc:"The id of the last entry of the page before"`
	Limit       int       `query:"limit" minimum:"1" maximum:"1000" default:"50"`
	AllProjects bool      `query:"all_projects" doc:"For admins"`
}
