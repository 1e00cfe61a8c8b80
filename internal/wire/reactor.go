package wire

import (
	"cmp"
	"fmt"
	"time"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// The reactor's names in Temporal. Its histories are many and of little use later, so it has a namespace with a short retention.
const (
	ReactorNamespace = "caravan-reactor"
	ReactorQueue     = "caravan-reactor"
	WorkflowReactor  = "Reactor"
	SignalEvents     = "events"
	QueryProgress    = "progress"
	QueryMemory      = "memory"
	QueryState       = "state"
)

// ReactorID is the id of a project's Reactor workflow.
func ReactorID(project string) string { return "reactor/" + project }

// ReactorLoad says where formulas are. It takes one of Directory, Files and Git, a Config, or one of each.
type ReactorLoad struct {
	// Directory is on the control plane's machine. Files, named by their paths under the root, stand in for one that is not.
	Directory string          `json:"directory,omitempty"`
	Files     []document.File `json:"files,omitempty"`
	Git       *GitSource      `json:"git,omitempty"`
	// Config is a Salt master's config file. The other fields override its settings.
	Config          *document.File `json:"config,omitempty"`
	Environment     string         `json:"environment,omitempty"`
	Top             string         `json:"top,omitempty"`
	IntervalSeconds float64        `json:"interval_seconds,omitempty" minimum:"0.05" maximum:"60"`
	RefreshSeconds  float64        `json:"refresh_seconds,omitempty" minimum:"1" maximum:"31536000"`
	BeaconSeconds   float64        `json:"beacon_seconds,omitempty" minimum:"0.1" maximum:"3600"`
	// Webhooks maps the names that formulas use to URLs.
	Webhooks map[string]string `json:"webhooks,omitempty" maxProperties:"100"`
	DryRun   bool              `json:"dry_run,omitempty"`
}

// GitSource is a repository of formulas.
type GitSource struct {
	URL        string `json:"url"`
	Ref        string `json:"ref,omitempty"`
	Root       string `json:"root,omitempty"`
	Mountpoint string `json:"mountpoint,omitempty"`
}

// How a reactor can stand.
const (
	ReactorNone    = "none"
	ReactorRunning = "running"
	ReactorPaused  = "paused"
)

// ReactorStatus describes a project's reactor.
type ReactorStatus struct {
	Project string `json:"project"`
	State   string `json:"state" enum:"none,running,paused"`
	ReactorProgram
	ReactorCounts
	WorkflowID string `json:"workflow_id,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	UIURL      string `json:"ui_url,omitempty"`
	// Failure says why passes fail. Events wait meanwhile.
	Failure      string        `json:"failure,omitempty"`
	Interruption *Interruption `json:"interruption,omitempty"`
}

// Interruption is something that was done to a reactor's workflow in Temporal, since the last load.
type Interruption struct {
	// At is when Caravan noticed.
	At time.Time `json:"at"`
	// Cause is a word for what became of the workflow, such as cancelled, terminated, reset or deleted.
	Cause string `json:"cause"`
	// Damage says what was lost or repeated. It is empty if the reactor went on where it was.
	Damage string `json:"damage,omitempty"`
}

func (i Interruption) String() string {
	return fmt.Sprintf("The workflow was %s in Temporal, as noticed at %s. %s", i.Cause, i.At.Format(time.RFC3339),
		cmp.Or(i.Damage, "The reactor went on with all of its registers, events and actions."))
}

// ReactorProgram describes the formulas that a reactor runs.
type ReactorProgram struct {
	Sources  []string     `json:"sources,omitempty"`
	States   int          `json:"states"`
	LoadedAt time.Time    `json:"loaded_at,omitzero"`
	Warnings problem.List `json:"warnings,omitempty"`
	// RefreshProblems say why the last refresh was refused. The program from before it keeps running.
	RefreshProblems problem.List `json:"refresh_problems,omitempty"`
	// RefreshSeconds is 0 for formulas that were uploaded.
	RefreshSeconds float64 `json:"refresh_seconds,omitempty"`
	BeaconSeconds  float64 `json:"beacon_seconds,omitempty"`
}

// ReactorCounts are a reactor's totals since it was first loaded.
type ReactorCounts struct {
	Passes int64 `json:"passes"`
	// Events counts those that some state could match, and Skipped those of them that a state could not use.
	Events         int64     `json:"events"`
	Skipped        int64     `json:"skipped"`
	Actions        int64     `json:"actions"`
	PendingActions int       `json:"pending_actions"`
	LastPass       time.Time `json:"last_pass,omitzero"`
}

// How an action can stand.
const (
	ActionRunning   = "running"
	ActionSucceeded = "succeeded"
	ActionFailed    = "failed"
	// ActionSkipped means that there was nothing to do, or that it was not the moment.
	ActionSkipped = "skipped"
)

// Action is the record of something that the reactor did.
type Action struct {
	ID      string `json:"id"`
	State   string `json:"state"`
	Summary string `json:"summary"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	// Return is a runner's answer, and Nodes holds each node's.
	Return     document.Value `json:"return,omitempty"`
	Nodes      []NodeReturn   `json:"nodes,omitempty"`
	StartedAt  time.Time      `json:"started_at"`
	FinishedAt time.Time      `json:"finished_at,omitzero"`
}

// NodeReturn is how a function went on one node.
type NodeReturn struct {
	ID      string         `json:"id"`
	Return  document.Value `json:"return,omitempty"`
	Retcode int            `json:"retcode"`
	Error   string         `json:"error,omitempty"`
}

// KeyChange accepts, rejects or deletes the keys of the nodes whose id or name matches a glob.
type KeyChange struct {
	Match  string `json:"match" minLength:"1" maxLength:"512"`
	State  string `json:"state" enum:"accepted,rejected,deleted"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Override is an admin's reason to shut out nodes of a cluster that requires approval.
	Override string `json:"override,omitempty"`
}

// Key is a node's identity.
type Key struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	// State is pending, accepted, rejected or deleted.
	State string `json:"state"`
	// Fingerprint is the SHA-256 of the public key, once the node has shown one.
	Fingerprint string `json:"fingerprint,omitempty"`
}
