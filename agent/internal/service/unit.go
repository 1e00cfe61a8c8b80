package service

import (
	"context"
	"sync"
	"time"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
	"caravan/internal/sys/wait"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 15 * time.Second
	// stableAfter is how long a service must run for its back-off to start over.
	stableAfter = 30 * time.Second
	// streakGap is the time without a relapse that ends a streak of them.
	streakGap = 2 * time.Minute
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
	run run
	// wasReady is set once the service has been found ready. From then on an exit is a relapse.
	wasReady        bool
	exits, relapses int
	lastExit        string
	// lastOutput is an excerpt of what the last process to exit has written.
	lastOutput string
	// streak counts the relapses up to the last that each came soon after the one before.
	streak      int
	lastRelapse time.Time
}

func (s unitState) currentStreak() int {
	if time.Since(s.lastRelapse) > streakGap {
		return 0
	}
	return s.streak
}

// run is one process of a service.
type run struct {
	process proc.ID
	began   time.Time
	// earlier holds the sockets that were listening before the process started.
	earlier []proc.Listener
	// genuine is set once it is known that this process, and no other, answers the probe.
	genuine bool
}

func (s *Supervisor) launch(definition protocol.Service) *unit { return s.launchAfter(0, definition) }

// launchAfter waits up to a limit for the node's first brief, unless the service is running already.
func (s *Supervisor) launchAfter(limit time.Duration, definition protocol.Service) *unit {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	u := &unit{
		definition: definition,
		logStart:   process.LogSize(s.host.LogPath(definition.Name)),
		abandon: func() {
			cancel()
			<-done
		},
	}
	go func() {
		defer close(done)
		if limit > 0 && !s.host.ServiceRuns(definition.Name) {
			s.Data.AwaitBrief(ctx, limit)
		}
		if ctx.Err() == nil {
			s.supervise(ctx, u)
		}
	}()
	return u
}

func (s *Supervisor) supervise(ctx context.Context, u *unit) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		logPath := s.host.LogPath(u.definition.Name)
		logStart := process.LogSize(logPath)
		reason := s.runOnce(ctx, u)
		if ctx.Err() != nil {
			return
		}
		u.recordExit(reason, process.Excerpt(logPath, logStart))
		s.notify(protocol.ServiceChange{Service: u.definition.Name, State: protocol.ServiceExited, Reason: reason})
		if time.Since(began) > stableAfter {
			backoff = firstBackoff
		}
		if !wait.Sleep(ctx, backoff) {
			return
		}
	}
}

func (s *Supervisor) runOnce(ctx context.Context, u *unit) (reason string) {
	var earlier []proc.Listener
	running := s.host.AdoptService(u.definition.Name)
	if running == nil {
		err := s.Data.Check()
		if err != nil {
			return err.Error()
		}
		if u.definition.Ready != nil {
			earlier = proc.Listeners()
		}
		running, err = s.host.StartService(s.inOrder(u.definition))
		if err != nil {
			return err.Error()
		}
		s.notify(protocol.ServiceChange{Service: u.definition.Name, State: protocol.ServiceStarted})
	}
	u.update(func(state *unitState) { state.run = run{process: running.ID, began: time.Now(), earlier: earlier} })
	select {
	case reason = <-running.Exited:
		running.KillOrphans()
	case <-ctx.Done():
	}
	return reason
}

func (u *unit) recordExit(reason, output string) {
	u.update(func(state *unitState) {
		state.run = run{}
		state.lastExit = reason
		state.lastOutput = output
		state.exits++
		if state.wasReady {
			state.relapses++
			state.streak = state.currentStreak() + 1
			state.lastRelapse = time.Now()
		}
	})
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
