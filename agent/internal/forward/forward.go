// Package forward lets software that knows one address use whichever of several servers is alive.
package forward

import (
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/wait"
)

const (
	dialTimeout = 2 * time.Second
	// missesToLeave keeps one slow answer from ending all connections.
	missesToLeave = 2
)

// Forwarder stays with one target for as long as that is ready, so that each server is probed only by its own clients.
type Forwarder struct {
	// File holds a protocol.Forwarding.
	File  string
	Probe func(context.Context, protocol.Probe) (string, error)
	Every time.Duration

	// choosing lets one caller at a time look for another target.
	choosing sync.Mutex
	mu       sync.Mutex
	current  *route
}

// route is the use of one target. Its connections end with it, as those to a machine that is off would hang.
type route struct {
	address string
	ended   chan struct{}
}

// Serve forwards until ctx ends.
func (f *Forwarder) Serve(ctx context.Context) error {
	config, err := durable.ReadJSON[protocol.Forwarding](f.File)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	f.current = &route{ended: make(chan struct{})}
	go f.watch(ctx)
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		go f.forward(ctx, client)
	}
}

func (f *Forwarder) route() *route {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

func (f *Forwarder) targets() []protocol.ForwardTarget {
	config, err := durable.ReadJSON[protocol.Forwarding](f.File)
	if err != nil {
		slog.Warn("the targets cannot be read", "error", err)
	}
	return config.Targets
}

func (f *Forwarder) isReady(ctx context.Context, target protocol.ForwardTarget) bool {
	_, err := f.Probe(ctx, target.Ready)
	return err == nil
}

func (f *Forwarder) watch(ctx context.Context) {
	for misses := 0; wait.Sleep(ctx, f.Every); {
		current := f.route()
		isCurrentAndReady := func(target protocol.ForwardTarget) bool {
			return target.Address == current.address && f.isReady(ctx, target)
		}
		misses++
		if slices.ContainsFunc(f.targets(), isCurrentAndReady) {
			misses = 0
		}
		if misses >= missesToLeave && f.leave(ctx, current) != current {
			misses = 0
		}
	}
}

// leave moves on from a route if another target is ready, and returns the route that is in use afterwards.
func (f *Forwarder) leave(ctx context.Context, failed *route) *route {
	f.choosing.Lock()
	defer f.choosing.Unlock()
	if current := f.route(); current != failed {
		return current
	}
	targets := f.targets()
	for _, i := range rand.Perm(len(targets)) {
		if targets[i].Address == failed.address || !f.isReady(ctx, targets[i]) {
			continue
		}
		slog.Info("forwarding to " + targets[i].Address)
		f.mu.Lock()
		f.current = &route{address: targets[i].Address, ended: make(chan struct{})}
		f.mu.Unlock()
		close(failed.ended)
		break
	}
	return f.route()
}

func (f *Forwarder) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	dialer := net.Dialer{Timeout: dialTimeout}
	used := f.route()
	server, err := dialer.DialContext(ctx, "tcp", used.address)
	if err != nil {
		used = f.leave(ctx, used)
		server, err = dialer.DialContext(ctx, "tcp", used.address)
	}
	if err != nil {
		return
	}
	defer server.Close()
	answered := make(chan struct{})
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	go func() {
		_, _ = io.Copy(client, server)
		close(answered)
	}()
	select {
	case <-answered:
	case <-used.ended:
	case <-ctx.Done():
	}
}
