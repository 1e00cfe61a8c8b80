package service

import (
	"path/filepath"
	"slices"

	"caravan/agent/internal/process"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

// orderFile lists the names of the services in the order in which the node first got them, which is the plugin's.
// A shutdown stops them in reverse.
const orderFile = ".order"

func (s *Supervisor) order() []string {
	names, _ := durable.ReadJSON[[]string](filepath.Join(s.dir, orderFile))
	return names
}

func (s *Supervisor) addToOrder(name string) error {
	names := s.order()
	if !s.host.Systemd || slices.Contains(names, name) {
		return nil
	}
	return durable.WriteJSON(filepath.Join(s.dir, orderFile), append(names, name))
}

func (s *Supervisor) inOrder(definition protocol.Service) process.Service {
	service := process.Service{Service: definition}
	names := s.order()
	if at := slices.Index(names, definition.Name); at >= 0 {
		service.Earlier, service.Later = names[:at], names[at+1:]
	}
	return service
}
