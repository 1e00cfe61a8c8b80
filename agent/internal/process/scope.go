package process

import (
	"context"
	"log/slog"
	"slices"

	"golang.org/x/sys/unix"

	"caravan/agent/internal/scopes"
	"caravan/agent/protocol"
	"caravan/internal/sys/proc"
	"caravan/internal/sys/wait"
)

// Service is a definition, with the names of the node's services that come before and after it.
type Service struct {
	protocol.Service
	Earlier, Later []string
}

func (h Host) serviceScope(service Service, leader int) scopes.Scope {
	scope := scopes.Scope{
		Name:        scopes.Name(service.Name, leader),
		Description: "Caravan's service " + service.Name,
		PIDs:        []int{leader},
		Dir:         h.Root,
		Grace:       service.Grace(),
		Needs:       h.scopesOf(service.Earlier),
		NeededBy:    h.scopesOf(service.Later),
	}
	if h.WhyNoLimits() == "" {
		scope.Limits = service.Limits
	}
	return scope
}

// WhyNoLimits says why the node cannot enforce its services' limits, or is empty if it can.
func (h Host) WhyNoLimits() string { return scopes.WhyNoLimits(h.Systemd) }

func (h Host) scopesOf(services []string) (names []string) {
	for _, service := range services {
		if leader, runs := h.serviceLeader(service); runs {
			names = append(names, scopes.Name(service, leader.PID))
		}
	}
	return names
}

// commandScope also takes in the daemons that the command leaves running.
func (h Host) commandScope(leader int) scopes.Scope {
	return scopes.Scope{
		Name:        scopes.Name("command", leader),
		Description: "A command of Caravan's",
		PIDs:        []int{leader},
		Dir:         h.Root,
		Grace:       protocol.StopTime,
	}
}

// enclose lets processes run without their scope rather than not at all, unless that would free them from their limits.
func (h Host) enclose(scope scopes.Scope) error {
	if !h.Systemd {
		return nil
	}
	err := scope.Start()
	if err != nil {
		slog.Warn("processes have no unit of their own, so a shutdown will not stop them in order", "error", err)
	}
	if scope.Limits == nil {
		return nil
	}
	return err
}

// EncloseLodgers moves what runs in the agent's own unit to scopes. An agent of release 0.1 kept everything there.
// It must be called before the agent starts any process.
func (h Host) EncloseLodgers(services []Service) {
	if !h.Systemd {
		return
	}
	for _, service := range services {
		leader, runs := h.serviceLeader(service.Name)
		if !runs {
			continue
		}
		scope := h.serviceScope(service, leader.PID)
		scope.PIDs = slices.DeleteFunc(scopes.Lodgers(), func(pid int) bool { return !isInSession(pid, leader) })
		if len(scope.PIDs) > 0 {
			_ = h.enclose(scope)
		}
	}
	h.encloseStrays()
}

func (h Host) encloseStrays() {
	if strays := scopes.Lodgers(); len(strays) > 0 {
		scope := h.commandScope(strays[0])
		scope.PIDs = strays
		_ = h.enclose(scope)
	}
}

func isInSession(pid int, leader proc.ID) bool {
	session, err := unix.Getsid(pid)
	return err == nil && session == leader.PID
}

// AwaitProbes lets an agent that is stopping see its last probes end, so that it leaves its unit empty.
func (h Host) AwaitProbes() {
	if h.Systemd {
		wait.Until(context.Background(), killGrace, func() bool { return len(scopes.Lodgers()) == 0 })
	}
}
