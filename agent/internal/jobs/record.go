package jobs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
)

// Directories of the agent's state.
const (
	recordDir = "jobs"
	// openDir has a directory for each job that is not forgotten, with its output and its exit code.
	openDir = "job-output"
)

// job names the places of one job.
type job struct {
	id   string
	host process.Host
}

func (k *Keeper) job(id string) job { return job{id: id, host: k.Host} }

func (j job) recordPath() string { return filepath.Join(j.host.StateDir, recordDir, j.id) }
func (j job) openPath() string   { return filepath.Join(j.host.StateDir, openDir, j.id) }
func (j job) statusPath() string { return filepath.Join(j.openPath(), "status") }
func (j job) workDir() string    { return filepath.Join(protocol.SharedDir, "jobs", j.id) }

func (j job) outputPaths() [2]string {
	return [2]string{filepath.Join(j.openPath(), "stdout"), filepath.Join(j.openPath(), "stderr")}
}

// record is what survives a power cut.
type record struct {
	SavedAt time.Time `json:"saved_at"`
	// Boot is set just before the command is started.
	Boot     string    `json:"boot,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	Stopped  bool      `json:"stopped,omitempty"`
	TimedOut bool      `json:"timed_out,omitempty"`
	Error    string    `json:"error,omitempty"`
	// End is all that is left of a job that is forgotten.
	End *protocol.JobStatus `json:"end,omitempty"`
}

func (j job) load() (record, error) {
	noted, err := durable.ReadJSON[record](j.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	return noted, err
}

func (j job) save(noted record) error {
	noted.SavedAt = time.Now()
	if err := os.MkdirAll(filepath.Dir(j.recordPath()), 0o700); err != nil {
		return err
	}
	if err := durable.WriteJSON(j.recordPath(), noted); err != nil {
		return err
	}
	return durable.Sync(j.host.StateDir)
}

func (j job) status(noted record) protocol.JobStatus {
	if noted.End != nil {
		return *noted.End
	}
	status := protocol.JobStatus{Phase: protocol.JobEnded, Stopped: noted.Stopped, TimedOut: noted.TimedOut, Error: noted.Error}
	leader, isOnRecord := j.host.JobLeader(j.id)
	if isOnRecord && leader.Alive() && noted.Error == "" {
		status.Phase = protocol.JobRunning
		status.HasBegun = true
		return status
	}
	written, _ := os.ReadFile(j.statusPath())
	if code, err := strconv.Atoi(strings.TrimSpace(string(written))); err == nil {
		status.ExitCode = &code
	}
	// The record of a process is not synced, so its absence proves nothing after a reboot.
	mayHaveRun := isOnRecord || noted.Boot != proc.BootID()
	status.HasBegun = noted.Boot != "" && mayHaveRun && string(written) != process.NeverRan
	if !status.HasBegun && !noted.Stopped && noted.Error == "" {
		status.Phase = protocol.JobUnknown
	}
	return status
}

// forget also ends what the job has left running in the background.
func (j job) forget(noted record, end protocol.JobStatus) error {
	noted.End = &end
	if err := j.save(noted); err != nil {
		return err
	}
	for _, leftover := range proc.Marked(idVariable)[j.id] {
		leftover.Signal(syscall.SIGKILL)
	}
	return errors.Join(j.host.ForgetJob(j.id), j.removeWorkDir(), durable.RemoveTree(j.openPath()))
}

func (j job) removeWorkDir() error {
	err := j.host.Account().At(j.workDir(), durable.RemoveTree)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
