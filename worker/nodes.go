package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"caravan/internal/provider"
	"caravan/internal/provider/ssh"
	"caravan/internal/wait"
)

// reviveNodes starts the local agents that are not running, as after a reboot, or only those that have crashed.
func (c *controlPlane) reviveNodes(ctx context.Context, onlyCrashed bool) error {
	nodes, err := c.engine.Store.AllNodes(ctx)
	for _, node := range nodes {
		if node.Provider != provider.Default || onlyCrashed && !c.local.Crashed(node.ClusterUID, node.Name) {
			continue
		}
		if err := c.local.Revive(ctx, node.ClusterUID, node.Name); err != nil && !errors.Is(err, provider.ErrGone) {
			slog.Warn("cannot start an agent", "node", node.ID, "error", err)
		}
	}
	return err
}

// watchNodes does for local agents what an init system does on a real host, and has the hosts tended.
func (c *controlPlane) watchNodes(ctx context.Context) {
	if hosts, ok := c.engine.Providers[ssh.Name].(*ssh.Provider); ok {
		go hosts.Tend(ctx)
	}
	for wait.Sleep(ctx, 3*time.Second) {
		if err := c.reviveNodes(ctx, true); err != nil && ctx.Err() == nil {
			slog.Warn("cannot check the local agents", "error", err)
		}
	}
}
