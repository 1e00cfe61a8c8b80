package wire

// BatchSize is the most nodes that one activity serves.
const BatchSize = 100

// Batches says how many activities a number of nodes takes.
func Batches(nodes int) int { return (nodes + BatchSize - 1) / BatchSize }

// BatchOf returns a task's share of a list.
func BatchOf[T any](all []T, task Task) []T {
	start := min(task.Batch*BatchSize, len(all))
	return all[start:min(start+BatchSize, len(all))]
}

// Outline is all that the Change workflow knows of a plan. The plan itself is in the store.
type Outline struct {
	Plugin string `json:"plugin,omitempty"`
	// Stale, Add and Remove count nodes: those left by earlier changes, new ones, and those that leave.
	Stale      int            `json:"stale,omitempty"`
	Add        int            `json:"add,omitempty"`
	Remove     int            `json:"remove,omitempty"`
	Stages     []StageOutline `json:"stages,omitempty"`
	KeepFailed bool           `json:"keep_failed,omitempty"`
	// Held is set, and nothing else, when the change has to wait after all.
	Held bool `json:"held,omitempty"`
	// Resume is set when the change takes up a stuck one.
	Resume *Resume `json:"resume,omitempty"`
}

// Resume says where a stuck change stopped.
type Resume struct {
	// Reached counts the stages that were begun and not undone.
	Reached int  `json:"reached"`
	Forward bool `json:"forward,omitempty"`
}

// StageOutline is a set of steps that run on their nodes at the same time.
type StageOutline struct {
	Phase        Phase  `json:"phase"`
	Summary      string `json:"summary"`
	Nodes        int    `json:"nodes"`
	NeedsUndo    bool   `json:"needs_undo,omitempty"`
	Irreversible bool   `json:"irreversible,omitempty"`
}

// Task is one activity's share of a change.
type Task struct {
	Change string `json:"change"`
	Phase  Phase  `json:"phase"`
	Stage  int    `json:"stage,omitempty"`
	Batch  int    `json:"batch,omitempty"`
}

// How a Change workflow can end.
const (
	// EndCommitted means that every phase was carried out.
	EndCommitted = "committed"
	EndUndone    = "undone"
	// EndHalted means that the change could go neither on nor back, or was told not to go back.
	EndHalted = "halted"
	// EndLost means that the workflow ended without saying how, as when it is terminated.
	EndLost = "lost"
	// EndDropped means that the change never began.
	EndDropped = "dropped"
)

// Ending is what a workflow reports when a change is over.
type Ending struct {
	Change    string `json:"change"`
	How       string `json:"how"`
	Cancelled bool   `json:"cancelled,omitempty"`
	Reason    string `json:"reason,omitempty"`
	// Restored marks a change that was under way when a backup was made. The nodes may have got further than its record.
	Restored bool `json:"restored,omitempty"`
	// Halt says why a rollback stopped.
	Halt string `json:"halt,omitempty"`
}

// Outcome is the result of a Change workflow.
type Outcome struct {
	State    string `json:"state"`
	Status   string `json:"status"`
	Revision int    `json:"revision"`
	Reason   string `json:"reason,omitempty"`
	// Held is set when the change has not begun, and goes back to waiting.
	Held bool `json:"held,omitempty"`
	// Next must run before any other change.
	Next *Ticket `json:"next,omitempty"`
}
