// Package service keeps a node's services running.
package service

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/durable"
)

// Supervisor starts the services that are defined on disk, and restarts those that exit.
type Supervisor struct {
	host process.Host
	dir  string
	tell func(protocol.ServiceChange)

	// changing serialises Start and Stop, which are slow; mu guards units alone.
	changing sync.Mutex
	mu       sync.Mutex
	units    map[string]*unit
}

// Open adopts the services that still run and starts the rest, as after a reboot.
func Open(host process.Host, tell func(protocol.ServiceChange)) (*Supervisor, error) {
	s := &Supervisor{host: host, dir: filepath.Join(host.StateDir, "services"), tell: tell, units: map[string]*unit{}}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		definition, err := durable.ReadJSON[protocol.Service](filepath.Join(s.dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		s.units[definition.Name] = s.launch(definition)
	}
	return s, nil
}

// Definition returns the service of that name, or nil.
func (s *Supervisor) Definition(name string) *protocol.Service {
	if u := s.snapshot()[name]; u != nil {
		return &u.definition
	}
	return nil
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
	if err := errors.Join(durable.Remove(filepath.Join(s.dir, name)), durable.Sync(s.dir)); err != nil {
		return err
	}
	s.mu.Lock()
	stopping := s.units[name]
	delete(s.units, name)
	s.mu.Unlock()
	graceSeconds := 0.0
	if stopping != nil {
		stopping.abandon()
		graceSeconds = stopping.definition.StopSeconds
		defer s.tell(protocol.ServiceChange{Service: name, State: protocol.ServiceStopped})
	}
	return s.host.StopService(name, protocol.Duration(graceSeconds, 10*time.Second))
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
