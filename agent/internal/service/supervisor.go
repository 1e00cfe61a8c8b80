// Package service keeps a node's services running.
package service

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"caravan/agent/internal/dataguard"
	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

// briefTime is how long a service that is found stopped waits for a brief, on a node that has never had one.
const briefTime = 30 * time.Second

// Supervisor starts the services that are defined on disk, and restarts those that exit.
type Supervisor struct {
	host   process.Host
	dir    string
	notify func(protocol.ServiceChange)
	// Data keeps services from starting once their data is gone.
	Data *dataguard.Guard

	// changing serialises Start and Stop, which are slow; mu guards units alone.
	changing sync.Mutex
	mu       sync.Mutex
	units    map[string]*unit
}

// Open adopts the services that still run and starts the rest, as after a reboot.
func Open(host process.Host, notify func(protocol.ServiceChange)) (*Supervisor, error) {
	s := &Supervisor{
		host:   host,
		dir:    filepath.Join(host.StateDir, "services"),
		notify: notify,
		Data:   dataguard.Open(host.Account().Open, host.StateDir),
		units:  map[string]*unit{},
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	definitions, err := s.readDefinitions()
	if err != nil {
		return nil, err
	}
	var services []process.Service
	for _, definition := range definitions {
		// A full disk must not keep the services down.
		_ = s.addToOrder(definition.Name)
		services = append(services, s.inOrder(definition))
	}
	host.EncloseLodgers(services)
	for _, definition := range definitions {
		s.units[definition.Name] = s.launchAfter(briefTime, definition)
	}
	return s, nil
}

// readDefinitions returns the oldest first.
func (s *Supervisor) readDefinitions() (definitions []protocol.Service, _ error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	written := map[string]time.Time{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		definition, err := durable.ReadJSON[protocol.Service](filepath.Join(s.dir, entry.Name()))
		if err != nil || definition.Name != entry.Name() {
			// The service then shows as drift, and the next change defines it again.
			slog.Warn("the definition of a service is damaged", "service", entry.Name(), "error", err)
			continue
		}
		if info, err := entry.Info(); err == nil {
			written[definition.Name] = info.ModTime()
		}
		definitions = append(definitions, definition)
	}
	slices.SortStableFunc(definitions, func(a, b protocol.Service) int { return written[a.Name].Compare(written[b.Name]) })
	return definitions, nil
}

// Definition returns the service of that name, or nil.
func (s *Supervisor) Definition(name string) *protocol.Service {
	if u := s.snapshot()[name]; u != nil {
		return &u.definition
	}
	return nil
}

// AnyRuns reports whether some service has a process.
func (s *Supervisor) AnyRuns() bool {
	for _, u := range s.snapshot() {
		if u.current().run.process.Alive() {
			return true
		}
	}
	return false
}

// Start makes a service run as defined. If it already does, it is left alone.
func (s *Supervisor) Start(definition protocol.Service) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if current := s.Definition(definition.Name); current != nil && current.Fingerprint() == definition.Fingerprint() {
		return nil
	}
	if err := s.stop(definition.Name); err != nil {
		return err
	}
	if err := s.Data.StopAwaitingBrief(); err != nil {
		return err
	}
	if err := s.addToOrder(definition.Name); err != nil {
		return err
	}
	if err := durable.WriteJSON(filepath.Join(s.dir, definition.Name), definition); err != nil {
		return err
	}
	started := s.launch(definition)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.units[definition.Name] = started
	return nil
}

// Stop ends a service for good. One that is not there is no error.
func (s *Supervisor) Stop(name string) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.stop(name)
}

// StopAll ends every service for good.
func (s *Supervisor) StopAll() (err error) {
	for name := range s.snapshot() {
		err = errors.Join(err, s.Stop(name))
	}
	return err
}

func (s *Supervisor) stop(name string) error {
	if !filepath.IsLocal(name) || strings.Contains(name, "/") {
		return fmt.Errorf("%q is not a service name", name)
	}
	if err := durable.Remove(filepath.Join(s.dir, name)); err != nil {
		return err
	}
	if err := durable.Sync(s.dir); err != nil {
		return err
	}
	s.mu.Lock()
	stopping := s.units[name]
	delete(s.units, name)
	s.mu.Unlock()
	if stopping == nil {
		return s.host.StopService(name, protocol.StopTime)
	}
	err := s.stopUnit(stopping)
	s.notify(protocol.ServiceChange{Service: name, State: protocol.ServiceStopped})
	return err
}

func (s *Supervisor) stopUnit(u *unit) error {
	u.abandon()
	return s.host.StopService(u.definition.Name, u.definition.Grace())
}

// Suspend stops every service, and returns what starts them again.
// Their definitions stay, so a new agent starts them too.
func (s *Supervisor) Suspend() (resume func(), err error) {
	s.changing.Lock()
	units := s.snapshot()
	for _, u := range units {
		err = errors.Join(err, s.stopUnit(u))
	}
	resume = func() {
		defer s.changing.Unlock()
		s.mu.Lock()
		defer s.mu.Unlock()
		for name, u := range units {
			s.units[name] = s.launch(u.definition)
		}
	}
	return resume, err
}

// Close stops supervising and leaves the services running.
func (s *Supervisor) Close() {
	for _, u := range s.snapshot() {
		u.abandon()
	}
}

func (s *Supervisor) snapshot() map[string]*unit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.units)
}
