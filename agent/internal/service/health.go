package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/wait"
)

const (
	// exitsToGiveUp allows for a service that exits because a peer was a moment late.
	exitsToGiveUp = 3
	// settleTime is how long a service without a probe must stay up to count as started.
	settleTime = 500 * time.Millisecond
)

// Statuses probes every service once.
func (s *Supervisor) Statuses(ctx context.Context) map[string]protocol.ServiceStatus {
	statuses := map[string]protocol.ServiceStatus{}
	for name, u := range s.snapshot() {
		err := s.check(ctx, u, u.definition.Ready)
		state := u.current()
		status := protocol.ServiceStatus{Fingerprint: u.definition.Fingerprint(), PID: state.process.PID, Ready: err == nil, Exits: state.exits}
		if err != nil {
			status.Detail = err.Error()
		}
		statuses[name] = status
	}
	return statuses
}

// Ready probes one service once.
func (s *Supervisor) Ready(ctx context.Context, name string) bool {
	u := s.snapshot()[name]
	return u != nil && s.check(ctx, u, u.definition.Ready) == nil
}

func (s *Supervisor) check(ctx context.Context, u *unit, probe *protocol.Probe) error {
	state := u.current()
	if !state.process.Alive() {
		return fmt.Errorf("not running (%s)", cmp.Or(state.lastExit, "starting"))
	}
	if probe == nil {
		return nil
	}
	_, err := s.host.Probe(ctx, *probe)
	return err
}

// RecentOutput returns the last lines that a service has written since it was started, without those of its predecessor.
func (s *Supervisor) RecentOutput(name string, lines int) string {
	var since int64
	if u := s.snapshot()[name]; u != nil {
		since = u.logStart
	}
	return process.LastLines(s.host.LogPath(name), lines, since)
}

// Await waits until a service passes its probe. It gives up early on one that keeps exiting.
func (s *Supervisor) Await(ctx context.Context, await protocol.Await) error {
	u := s.snapshot()[await.Service]
	if u == nil {
		return fmt.Errorf("%s is stopped", await.Service)
	}
	probe, limit := cmp.Or(await.Probe, u.definition.Ready), protocol.Duration(u.definition.StartSeconds, time.Minute)
	exitsBefore := u.current().exits
	var failure error
	finished := wait.Until(ctx, limit, func() bool {
		if state := u.current(); state.exits >= exitsBefore+exitsToGiveUp {
			failure = fmt.Errorf("%s keeps exiting (%s)", await.Service, state.lastExit)
			return true
		}
		running := u.current().process
		if failure = s.check(ctx, u, probe); failure == nil && probe == nil && running.AwaitExit(settleTime) {
			failure = errors.New("it exited")
		}
		return failure == nil
	})
	if !finished {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%s is not ready after %s: %w", await.Service, limit, failure))
	}
	return failure
}
