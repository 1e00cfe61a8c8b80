package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/secret"
)

// Why nodes are about to stop.
const (
	ForRestart = "restart"
	// ForUpgrade is a restart with another image or version.
	ForUpgrade = "upgrade"
	// ForCommand is a user's command or script, which may stop anything.
	ForCommand = "command"
	ForReboot  = "reboot"
	// ForLeave is for good, so that no steps come after it.
	ForLeave = "leave"
)

// Stopper gives the steps around the stop of each of Call.Nodes, which are healthy and go in that order.
// Call.Set is the set that stops, or empty for the whole node. A problem.List says that they may not stop.
type Stopper interface {
	AroundStop(context.Context, *Call) (map[string]Around, error)
}

// Beginner gives the steps that come before Call.Set first starts in a new cluster, and before it is restarted.
type Beginner interface {
	Begin(context.Context, *Call) ([]Step, error)
}

// Around is what is done for one node.
type Around struct {
	// Before hands the node's work over, and waits until the others can do without it.
	Before []Step `json:"before,omitempty"`
	// After comes when its services are ready again.
	After []Step `json:"after,omitempty"`
}

// Begins reports whether the plugin has a begin hook.
func (g Guarded) Begins() bool {
	_, ok := optional[Beginner](g, HookBegin)
	return ok
}

// Begin runs begin.
func (g Guarded) Begin(ctx context.Context, call *Call) ([]Step, error) {
	if beginner, ok := optional[Beginner](g, HookBegin); ok {
		return g.steps(ctx, HookBegin, call, beginner.Begin)
	}
	return nil, nil
}

// AroundStop runs around_stop.
func (g Guarded) AroundStop(ctx context.Context, call *Call) (around map[string]Around, err error) {
	stopper, ok := optional[Stopper](g, HookAroundStop)
	if !ok || len(call.Nodes) == 0 {
		return nil, nil
	}
	err = g.invoke(HookAroundStop, call, func(call *Call) (err error) {
		if around, err = stopper.AroundStop(ctx, call); err != nil {
			return err
		}
		return checkAround(call, around)
	})
	return secret.InGenerations(around, call.Generations), asRefusal(HookAroundStop, err)
}

func checkAround(call *Call, around map[string]Around) error {
	for _, node := range slices.Sorted(maps.Keys(around)) {
		if !slices.Contains(call.Nodes, node) {
			return fmt.Errorf("around.%s: that node does not stop", node)
		}
		if err := checkSteps(HookAroundStop, call, slices.Concat(around[node].Before, around[node].After)); err != nil {
			return fmt.Errorf("around.%s, in before and after: %w", node, err)
		}
	}
	return nil
}
