package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
)

// reviveNodes starts the local agents that are not running, as after a reboot.
func (c *controlPlane) reviveNodes(ctx context.Context) error {
	nodes, err := c.store.AllNodes(ctx)
	if err != nil {
		return fmt.Errorf("listing the nodes: %w", err)
	}
	for _, node := range nodes {
		c.revive(ctx, node)
	}
	return nil
}

// reviveCrashed starts only those that have crashed. It runs often, so it reads the record of no other node.
func (c *controlPlane) reviveCrashed(ctx context.Context) error {
	ids, err := c.store.NodeIDs(ctx)
	if err != nil {
		return fmt.Errorf("listing the nodes: %w", err)
	}
	for _, id := range ids {
		name, uid, _ := strings.Cut(id, ".")
		if !c.local.Crashed(uid, name) {
			continue
		}
		node, err := c.store.Node(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return fmt.Errorf("reading the node %s: %w", id, err)
		}
		c.revive(ctx, node)
	}
	return nil
}

func (c *controlPlane) revive(ctx context.Context, node store.Node) {
	if node.Provider != provider.Default {
		return
	}
	if err := c.local.Revive(ctx, node.ClusterUID, node.Name); err != nil && !errors.Is(err, provider.ErrGone) {
		slog.Warn("cannot start an agent", "node", node.ID, "error", err)
	}
}

// watchNodes does for local agents what an init system does on a real host, and has the hosts and clouds tended.
func (c *controlPlane) watchNodes(ctx context.Context) {
	go c.pool.Tend(ctx)
	go c.clouds.Tend(ctx)
	for wait.Sleep(ctx, 3*time.Second) {
		if err := c.reviveCrashed(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("cannot check the local agents", "error", err)
		}
	}
}

// upgradeAgents replaces the agents that an earlier release has left running. It waits a moment for the first try,
// so that they are usually done by the time that the worker says that it is up, and goes on in the background.
func (c *controlPlane) upgradeAgents(ctx context.Context) {
	const firstPause, longestPause, firstTry = 500 * time.Millisecond, 10 * time.Minute, 3 * time.Second
	done := make(chan struct{})
	settled := sync.OnceFunc(func() { close(done) })
	go func() {
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			left, err := c.engine.Upgrader.UpgradeAgents(ctx)
			if err != nil && ctx.Err() == nil {
				slog.Warn("cannot replace every outdated agent yet", "error", err)
			}
			if left == 0 && err == nil {
				settled()
				pause = longestPause
			}
			if !wait.Sleep(ctx, pause) {
				return
			}
		}
	}()
	select {
	case <-done:
	case <-time.After(firstTry):
	}
}
