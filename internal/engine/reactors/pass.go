package reactors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/store"
	"caravan/internal/sys/durable"
	"caravan/internal/wire/reactorstate"
	"caravan/reactor/eval"
)

// Pass runs a project's formulas over the deliveries in a request. Its only effects, the saves, are safe to repeat.
func (r *Reactors) Pass(ctx context.Context, request reactorstate.PassRequest) (reactorstate.PassResult, error) {
	p, err := r.program(ctx, request.Project)
	if errors.Is(err, store.ErrNotFound) {
		return reactorstate.PassResult{Unloaded: true}, nil
	}
	now := time.Now().UTC()
	mail := openMail(request, now)
	var input eval.Input
	if err == nil {
		input, err = r.inputOf(ctx, p, request, mail, now)
	}
	if err != nil {
		r.bus.Interrupted(request.Project)
		return reactorstate.PassResult{}, err
	}

	outcome := p.rules.Pass(&request.Memory, input)
	result := reactorstate.PassResult{
		Changes:        outcome.Changes,
		Senders:        mail.senders(),
		Events:         int64(len(input.Events)),
		Skipped:        int64(outcome.Skipped + mail.malformed),
		ListeningSince: mail.listeningSince,
		Interval:       p.Program.Interval,
		RefreshEvery:   time.Duration(p.RefreshSeconds * float64(time.Second)),
	}
	if !outcome.Deadline.IsZero() {
		result.DueIn = outcome.Deadline.Sub(now)
	}
	for i, action := range outcome.Actions {
		if action.Function != "file.save" {
			result.Actions = append(result.Actions, r.seal(actionID(now, i), action))
		} else if !action.Unchanged {
			err = errors.Join(err, r.save(ctx, request.Project, action))
		}
	}
	return result, err
}

// inputOf also logs the events that have not come through the bus.
func (r *Reactors) inputOf(ctx context.Context, p program, request reactorstate.PassRequest, mail *mail, now time.Time) (eval.Input, error) {
	input := eval.Input{Now: now, Paused: p.Paused, Room: request.Room, Events: mail.events, Woken: mail.woken}
	if p.rules.NeedsKeys() {
		accepted, err := r.store.AcceptedKeys(ctx, request.Project)
		if err != nil {
			return input, fmt.Errorf("listing the accepted keys: %w", err)
		}
		input.Accepted = accepted
	}
	if err := r.log(ctx, request.Project, mail.byHand); err != nil {
		return input, fmt.Errorf("logging the events: %w", err)
	}
	// A gap may have kept an agent from hearing of a short interval. It then calls no sooner than it would anyway.
	grace := max(0, protocol.CallHome-protocol.Duration(p.BeaconSeconds, protocol.CallHome))
	gapsEnded := []time.Time{p.BeaconsSettleAt, mail.listeningSince.Add(grace), r.bus.ListeningSince(request.Project).Add(grace)}
	input.ListeningSince = slices.MaxFunc(gapsEnded, time.Time.Compare)
	return input, nil
}

// actionID is made of the time, as Salt's job ids are. After a restore a counter would name old actions again.
func actionID(now time.Time, index int) string {
	digits := strings.Replace(now.Format("20060102150405.000000"), ".", "", 1)
	return fmt.Sprintf("%s_%d", digits, index)
}

// seal keeps an action's arguments, which may hold a password from the pillar, out of the workflow's history.
func (r *Reactors) seal(id string, action eval.Action) reactorstate.Pending {
	plain := document.ValueOf(action)
	return reactorstate.Pending{ID: id, State: action.State, Sealed: r.store.Seal(id, []byte(plain)), Bytes: len(plain)}
}

// save does not let a file that cannot be written hold the reactor up, as the store has the same.
func (r *Reactors) save(ctx context.Context, project string, action eval.Action) error {
	path := filepath.Join(r.savesDir, project, filepath.Clean("/"+action.Name))
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = durable.WriteFile(path, action.Content, 0o600)
	}
	if err != nil {
		slog.Warn("cannot save the registers in a file", "project", project, "error", err)
	}
	return r.store.SaveRegisters(ctx, project, action.Name, action.Content)
}
