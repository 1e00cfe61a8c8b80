package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

const (
	// inspectTimeout bounds a look at a node, so that one frozen agent does not hold up a survey.
	inspectTimeout = 8 * time.Second
	// maxOutages is how often an agent may be lost during one call.
	maxOutages = 5
)

// addressOf refuses a node whose key is not accepted.
func (f *Fleet) addressOf(name string) (protocol.Target, error) {
	node, exists := f.Nodes[name]
	if !exists {
		return protocol.Target{}, provider.ErrGone
	}
	if node.KeyState != store.KeyAccepted {
		return protocol.Target{}, errors.New("its key is " + node.KeyState)
	}
	return node.Target(), nil
}

// callWithRetry repeats a call for as long as the agent is merely away, and has the provider restart it meanwhile.
func (f *Fleet) callWithRetry(ctx context.Context, name string, limit time.Duration, call func(protocol.Target) error) error {
	return f.callPatiently(ctx, name, limit, f.reviver(name, 0), call)
}

// callPatiently repeats a call for as long as the agent is merely away, each time after help.
func (f *Fleet) callPatiently(
	ctx context.Context, name string, limit time.Duration, help func(context.Context) error, call func(protocol.Target) error,
) error {
	address, err := f.addressOf(name)
	if err != nil {
		return err
	}
	err = call(address)
	if !errors.Is(err, protocol.ErrUnreachable) {
		return err
	}
	// An agent that came back and was lost again gets the full time once more.
	for range maxOutages {
		wait.Until(ctx, limit, func() bool {
			err = help(ctx)
			if err == nil {
				err = call(address)
			}
			return !errors.Is(err, protocol.ErrUnreachable) || errors.Is(err, protocol.ErrInterrupted)
		})
		if !errors.Is(err, protocol.ErrInterrupted) {
			break
		}
	}
	return err
}

// reviver returns a function that restarts a node's agent if it has died: after a delay, then at most once a second.
func (f *Fleet) reviver(name string, delay time.Duration) func(context.Context) error {
	node := f.Nodes[name]
	due := time.Now().Add(delay)
	return func(ctx context.Context) error {
		source, err := f.fleets.providers.Get(node.Provider)
		if err != nil {
			return err
		}
		reviver, can := source.(provider.Reviver)
		if !can || time.Now().Before(due) {
			return nil
		}
		due = time.Now().Add(time.Second)
		return reviver.Revive(ctx, node.ClusterUID, node.Name)
	}
}

// Inspect asks a node once how it is.
func (f *Fleet) Inspect(ctx context.Context, node string, request protocol.InspectRequest) (protocol.Inspection, error) {
	address, err := f.addressOf(node)
	if err != nil {
		return protocol.Inspection{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	return f.fleets.agents.Inspect(ctx, address, request)
}

// Services asks a node about its services, and waits for an agent that is away.
func (f *Fleet) Services(ctx context.Context, node string) (map[string]protocol.ServiceStatus, error) {
	var seen protocol.Inspection
	err := f.callWithRetry(ctx, node, f.fleets.timeouts.Unreachable, func(protocol.Target) (err error) {
		seen, err = f.Inspect(ctx, node, protocol.InspectRequest{LastWords: true})
		return err
	})
	return seen.Services, err
}

// ApplyWork fills in the secrets of a node's work and carries it out, under the journal of that name.
func (f *Fleet) ApplyWork(ctx context.Context, work plan.Work, journal string, attempt int) ([]protocol.Result, error) {
	request, err := f.RequestFor(ctx, work, journal, attempt)
	if err != nil {
		return nil, err
	}
	return f.Apply(ctx, work.Node, request)
}

// RequestFor fills in the secrets of a node's work.
func (f *Fleet) RequestFor(ctx context.Context, work plan.Work, journal string, attempt int) (protocol.ApplyRequest, error) {
	steps, err := FillSecrets(ctx, f, work.Node, work.Steps)
	if err != nil {
		return protocol.ApplyRequest{}, fmt.Errorf("filling in secrets: %w", err)
	}
	return protocol.ApplyRequest{Change: journal, Attempt: attempt, Steps: steps, Brief: work.Brief}, nil
}

// Apply carries out steps as they are, and waits for an agent that is away.
func (f *Fleet) Apply(ctx context.Context, node string, request protocol.ApplyRequest) (results []protocol.Result, err error) {
	err = f.callWithRetry(ctx, node, f.fleets.timeouts.Unreachable, func(address protocol.Target) (err error) {
		results, err = f.fleets.agents.Apply(ctx, address, request)
		return err
	})
	return results, err
}

// Undo takes steps back, and waits up to a limit for an agent that is away.
func (f *Fleet) Undo(
	ctx context.Context, node string, request protocol.UndoRequest, limit time.Duration,
) (results []protocol.Result, err error) {
	err = f.callWithRetry(ctx, node, limit, func(address protocol.Target) (err error) {
		results, err = f.fleets.agents.Undo(ctx, address, request)
		return err
	})
	return results, err
}

// Job starts, stops or looks at a job, and waits for an agent that is away.
func (f *Fleet) Job(ctx context.Context, node string, request protocol.JobRequest) (status protocol.JobStatus, err error) {
	err = f.callWithRetry(ctx, node, f.fleets.timeouts.Unreachable, func(address protocol.Target) (err error) {
		status, err = f.fleets.agents.Job(ctx, address, request)
		return err
	})
	return status, err
}

// namesWhere asks about many nodes at once, and lists those of which the answer is yes.
func namesWhere(names []string, holds func(name string) bool) []string {
	answers := fanout.Regardless(wire.BatchSize, names, holds)
	var picked []string
	for i, name := range names {
		if answers[i] {
			picked = append(picked, name)
		}
	}
	return picked
}

// Ready lists those of some nodes that have services of a set, all of which are ready.
func (f *Fleet) Ready(ctx context.Context, nodes []string, set plugin.Set) []string {
	return namesWhere(nodes, func(node string) bool {
		seen, err := f.Inspect(ctx, node, protocol.InspectRequest{})
		return err == nil && AllReady(seen.Services, set)
	})
}

// AllReady reports whether there are services of a set, and all of them are ready.
func AllReady(services map[string]protocol.ServiceStatus, set plugin.Set) bool {
	found := false
	for name, service := range services {
		if set.Has(name) && !service.Ready {
			return false
		}
		found = found || set.Has(name)
	}
	return found
}

// Ask runs one probe on a node, and returns its answer without secrets, or "" if it has failed.
func (f *Fleet) Ask(ctx context.Context, node string, probe protocol.Probe) string {
	const name = "question"
	probe, err := FillSecrets(ctx, f, node, probe)
	if err != nil {
		return ""
	}
	seen, _ := f.Inspect(ctx, node, protocol.InspectRequest{Probes: map[string]protocol.Probe{name: probe}})
	return f.vault.RedactAnswer(seen.Probes[name])
}
