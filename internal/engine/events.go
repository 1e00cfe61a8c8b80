package engine

import (
	"encoding/json"
	"log/slog"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Hear takes a node's events. Beacons are too frequent to store, so only the time of the last is kept, in memory.
func (e *Engine) Hear(node store.Node, events []protocol.Event) {
	e.heard.Store(node.ID, time.Now().UTC())
	for _, event := range events {
		var exit protocol.ServiceExit
		if event.Kind == protocol.EventServiceExit && json.Unmarshal(event.Data, &exit) == nil {
			slog.Warn("a service exited", "node", node.ID, "service", wire.Abridge(exit.Service, 64), "reason", wire.Abridge(exit.Reason, 200))
		}
	}
}

func (e *Engine) lastHeard(nodeID string) time.Time {
	value, _ := e.heard.Load(nodeID)
	heard, _ := value.(time.Time)
	return heard
}
