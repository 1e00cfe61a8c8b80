package steps

import (
	"context"
	"fmt"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
	"caravan/internal/sys/wait"
)

// needTimeout keeps the answer within a worker's patience for an inspection.
const needTimeout = 7 * time.Second

// Power is the machine's.
type Power interface {
	Obstacle() string
	NeedsReboot(context.Context) (bool, error)
	IsGoingDown(context.Context) bool
	Reboot(context.Context) error
}

// reboot succeeds at once in another boot than the given one. In that one, it lasts until the shutdown ends the agent.
func (e *Executor) reboot(ctx context.Context, step protocol.Reboot, boot string) error {
	if boot != proc.BootID() {
		return nil
	}
	if step.OnlyFollow && !e.Power.IsGoingDown(ctx) {
		return nil
	}
	if !step.OnlyFollow {
		// The shutdown may end the very command that has set it off.
		if err := e.Power.Reboot(ctx); err != nil && !e.Power.IsGoingDown(ctx) {
			return err
		}
	}
	limit := protocol.Duration(step.TimeoutSeconds, time.Minute)
	if !wait.Sleep(ctx, limit) {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the host has a shutdown pending, and has not gone down within %s", limit)
}

func (e *Executor) inspectPower(ctx context.Context, askNeed bool) *protocol.Power {
	power := &protocol.Power{Obstacle: e.Power.Obstacle()}
	if !askNeed {
		return power
	}
	ctx, cancel := context.WithTimeout(ctx, needTimeout)
	defer cancel()
	var err error
	if power.NeedsReboot, err = e.Power.NeedsReboot(ctx); err != nil {
		power.Error = err.Error()
	}
	return power
}
