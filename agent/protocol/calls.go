package protocol

import "time"

// Routes that an agent serves to workers. All are POST with a JSON body.
const (
	RouteApply   = "/v1/apply"
	RouteUndo    = "/v1/undo"
	RouteInspect = "/v1/inspect"
	RouteLogs    = "/v1/logs"
	RouteExec    = "/v1/exec"
	RouteNote    = "/v1/note"
)

// Routes that workers serve to agents.
const (
	RouteEnrol  = "/agent/v1/enrol"
	RouteRenew  = "/agent/v1/renew"
	RouteEvents = "/agent/v1/events"
	RouteImages = "/agent/v1/images/"
	// RouteProgram is followed by an architecture. It gives a machine that boots the agent itself.
	RouteProgram = "/agent/v1/program/"
)

// Level rises whenever workers come to rely on something new in agents. A worker replaces an agent of a lower level.
const Level = 2

// MaxMessageBytes bounds a request or reply between a worker and an agent.
const MaxMessageBytes = 64 << 20

// Reply wraps an agent's answer to every call but exec. Spaces may precede it.
type Reply[Value any] struct {
	Value Value  `json:"value"`
	Error string `json:"error,omitempty"`
}

// ApplyRequest runs steps in order and stops at the first failure. Repeating it repeats no step.
type ApplyRequest struct {
	Change string `json:"change"`
	// Attempt is raised to run again the steps that failed under a lower one.
	Attempt int    `json:"attempt,omitempty"`
	Steps   []Step `json:"steps"`
	// Brief, if it is given, replaces the node's before any step runs.
	Brief *Brief `json:"brief,omitempty"`
}

// Brief is what an agent is to look after between changes.
type Brief struct {
	// Data lists directories under the node's root. Once one has held data, no service starts while it is empty.
	Data []string `json:"data,omitempty"`
	// Assumed is set when the plugin has not said that they hold data, so what comes and goes in them does not count.
	Assumed bool `json:"assumed,omitempty"`
	// Filled lists those of the directories that are known to have held data, whether or not the agent has seen it.
	Filled []string `json:"filled,omitempty"`
	// Archive is a directory whose files the agent ships to a worker, and then deletes.
	Archive string `json:"archive,omitempty"`
	// Teardown is a script to run when the node is taken off a host that it has to itself. It stays until another comes.
	Teardown string `json:"teardown,omitempty"`
}

// Note is what a worker leaves with a node, for a control plane whose records are older than the cluster.
type Note struct {
	Revision int    `json:"revision"`
	Sealed   []byte `json:"sealed,omitempty"`
}

// NoteRequest replaces the node's note, or without Put asks for it.
type NoteRequest struct {
	Put *Note `json:"put,omitempty"`
	// KeepNewer leaves a note of a higher revision as it is. The reply has the revision that the node is left with.
	KeepNewer bool `json:"keep_newer,omitempty"`
}

// Replaces reports whether the request takes the place of a note of some revision.
func (r NoteRequest) Replaces(revision int) bool {
	return r.Put != nil && (!r.KeepNewer || r.Put.Revision >= revision)
}

// UndoRequest takes back, in reverse, those of the steps that were begun. The change can then apply nothing more.
type UndoRequest struct {
	Change string `json:"change"`
	// Attempt is raised to run again a command whose undo failed under a lower one. Without it, every request does so.
	Attempt int      `json:"attempt,omitempty"`
	Steps   []string `json:"steps"`
}

