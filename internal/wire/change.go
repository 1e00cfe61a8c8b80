package wire

import (
	"fmt"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// States of a change.
const (
	StateQueued    = "queued"
	StateRunning   = "running"
	StateSucceeded = "succeeded"
	StateUnchanged = "unchanged"
	// StateRefused means bad input or an unsafe change; nothing was touched.
	StateRefused = "refused"
	// StateRolledBack and StateCancelled mean that all was undone.
	StateRolledBack = "rolled_back"
	StateCancelled  = "cancelled"
	// StateIncomplete means that the change failed and was not wholly undone.
	StateIncomplete = "incomplete"
)

// Change is the record of one request and how it went.
type Change struct {
	ID           string `json:"id"`
	Project      string `json:"project"`
	Cluster      string `json:"cluster"`
	ClusterUID   string `json:"cluster_uid"`
	Number       int    `json:"number"`
	Kind         string `json:"kind"`
	Summary      string `json:"summary"`
	Actor        string `json:"actor"`
	State        string `json:"state"`
	Phase        Phase  `json:"phase,omitempty"`
	FromRevision int    `json:"from_revision"`
	ToRevision   int    `json:"to_revision"`

	// Waiting is set while the change is held, WasHeld from then on, and Decision once someone has decided about it.
	WasHeld  bool      `json:"was_held,omitempty"`
	Waiting  *Waiting  `json:"waiting,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	// Fields is what the request changed, or would have, in the cluster's definition.
	Fields   []cluster.FieldChange `json:"fields,omitempty"`
	Failure  *Failure              `json:"failure,omitempty"`
	Problems problem.List          `json:"problems,omitempty"`
	Warnings []string              `json:"warnings,omitempty"`
	// Outputs is what the steps of an operation have printed.
	Outputs []StepOutput `json:"outputs,omitempty"`
	// Leftovers lists what the change could neither finish nor undo.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Committed is set when the change was carried out, even if it is incomplete because of what is left over.
	Committed bool `json:"committed,omitempty"`
	// Stuck is set when the change halted, and needs a retry or an abandon.
	Stuck bool `json:"stuck,omitempty"`
	// Next is the number of the change that carries this one's request on, and Previous that of the one that began it.
	Next     int `json:"next,omitempty"`
	Previous int `json:"previous,omitempty"`

	CreatedAt  time.Time `json:"created_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	UIURL      string    `json:"ui_url,omitempty"`
}

// Finished reports whether the change has ended.
func (c Change) Finished() bool { return c.State != StateQueued && c.State != StateRunning }

// AwaitsApproval reports whether the change waits for a person, rather than for a time.
func (c Change) AwaitsApproval() bool { return c.Waiting != nil && c.Waiting.For == WaitApproval }

// Reason says why the change did not succeed, or is empty.
func (c Change) Reason() string {
	switch {
	case len(c.Problems) > 0:
		return c.Problems.Error()
	case c.Failure != nil:
		return c.Failure.Error()
	}
	return ""
}

// Failure says where a change went wrong.
type Failure struct {
	Phase Phase  `json:"phase,omitempty"`
	Node  string `json:"node,omitempty"`
	Step  string `json:"step,omitempty"`
	Cause string `json:"cause"`
	// Unreachable is set when the cause is that the node's agent did not answer.
	Unreachable bool `json:"unreachable,omitempty"`
	// Output is the end of the command's output or of the service's log.
	Output string `json:"output,omitempty"`
}

// Error leaves the output out, because errors go into Temporal's history.
func (f *Failure) Error() string {
	switch {
	case f.Node == "":
		return f.Cause
	case f.Step == "":
		return fmt.Sprintf("%s: %s", f.Node, f.Cause)
	}
	return fmt.Sprintf("%s: %s: %s", f.Node, f.Step, f.Cause)
}

// Leftover is something that remains on a node.
type Leftover struct {
	Node string `json:"node"`
	What string `json:"what"`
	// Fenced marks a node that its provider keeps out of harm's way, and removes by itself when it can.
	Fenced bool `json:"fenced,omitempty"`
}

// Progress is one line of a change's log.
type Progress struct {
	Sequence int       `json:"sequence"`
	Time     time.Time `json:"time"`
	Phase    Phase     `json:"phase"`
	Message  string    `json:"message"`
}

// ChangeProgress is a change with its log, or the part of it that was asked for.
type ChangeProgress struct {
	Change
	Progress []Progress `json:"progress"`
}

// StepOutput is what one step has printed.
type StepOutput struct {
	Node string `json:"node"`
	Step string `json:"step"`
	Text string `json:"text"`
}
