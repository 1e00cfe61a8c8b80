// Package jobs runs users' jobs on a node. A job outlives the agent, and begins at most once.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/pattern"
	"caravan/internal/sys/wait"
)

const (
	// stopGrace is the time from SIGTERM to SIGKILL.
	stopGrace = 10 * time.Second
	// newsWait is how long a call waits for something to tell.
	newsWait = time.Second
	// memory is how long a job is remembered, for a control plane that is restored from a backup.
	memory = 90 * 24 * time.Hour
)

var plainID = pattern.New(`^[a-z0-9-]{1,64}$`)

// Keeper has the node's jobs.
type Keeper struct {
	Host process.Host
	// Download reads JOB/NAME from a worker.
	Download func(ctx context.Context, name string) io.ReadCloser

	mu sync.Mutex
	// fetching maps each job that is being prepared to what calls that off.
	fetching map[string]context.CancelFunc
	// unsaved maps a job to why it could not begin, if its record lacks that.
	unsaved sync.Map
}

// Serve carries out a request.
func (k *Keeper) Serve(ctx context.Context, request protocol.JobRequest) (status protocol.JobStatus, err error) {
	if !plainID.MatchString(request.ID) {
		return status, fmt.Errorf("%q is not the id of a job", request.ID)
	}
	j := k.job(request.ID)
	if err := k.obey(j, request); err != nil || request.Forget {
		return status, err
	}
	first := ""
	wait.Until(ctx, newsWait, func() bool {
		status, err = k.look(j, request.Offsets)
		first = cmp.Or(first, status.Phase)
		hasOutput := len(status.Output[0].Data)+len(status.Output[1].Data) > 0
		return err != nil || hasOutput || status.Phase != first || status.Phase == protocol.JobEnded
	})
	return status, err
}

func (k *Keeper) obey(j job, request protocol.JobRequest) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	status, noted, err := k.statusOf(j)
	switch {
	case err != nil:
		return err
	case request.Forget && status.Phase == protocol.JobEnded:
		return j.forget(noted, status)
	case request.Stop && status.Phase != protocol.JobEnded && !noted.Stopped:
		noted.Stopped = true
		return k.stop(j, noted)
	case request.Start != nil && status.Phase == protocol.JobUnknown:
		return k.begin(j, *request.Start)
	}
	return nil
}

// stop notes why a job ends before it sends any signal, so that a later agent goes on with it.
func (k *Keeper) stop(j job, noted record) error {
	if cancel := k.fetching[j.id]; cancel != nil {
		cancel()
	}
	if err := j.save(noted); err != nil {
		return err
	}
	if leader, isOnRecord := k.Host.JobLeader(j.id); isOnRecord {
		go func() { _ = leader.StopGroup(stopGrace) }()
	}
	return nil
}

func (k *Keeper) look(j job, offsets [2]int64) (protocol.JobStatus, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	status, _, err := k.statusOf(j)
	// The output is read second, so that none of it can come after the end.
	hasEnded := status.Phase == protocol.JobEnded
	for stream, path := range j.outputPaths() {
		dropOldOutput(path)
		status.Output[stream] = readOutput(path, offsets[stream], hasEnded)
		if hasEnded && status.Output[stream].More {
			status.Phase = protocol.JobRunning
		}
	}
	return status, err
}

func (k *Keeper) statusOf(j job) (protocol.JobStatus, record, error) {
	noted, err := j.load()
	if err != nil {
		return protocol.JobStatus{}, noted, err
	}
	if cause, isUnsaved := k.unsaved.Load(j.id); isUnsaved {
		noted.Error = cause.(string)
	}
	status := j.status(noted)
	if k.fetching[j.id] != nil {
		status.Phase = protocol.JobFetching
	}
	return status, noted, nil
}

// Tend ends the jobs that are out of time, and keeps their output within bounds. It needs no worker.
func (k *Keeper) Tend(now time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	entries, _ := os.ReadDir(filepath.Join(k.Host.StateDir, openDir))
	for _, entry := range entries {
		if err := k.tend(k.job(entry.Name()), now); err != nil {
			slog.Warn("cannot look after a job", "job", entry.Name(), "error", err)
		}
	}
}

func (k *Keeper) tend(j job, now time.Time) error {
	status, noted, err := k.statusOf(j)
	if err != nil {
		return err
	}
	for _, path := range j.outputPaths() {
		dropOldOutput(path)
	}
	if status.Phase != protocol.JobRunning || now.Before(noted.Deadline) && !noted.Stopped {
		return nil
	}
	if noted.Stopped || noted.TimedOut {
		return k.finishStopping(j, noted, now)
	}
	noted.TimedOut = true
	return k.stop(j, noted)
}

// finishStopping is for a job whose agent died while it gave the job its grace.
func (k *Keeper) finishStopping(j job, noted record, now time.Time) error {
	leader, _ := k.Host.JobLeader(j.id)
	if now.Sub(noted.SavedAt) < stopGrace {
		return nil
	}
	return leader.StopGroup(0)
}

// Prune deletes the records of jobs that were forgotten long ago.
func (k *Keeper) Prune(now time.Time) {
	dir := filepath.Join(k.Host.StateDir, recordDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		noted, err := k.job(entry.Name()).load()
		if err == nil && noted.End != nil && now.Sub(noted.SavedAt) > memory {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
