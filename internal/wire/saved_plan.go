package wire

import (
	"time"

	"caravan/agent/protocol"
	"caravan/internal/document"
)

// PlanFormat is that of the plans which this release saves.
const PlanFormat = 1

// SavedPlan is the file of a plan.
type SavedPlan struct {
	Format    int       `json:"caravan_plan"`
	Project   string    `json:"project"`
	PlannedBy string    `json:"planned_by"`
	PlannedAt time.Time `json:"planned_at"`
	// Items is the list of Applied that the preview had, for people and programs to read.
	Items document.Value `json:"items"`
	// Sealed has the user's files, which may hold passwords, and the digests. Only the control plane can read it.
	Sealed []byte `json:"sealed"`
}

// PlanTicket is as much of a saved plan as it takes to apply it.
type PlanTicket struct {
	Project string `json:"project" maxLength:"64"`
	// Readable is the digest of the rest of the file. The seal covers it, so that nobody can make a plan look like another.
	Readable string `json:"readable" maxLength:"100"`
	Sealed   []byte `json:"sealed"`
}

// Ticket does not depend on how the file is laid out.
func (p SavedPlan) Ticket() PlanTicket {
	readable := document.ValueOf([]any{p.Format, p.Project, p.PlannedBy, p.PlannedAt, p.Items.Tree()})
	return PlanTicket{Project: p.Project, Readable: protocol.Digest([]byte(readable)), Sealed: p.Sealed}
}
