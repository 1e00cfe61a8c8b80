package testfleet

import (
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/secret/pki"
)

// agent is a node: what its steps have left on it, and what it has been told to watch.
type agent struct {
	host    *Host
	config  protocol.Config
	cluster string
	stop    context.CancelFunc
	key     *ecdsa.PrivateKey
	// identity is set once it has enrolled. It serves for calls in both directions.
	identity atomic.Pointer[tls.Config]

	mu       sync.Mutex
	files    map[string]protocol.FileStatus
	services map[string]protocol.ServiceStatus
	account  string
	note     protocol.Note
	watched  protocol.InspectRequest
	heardBy  string
	heardAt  time.Time
}

func newAgent(h *Host, config protocol.Config, stop context.CancelFunc) *agent {
	_, uid, _ := strings.Cut(config.NodeID, ".")
	key, _ := pki.NewKey() // it fails only without randomness
	return &agent{
		host: h, config: config, cluster: uid, stop: stop, key: key,
		files: map[string]protocol.FileStatus{}, services: map[string]protocol.ServiceStatus{},
	}
}

func (a *agent) isServing() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.services) > 0 && !a.host.isDark.Load() && !a.host.isFailing.Load()
}

// apply lets every step succeed, and remembers those that an inspection shows.
func (a *agent) apply(request protocol.ApplyRequest) (results []protocol.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, step := range request.Steps {
		switch {
		case step.WriteFile != nil:
			file := step.WriteFile
			a.files[file.Path] = protocol.FileStatus{Digest: protocol.Digest([]byte(file.Content)), Mode: file.Permissions()}
		case step.StartService != nil:
			a.services[step.StartService.Name] = protocol.ServiceStatus{Fingerprint: step.StartService.Fingerprint(), PID: 1, Ready: true}
		case step.StopService != "":
			delete(a.services, step.StopService)
		case step.UseAccount != nil:
			a.account = step.UseAccount.Name
		}
		results = append(results, protocol.Result{Step: step.ID, Summary: step.Summary})
	}
	return results
}

func (a *agent) keepNote(request protocol.NoteRequest) protocol.Note {
	a.mu.Lock()
	defer a.mu.Unlock()
	if request.Put == nil {
		return a.note
	}
	if request.Replaces(a.note.Revision) {
		a.note = *request.Put
	}
	return protocol.Note{Revision: a.note.Revision}
}

func (a *agent) inspect(request protocol.InspectRequest) protocol.Inspection {
	report := a.look(request)
	seen := *report.Seen
	a.mu.Lock()
	defer a.mu.Unlock()
	if request.Watch != "" {
		a.watched = request
		seen.Watch.Digest = report.Digest
	}
	if a.heardBy != "" {
		seen.Watch.Watcher = a.heardBy
		seen.Watch.SecondsAgo = time.Since(a.heardAt).Seconds()
	}
	return seen
}

func (a *agent) look(request protocol.InspectRequest) protocol.Report {
	seen := a.state()
	for name := range request.Probes {
		seen.Probes[name] = a.host.fleet.answer(a.host.fleet.membersOf(a.cluster))
	}
	for _, dir := range request.Disks {
		seen.Disks[dir] = protocol.DiskSpace{Free: 90 << 30, Total: 100 << 30}
	}
	report := protocol.Report{Watch: request.Watch, Seen: &seen}
	encoded, _ := json.Marshal(report)
	report.Digest = protocol.Digest(encoded)
	return report
}

func (a *agent) state() protocol.Inspection {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen := protocol.Inspection{
		Level: protocol.Level, Files: maps.Clone(a.files), Services: maps.Clone(a.services), Account: a.account,
		NoteRevision: a.note.Revision, CertificateEnds: a.identity.Load().Certificates[0].Leaf.NotAfter,
		Probes: map[string]string{}, Disks: map[string]protocol.DiskSpace{},
	}
	if a.host.isFailing.Load() {
		for name, service := range seen.Services {
			service.Ready = false
			service.Detail = "connection refused"
			seen.Services[name] = service
		}
	}
	return seen
}
