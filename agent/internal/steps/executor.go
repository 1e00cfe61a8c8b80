// Package steps carries out and takes back the steps of a change, under a journal.
package steps

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"caravan/agent/internal/journal"
	"caravan/agent/internal/process"
	"caravan/agent/internal/service"
)

// ErrUndone refuses steps of a change that is being taken back.
var ErrUndone = errors.New("the change has been undone")

// Executor runs steps on one node.
type Executor struct {
	Host           process.Host
	Services       *service.Supervisor
	Power          Power
	Download       func(ctx context.Context, digest string) io.ReadCloser
	DownloadBackup func(ctx context.Context, id string) io.ReadCloser

	mu     sync.Mutex
	active map[string]*activeChange
}

// activeChange lets the calls for one change take turns, and an undo interrupt the rest.
type activeChange struct {
	turn    sync.Mutex
	ctx     context.Context
	abort   context.CancelCauseFunc
	callers int
}

func (e *Executor) enter(change string) (active *activeChange, leave func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.active == nil {
		e.active = map[string]*activeChange{}
	}
	active = e.active[change]
	if active == nil {
		active = &activeChange{}
		active.ctx, active.abort = context.WithCancelCause(context.Background())
		e.active[change] = active
	}
	active.callers++
	return active, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		active.callers--
		if active.callers == 0 {
			active.abort(nil)
			delete(e.active, change)
		}
	}
}

func (e *Executor) withJournal(change string, active *activeChange, use func(*journal.Journal) error) error {
	active.turn.Lock()
	defer active.turn.Unlock()
	dir := e.journalDir(change)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	history, err := journal.Open(dir, change)
	if err != nil {
		return err
	}
	err = use(history)
	return errors.Join(err, history.Close())
}