// Result is how a step, or its undo, ended.
type Result struct {
	Step    string `json:"step"`
	Summary string `json:"summary"`
	Error   string `json:"error,omitempty"`
	// Output is the end of a command's output, or of a failing service's log.
	Output   string `json:"output,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	Millis   int64  `json:"millis,omitempty"`
	// NoUndo marks, in the reply to an undo, a command that ran and has no undo.
	NoUndo bool `json:"no_undo,omitempty"`
}

// InspectRequest asks for the node's live state.
type InspectRequest struct {
	// Bare asks only whether the agent answers.
	Bare bool `json:"bare,omitempty"`
	// LastWords asks for those of the services that have had a relapse.
	LastWords bool `json:"last_words,omitempty"`
	// Files maps a path to its expected digest.
	Files  map[string]string `json:"files,omitempty"`
	Probes map[string]Probe  `json:"probes,omitempty"`
	// Disks lists directories under the node's root whose free space is wanted.
	Disks []string `json:"disks,omitempty"`
	// Power asks for the machine's, and NeedsReboot has that say whether it needs one, which may take seconds.
	Power       bool `json:"power,omitempty"`
	NeedsReboot bool `json:"needs_reboot,omitempty"`
	// Watch names this request, and has the agent repeat it from now on and send a Report with its calls.
	// Such an inspection has no content of files.
	Watch string `json:"watch,omitempty"`
}

// Inspection is a node's live state.
type Inspection struct {
	// Version is the agent's.
	Version  string                   `json:"version,omitempty"`
	Image    string                   `json:"image,omitempty"`
	Files    map[string]FileStatus    `json:"files,omitempty"`
	Services map[string]ServiceStatus `json:"services,omitempty"`
	// Probes holds the answers of the probes that passed.
	Probes map[string]string `json:"probes,omitempty"`
	// Level is the agent's. The first agents send none.
	Level int `json:"level,omitempty"`
	// NoteRevision is that of the node's note, if it has one.
	NoteRevision int `json:"note_revision,omitempty"`
	// LostData lists the directories of the brief that have held data and are empty.
	LostData []string `json:"lost_data,omitempty"`
	// Backlog is set while the files of the brief's archive cannot be shipped.
	Backlog *Backlog `json:"backlog,omitempty"`
	// Disks lacks the directories that cannot be measured.
	Disks map[string]DiskSpace `json:"disks,omitempty"`
	// Account names the one that has the node's data, if any.
	Account string `json:"account,omitempty"`
	// WhyNoLimits is set if the node cannot enforce Limits.
	WhyNoLimits string `json:"why_no_limits,omitempty"`
	// CertificateEnds is when the agent's own certificate does.
	CertificateEnds time.Time   `json:"certificate_ends,omitzero"`
	Watch           WatchStatus `json:"watch,omitzero"`
	// Power is missing from the answer of an agent that does not know of it.
	Power *Power `json:"power,omitempty"`
}

// Power says how a node's machine stands to a reboot.
type Power struct {
	// Obstacle says why the agent cannot reboot it, or is empty.
	Obstacle    string `json:"obstacle,omitempty"`
	NeedsReboot bool   `json:"needs_reboot,omitempty"`
	// Error says why it is unknown whether it needs one.
	Error string `json:"error,omitempty"`
}

// FileStatus describes a file that exists.
type FileStatus struct {
	Digest string `json:"digest"`
	Mode   uint32 `json:"mode"`
	// Content is sent only when the digest is not the expected one.
	Content string `json:"content,omitempty"`
}

// ServiceStatus describes a service that the agent keeps.
type ServiceStatus struct {
	Fingerprint string `json:"fingerprint"`
	PID         int    `json:"pid,omitempty"`
	Ready       bool   `json:"ready"`
	Exits       int    `json:"exits"`
	// Relapses counts the exits after the service, as it is now defined, had first been ready.
	Relapses int `json:"relapses,omitempty"`
	// Streak counts the latest relapses that came in quick succession. It is 0 again once the service has stayed up.
	Streak int `json:"streak,omitempty"`
	// LastWords is an excerpt of what it wrote before its last exit, if that is asked for.
	LastWords string `json:"last_words,omitempty"`
	// Detail says why the service is not ready.
	Detail string `json:"detail,omitempty"`
}

// LogsRequest asks for the last lines of every log. The reply maps a log's name to its text.
type LogsRequest struct {
	Lines int `json:"lines"`
}

// ExecRequest runs a program for a user, outside any journal. The reply is a stream of ExecFrames.
type ExecRequest struct {
	Args  []string    `json:"args"`
	Env   Environment `json:"env,omitzero"`
	Stdin []byte      `json:"stdin,omitempty"`
}

// ExecFrame is a piece of output, or the end of the program.
type ExecFrame struct {
	Stdout   []byte `json:"stdout,omitempty"`
	Stderr   []byte `json:"stderr,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
}

// CertificateRequest asks for a certificate: with a token to enrol, without one to renew.
type CertificateRequest struct {
	Token string `json:"token,omitempty"`
	CSR   []byte `json:"csr"`
	// Address counts only for a node that has no declared one.
	Address string `json:"address,omitempty"`
	Level   int    `json:"level,omitempty"`
}

// CertificateReply holds the node's certificate and the CA's, in DER.
type CertificateReply struct {
	Certificate []byte `json:"certificate"`
	CA          []byte `json:"ca"`
}
