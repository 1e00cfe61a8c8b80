package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/proc"
	"caravan/internal/wait"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 15 * time.Second
	// stableAfter is how long a service must run for its back-off to start over.
	stableAfter = 30 * time.Second
)

// unit is one supervised service.
type unit struct {
	definition protocol.Service
	// logStart is where the output of this definition begins in the service's log.
	logStart int64
	// abandon ends the supervision, and returns once no new process can be started.
	abandon func()

	mu    sync.Mutex
	state unitState
}

type unitState struct {
	process  proc.ID
	exits    int
	lastExit string
}

func (s *Supervisor) launch(definition protocol.Service) *unit {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	u := &unit{definition: definition, logStart: process.LogSize(s.host.LogPath(definition.Name)), abandon: func() { cancel(); <-done }}
	go func() {
		defer close(done)
		s.supervise(ctx, u)
	}()
	return u
}

func (s *Supervisor) supervise(ctx context.Context, u *unit) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		reason := s.runOnce(ctx, u)
		if ctx.Err() != nil {
			return
		}
		u.update(func(state *unitState) { *state = unitState{exits: state.exits + 1, lastExit: reason} })
		s.tell(protocol.ServiceChange{Service: u.definition.Name, State: protocol.ServiceExited, Reason: reason})
		if time.Since(began) > stableAfter {
			backoff = firstBackoff
		}
		if !wait.Sleep(ctx, backoff) {
			return
		}
	}
}

func (s *Supervisor) runOnce(ctx context.Context, u *unit) (reason string) {
	running := s.host.AdoptService(u.definition.Name)
	if running == nil {
		var err error
		running, err = s.host.StartService(u.definition.Name, slices.Concat(u.definition.Args, u.definition.OnceArgs), u.definition.Env)
		if err != nil {
			return err.Error()
		}
		s.tell(protocol.ServiceChange{Service: u.definition.Name, State: protocol.ServiceStarted})
	}
	u.update(func(state *unitState) { state.process = running.ID })
	select {
	case reason = <-running.Exited:
		running.KillOrphans()
	case <-ctx.Done():
	}
	return reason
}

func (u *unit) update(change func(*unitState)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	change(&u.state)
}

func (u *unit) current() unitState {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.state
}
