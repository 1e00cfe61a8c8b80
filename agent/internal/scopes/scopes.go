// Package scopes gives a node's processes units of their own under systemd, so that a shutdown stops them in order.
// A scope holds processes that someone else has started: the agent stays their parent and their supervisor.
package scopes

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"caravan/agent/protocol"
)

const (
	// AgentUnit runs the agent on a host.
	AgentUnit = "caravan-agent.service"
	// Slice holds all of a node's scopes.
	Slice = "caravan.slice"
)

// callTimeout allows for a systemd that is busy with a reload.
const callTimeout = 30 * time.Second

// infinity is how systemd spells no limit.
const infinity = ^uint64(0)

// foundations are what a service needs until it has stopped.
var foundations = []string{"basic.target", "network.target", "network-online.target", "local-fs.target", "remote-fs.target"}

// Scope is a unit for running processes.
type Scope struct {
	Name        string
	Description string
	PIDs        []int
	// Dir stays mounted until the processes have gone.
	Dir string
	// Grace is the time from SIGTERM to SIGKILL.
	Grace time.Duration
	// Needs names the scopes that are stopped after this one, and NeededBy those that are stopped before it.
	Needs, NeededBy []string
	// Limits are shared with the other scopes that have any.
	Limits *protocol.Limits
}

var notInUnitNames = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// Name has the leader's PID, since a daemon that an earlier process has left behind keeps that one's scope alive.
func Name(purpose string, leader int) string {
	return fmt.Sprintf("caravan-%.100s-%d.scope", notInUnitNames.ReplaceAllString(purpose, "_"), leader)
}

// Start makes the scope, and returns once the processes are in it.
func (s Scope) Start() error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	conn, err := systemd.NewWithContext(ctx)
	if err != nil {
		return fmt.Errorf("reaching systemd: %w", err)
	}
	defer conn.Close()
	if s.Limits != nil {
		if err := setLimits(ctx, conn, *s.Limits); err != nil {
			return fmt.Errorf("setting the limits of %s: %w", limitedSlice, err)
		}
	}
	// Otherwise systemd stops a whole scope when one of its processes runs out of memory. Before version 253 it
	// neither does so nor knows the property.
	err = startUnit(ctx, conn, s.Name, append(s.properties(), property("OOMPolicy", "continue")))
	if isRefusal(err, "PropertyReadOnly") {
		err = startUnit(ctx, conn, s.Name, s.properties())
	}
	if err != nil {
		return fmt.Errorf("making %s: %w", s.Name, err)
	}
	return nil
}

func (s Scope) properties() []systemd.Property {
	pids := make([]uint32, len(s.PIDs))
	for i, pid := range s.PIDs {
		pids[i] = uint32(pid)
	}
	slice := Slice
	if s.Limits != nil {
		slice = limitedSlice
	}
	return []systemd.Property{
		systemd.PropDescription(s.Description),
		systemd.PropPids(pids...),
		systemd.PropSlice(slice),
		systemd.PropAfter(slices.Concat(s.Needs, foundations)...),
		// The agent stops first, or it would start again what systemd has stopped.
		systemd.PropBefore(slices.Concat(s.NeededBy, []string{AgentUnit})...),
		systemd.PropRequiresMountsFor(s.Dir),
		property("TimeoutStopUSec", uint64(s.Grace.Microseconds())),
		property("TasksMax", infinity),
		property("CollectMode", "inactive-or-failed"),
	}
}

func property(name string, value any) systemd.Property {
	return systemd.Property{Name: name, Value: dbus.MakeVariant(value)}
}

func startUnit(ctx context.Context, conn *systemd.Conn, name string, properties []systemd.Property) error {
	ended := make(chan string, 1)
	// With "fail", a shutdown that has begun refuses the scope rather than being called off for it.
	if _, err := conn.StartTransientUnitContext(ctx, name, "fail", properties, ended); err != nil {
		return err
	}
	select {
	case result := <-ended:
		if result != "done" {
			return fmt.Errorf("its job ended as %q", result)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
