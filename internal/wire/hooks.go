package wire

// What can become of a script on a node.
const (
	ScriptSucceeded = "succeeded"
	ScriptFailed    = "failed"
	ScriptSkipped   = "skipped"
	// ScriptNotRun means that an earlier script on the node failed.
	ScriptNotRun = "not_run"
	// ScriptUnknown means that the node did not report: it was cut off, or the change was cancelled.
	ScriptUnknown = "unknown"
)

// ScriptLog is how one script went on one node.
type ScriptLog struct {
	Change   int    `json:"change"`
	Phase    Phase  `json:"phase"`
	Node     string `json:"node"`
	Script   string `json:"script"`
	Status   string `json:"status"`
	ExitCode int    `json:"exit_code"`
	Millis   int64  `json:"duration_ms"`
	Reason   string `json:"reason,omitempty"`
	Output   string `json:"output"`
}

// ScriptPreview is a script that a node would run.
type ScriptPreview struct {
	Phase   Phase  `json:"phase"`
	Name    string `json:"name"`
	Skipped string `json:"skipped,omitempty"`
	HasUndo bool   `json:"has_undo"`
}

// RenderedScript is a script as one node would get it.
type RenderedScript struct {
	Node string `json:"node"`
	ScriptPreview
	Path string `json:"path"`
	Text string `json:"text"`
}

// HookSummary is one stored ConfigMap.
type HookSummary struct {
	Name string `json:"name"`
	// Role is script, config or batches.
	Role   string   `json:"role"`
	Stages []string `json:"stages,omitempty"`
	// Scripts are a config's, in order.
	Scripts []ScriptPreview `json:"scripts,omitempty"`
}

// HookRun is the input of a HookRun workflow: one stage of a change.
type HookRun struct {
	Task
	Summary string `json:"summary"`
	Nodes   int    `json:"nodes"`
}
