package protocol

import (
	"encoding/json"
	"time"
)

// Event is something that happened on a node. The server takes the sender from the certificate.
type Event struct {
	Kind string `json:"kind"`
	// Tag is set for an EventCustom.
	Tag  string          `json:"tag,omitempty"`
	Data json.RawMessage `json:"data"`
}

// Kinds of event.
const (
	EventStatus  = "status"
	EventService = "service"
	EventCustom  = "custom"
)

// ServiceChange is the data of an EventService.
type ServiceChange struct {
	Service string `json:"service"`
	State   string `json:"state"`
	Reason  string `json:"reason,omitempty"`
}

// What can happen to a service. One that has exited is started again; one that is stopped is not.
const (
	ServiceStarted = "started"
	ServiceExited  = "exited"
	ServiceStopped = "stopped"
)

// CallHome is the longest that an agent goes without posting, even if it has no event.
const CallHome = 10 * time.Second

// EventsReply tells an agent how often to send its status.
type EventsReply struct {
	BeaconSeconds float64 `json:"beacon_seconds"`
	// Watcher names the worker, if it has taken the call's Report and will notice should the next one fail to come.
	Watcher string `json:"watcher,omitempty"`
	// Renew asks the agent to renew its certificate now, as another CA signs.
	Renew bool `json:"renew,omitempty"`
}

// ActionPrefix begins the name of a journal that holds one of the reactor's actions. Nothing in it is ever undone.
const ActionPrefix = "action/"
