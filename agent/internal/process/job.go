package process

import (
	"slices"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
)

// The script outlasts a SIGTERM to its group, so that the job has its grace, and its exit code is written down.
const jobScript = `trap : TERM; ` + commandScript

// Job is a command with a directory and files of its own.
type Job struct {
	ID      string
	Command protocol.Command
	// Dir is under the node's root. The others are absolute.
	Dir, StatusPath, OutputPath, ErrorPath string
}

func jobRecord(id string) string { return "job-" + id }

// StartJob starts a job. Its process is on record before it does anything.
func (h Host) StartJob(job Job) error {
	inDir := []string{"/bin/sh", "-c", `cd -- "$1" && shift && exec "$@"`, "caravan", job.Dir}
	_, err := h.start(launch{
		record:     jobRecord(job.ID),
		script:     jobScript,
		scriptArgs: []string{job.StatusPath},
		args:       slices.Concat(inDir, job.Command.Args),
		env:        job.Command.Env,
		logPath:    job.OutputPath,
		errorPath:  job.ErrorPath,
		scope:      h.commandScope,
	})
	return err
}

// JobLeader returns the process that leads a job's group, whether or not it still runs.
func (h Host) JobLeader(id string) (leader proc.ID, isOnRecord bool) {
	leader, err := durable.ReadJSON[proc.ID](h.state(protocol.ProcessDir, jobRecord(id)))
	return leader, err == nil
}

// ForgetJob deletes the record of a job's process.
func (h Host) ForgetJob(id string) error { return h.stop(jobRecord(id), time.Second) }
