package jobs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
)

// idVariable tells a job its id, and marks its processes.
const idVariable = "CARAVAN_JOB_ID"

// begin fetches a job's files in the background, and then starts it. An agent that dies before that has started nothing.
func (k *Keeper) begin(j job, start protocol.JobStart) error {
	// An earlier agent may have got as far as the record. That goes before the rest, which proves that nothing ran.
	if err := durable.Remove(j.recordPath()); err != nil {
		return err
	}
	limit := protocol.Duration(start.Command.TimeoutSeconds, time.Hour)
	ctx, cancel := context.WithCancel(context.Background())
	if k.fetching == nil {
		k.fetching = map[string]context.CancelFunc{}
	}
	k.fetching[j.id] = cancel
	go func() {
		defer cancel()
		err := k.prepare(ctx, j, start.Files)
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.fetching, j.id)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			err = j.launch(start.Command, limit)
		}
		if err != nil {
			k.noteFailure(j, err)
			return
		}
		time.AfterFunc(limit, func() { k.Tend(time.Now()) })
	}()
	return nil
}

// noteFailure keeps the cause in memory if the disk will not take it, or the job would be tried for ever.
func (k *Keeper) noteFailure(j job, cause error) {
	if err := j.save(record{Error: cause.Error()}); err != nil {
		k.unsaved.Store(j.id, cause.Error())
	}
}

func (k *Keeper) prepare(ctx context.Context, j job, files []protocol.JobFile) error {
	if err := errors.Join(k.Host.ForgetJob(j.id), j.removeWorkDir(), durable.RemoveTree(j.openPath())); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(j.openPath(), 0o700), k.Host.Account().MakeDirs(j.workDir(), 0o750)); err != nil {
		return err
	}
	for _, file := range files {
		if err := k.fetch(ctx, j, file); err != nil {
			return fmt.Errorf("fetching %s: %w", file.Name, err)
		}
	}
	return nil
}

func (k *Keeper) fetch(ctx context.Context, j job, wanted protocol.JobFile) error {
	file, err := k.Host.Account().Create(filepath.Join(j.workDir(), filepath.Base(wanted.Name)), 0o750)
	if err != nil {
		return err
	}
	content := k.Download(ctx, j.id+"/"+url.PathEscape(wanted.Name))
	defer content.Close()
	sum := sha256.New()
	_, copyErr := io.Copy(io.MultiWriter(file, sum), content)
	if err := errors.Join(copyErr, file.Close()); err != nil {
		return err
	}
	if wanted.SHA256 != "" && wanted.SHA256 != hex.EncodeToString(sum.Sum(nil)) {
		return errors.New("the control plane's copy is damaged")
	}
	return nil
}

func (j job) launch(command protocol.Command, limit time.Duration) error {
	if err := j.save(record{Boot: proc.BootID(), Deadline: time.Now().Add(limit)}); err != nil {
		return err
	}
	vars := map[string]string{}
	maps.Copy(vars, command.Env.Vars)
	vars[idVariable] = j.id
	command.Env.Vars = vars
	output := j.outputPaths()
	return j.host.StartJob(process.Job{
		ID: j.id, Command: command, Dir: j.workDir(), StatusPath: j.statusPath(), OutputPath: output[0], ErrorPath: output[1],
	})
}
