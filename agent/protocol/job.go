package protocol

import "context"

// RouteJob is served by agents, and RouteJobFiles by workers, where JOB/NAME follows it.
const (
	RouteJob      = "/v1/job"
	RouteJobFiles = "/agent/v1/jobs/"
)

// KeptJobOutputBytes is how much of the end of each of a job's two streams is kept.
const KeptJobOutputBytes = 8 << 20

// JobRequest asks how a job is doing, and waits a moment for news. It is safe to repeat.
type JobRequest struct {
	ID string `json:"id"`
	// Start has the job begin, unless it ever has on this node.
	Start *JobStart `json:"start,omitempty"`
	// Stop ends the job, or keeps it from ever beginning.
	Stop bool `json:"stop,omitempty"`
	// Forget deletes the files and the output of a job that has ended.
	Forget bool `json:"forget,omitempty"`
	// Offsets says how much of the standard output and the standard error the caller has.
	Offsets [2]int64 `json:"offsets"`
}

// JobStart is a command that runs in a new directory, into which some files have been fetched.
type JobStart struct {
	Command Command   `json:"command"`
	Files   []JobFile `json:"files"`
}

// JobFile has no digest if the workers do not know it.
type JobFile struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256,omitempty"`
}

// Phases of a job on its node.
const (
	JobUnknown  = "unknown"
	JobFetching = "fetching"
	JobRunning  = "running"
	// JobEnded is reported with the last of the output.
	JobEnded = "ended"
)

// JobStatus is how a job is doing.
type JobStatus struct {
	Phase string `json:"phase"`
	// HasBegun is set once the command has been started.
	HasBegun bool `json:"has_begun,omitempty"`
	// ExitCode is missing if the command did not run, or was not seen to exit.
	ExitCode *int `json:"exit_code,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
	TimedOut bool `json:"timed_out,omitempty"`
	// Error says why the job could not begin.
	Error  string       `json:"error,omitempty"`
	Output [2]JobOutput `json:"output"`
}

// JobOutput is the next piece of a stream. It begins after the offset that was asked for if the node no longer has that.
type JobOutput struct {
	Offset int64  `json:"offset"`
	Data   []byte `json:"data,omitempty"`
	More   bool   `json:"more,omitempty"`
}

// Job starts, stops or looks at a job.
func (c *Client) Job(ctx context.Context, to Target, request JobRequest) (JobStatus, error) {
	return call[JobStatus](ctx, c, to, RouteJob, request)
}
