package enginetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	"caravan/agent/protocol"
	"caravan/internal/engine/fleet"
)

// agents is the world as the engine calls its nodes.
type agents struct{ *World }

// Agents returns the world's, for a test that builds a part of the engine itself.
func (w *World) Agents() fleet.Agents { return agents{w} }

func (a agents) call(target protocol.Target, serve func(*node) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := a.byID(target.NodeID)
	if n == nil || n.lost || n.silent {
		return protocol.ErrUnreachable
	}
	if n.misses > 0 {
		n.misses--
		return protocol.ErrUnreachable
	}
	return serve(n)
}

func (a agents) Apply(_ context.Context, target protocol.Target, request protocol.ApplyRequest) (results []protocol.Result, err error) {
	err = a.call(target, func(n *node) (err error) {
		results, err = a.apply(n, request)
		return err
	})
	return results, err
}

func (a agents) Undo(_ context.Context, target protocol.Target, request protocol.UndoRequest) (results []protocol.Result, err error) {
	err = a.call(target, func(n *node) error {
		results = a.undo(n, request)
		return nil
	})
	return results, err
}

func (a agents) Inspect(_ context.Context, target protocol.Target, request protocol.InspectRequest) (seen protocol.Inspection, err error) {
	err = a.call(target, func(n *node) error {
		if !request.Bare {
			seen = a.inspect(n, request)
		}
		seen.Level, seen.NoteRevision = protocol.Level, n.note.Revision
		return nil
	})
	return seen, err
}

func (a agents) Note(_ context.Context, target protocol.Target, request protocol.NoteRequest) (note protocol.Note, err error) {
	err = a.call(target, func(n *node) error {
		if request.Replaces(n.note.Revision) {
			n.note = *request.Put
		}
		note = n.note
		return nil
	})
	return note, err
}

func (agents) Logs(context.Context, protocol.Target, protocol.LogsRequest) (map[string]string, error) {
	return nil, errors.ErrUnsupported
}

func (agents) Exec(context.Context, protocol.Target, protocol.ExecRequest) (io.ReadCloser, error) {
	return nil, errors.ErrUnsupported
}

func (w *World) inspect(n *node, request protocol.InspectRequest) protocol.Inspection {
	seen := protocol.Inspection{
		Files: map[string]protocol.FileStatus{}, Services: map[string]protocol.ServiceStatus{}, Probes: map[string]string{},
		Account: n.account,
	}
	for path := range request.Files {
		if content, exists := n.files[path]; exists {
			seen.Files[path] = protocol.FileStatus{Digest: protocol.Digest([]byte(content)), Mode: 0o644, Content: content}
		}
	}
	if n.service != nil {
		seen.Services[n.service.Name] = w.serviceStatus(n)
	}
	if request.Power {
		seen.Power = &protocol.Power{NeedsReboot: request.NeedsReboot && n.needsReboot}
	}
	if n.hasLostData() {
		seen.LostData = n.brief.Data
	}
	for name, probe := range request.Probes {
		if probe.Expect != "" && n.runs() {
			seen.Probes[name] = fmt.Sprint("at ", len(n.disk.writes))
		} else if probe.TCP != "" && w.listens(probe.TCP) {
			seen.Probes[name] = ""
		} else if probe.TCP == "" && w.isReady(n) {
			seen.Probes[name] = w.statusOf(n)
		}
	}
	return seen
}

func (w *World) serviceStatus(n *node) protocol.ServiceStatus {
	status := protocol.ServiceStatus{Fingerprint: n.service.Fingerprint(), Ready: true}
	if err := w.check(n); err != nil {
		status.Ready = false
		status.Detail = err.Error()
	}
	if n.runs() {
		status.PID = 1
	}
	status.Relapses = n.service.relapses
	return status
}

// check probes a node's service. It is then that an agent notices data.
func (w *World) check(n *node) error {
	if !w.isReady(n) {
		return errors.New("it is not ready")
	}
	n.hadData = n.disk.inUse && len(n.brief.Data) > 0
	n.service.wasReady = true
	if n.service.hasLevel(DiesLater) {
		n.exit(false)
	}
	return nil
}

// listens reports whether another node finds an agent or a service at an address.
func (w *World) listens(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	for _, n := range w.nodes {
		if n.address == host {
			return n.runs() || !n.lost && port == strconv.Itoa(protocol.Port)
		}
	}
	return false
}
