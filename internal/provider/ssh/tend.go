package ssh

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"syscall"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/cluster/host"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/fanout"
	"caravan/internal/sys/wait"
)

const (
	tendInterval = 5 * time.Second
	// longestPause keeps a host that refuses the login from being tried all the time.
	longestPause = time.Minute
	// pauseStep is what each failure adds to the pause before the next try.
	pauseStep = tendInterval / 2

	agentDialTimeout  = 3 * time.Second
	agentStartTimeout = 30 * time.Second
)

func dialAgent(ctx context.Context, h host.Host) (net.Conn, error) {
	dialer := net.Dialer{Timeout: agentDialTimeout}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(h.NodeAddress, strconv.Itoa(protocol.Port)))
}

func awaitAgent(ctx context.Context, h host.Host) bool {
	return wait.Until(ctx, agentStartTimeout, func() bool {
		conn, err := dialAgent(ctx, h)
		return err == nil && conn.Close() == nil
	})
}

// Revive implements provider.Reviver.
// A host that cannot be reached is no error: the caller goes on waiting for its agent.
func (p *Provider) Revive(ctx context.Context, owner, name string) error {
	h, err := p.Store.HostOfNode(ctx, cluster.NodeID(owner, name))
	if errors.Is(err, store.ErrNotFound) || h.Fenced {
		return provider.ErrGone
	}
	if err == nil {
		_ = p.revive(ctx, h)
	}
	return nil
}

// revive logs in only to a host that is up and has nothing at the agent's port.
func (p *Provider) revive(ctx context.Context, h host.Host) error {
	conn, err := dialAgent(ctx, h)
	if err == nil {
		_ = conn.Close()
	}
	if !errors.Is(err, syscall.ECONNREFUSED) {
		return nil
	}
	leave := p.turns.take(h.Node)
	defer leave()
	if present, err := p.stillHas(ctx, h); !present {
		return err
	}
	start := p.nodeCall(h, protocol.HostStart)
	start.installed = true
	return p.callHost(ctx, h, start)
}

// Tend runs until ctx ends. It cleans the fenced hosts that return, deletes the data of deleted volumes,
// and starts the agents that no systemd looks after.
func (p *Provider) Tend(ctx context.Context) {
	backoffs := map[string]backoff{}
	for wait.Sleep(ctx, tendInterval) {
		chores, err := p.chores(ctx)
		if err != nil {
			continue
		}
		next := fanout.Regardless(hostsAtOnce, chores, func(c chore) backoff { return c.try(ctx, backoffs[c.name]) })
		clear(backoffs)
		for i, c := range chores {
			backoffs[c.name] = next[i]
		}
	}
}

type chore struct {
	name string
	do   func() error
}

type backoff struct {
	pause time.Duration
	at    time.Time
}

func (c chore) try(ctx context.Context, last backoff) backoff {
	if time.Since(last.at) < last.pause {
		return last
	}
	err := c.do()
	if err == nil || ctx.Err() != nil {
		return backoff{}
	}
	// One failure may only mean that a change is at work on the host.
	if last.pause == pauseStep {
		slog.Warn("a host needs another try", "task", c.name, "error", err)
	}
	return backoff{pause: min(last.pause+pauseStep, longestPause), at: time.Now()}
}

func (p *Provider) chores(ctx context.Context) (chores []chore, _ error) {
	hosts, hostsErr := p.Store.HostsToTend(ctx)
	for _, h := range hosts {
		if h.Fenced {
			chores = append(chores, chore{"remove " + h.Node, func() error { return p.clean(ctx, h) }})
		} else if !h.Maintenance {
			chores = append(chores, chore{"start " + h.Node, func() error { return p.revive(ctx, h) }})
		}
	}
	volumes, err := p.Store.AbandonedVolumes(ctx)
	for _, id := range volumes {
		chores = append(chores, chore{"delete " + id, func() error { return p.deleteVolume(ctx, id) }})
	}
	return chores, errors.Join(hostsErr, err)
}
