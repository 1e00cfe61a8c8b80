package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/fanout"
	"caravan/internal/wire"
)

// Power asks some nodes how their machines stand to a reboot. It leaves out those whose agents do not know the question.
func (s *Fleets) Power(ctx context.Context, uid string, nodes []string, askNeed bool) (map[string]protocol.Power, error) {
	f, err := s.Open(ctx, uid)
	if err != nil {
		return nil, err
	}
	answers := fanout.Regardless(wire.BatchSize, nodes, func(node string) *protocol.Power {
		seen, err := f.Inspect(ctx, node, protocol.InspectRequest{Power: true, NeedsReboot: askNeed})
		if err != nil {
			return &protocol.Power{Error: err.Error()}
		}
		return seen.Power
	})
	power := map[string]protocol.Power{}
	for i, node := range nodes {
		if answers[i] != nil {
			power[node] = *answers[i]
		}
	}
	return power, ctx.Err()
}

// ApplyThroughReboot is Apply for a node that may be away up to a limit. Its host starts the agent again by itself.
func (f *Fleet) ApplyThroughReboot(
	ctx context.Context, node string, request protocol.ApplyRequest, limit time.Duration,
) (results []protocol.Result, err error) {
	leaveAlone := func(context.Context) error { return nil }
	err = f.callPatiently(ctx, node, limit, leaveAlone, func(address protocol.Target) (err error) {
		results, err = f.fleets.agents.Apply(ctx, address, request)
		return err
	})
	if errors.Is(err, protocol.ErrUnreachable) {
		return nil, fmt.Errorf("it has not come back within %s: %w", limit, err)
	}
	return results, err
}
