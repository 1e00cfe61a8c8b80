package agent

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"caravan/agent/protocol"
)

// eventQueue holds events until a worker takes them. When it is full, new ones are dropped.
type eventQueue chan protocol.Event

func newEventQueue() eventQueue { return make(eventQueue, 64) }

func newEvent(kind string, data any) protocol.Event {
	encoded, _ := json.Marshal(data)
	return protocol.Event{Kind: kind, Data: encoded}
}

func (q eventQueue) add(kind string, data any) {
	select {
	case q <- newEvent(kind, data):
	default:
	}
}

// deliver posts events as they come, and a status beacon as often as the worker asks. Undelivered events go with the next beacon.
// It calls fence when it hears that the node has been released.
func (q eventQueue) deliver(ctx context.Context, link *uplink, fence func() error) {
	// A random start keeps the beacons of a large cluster from arriving together.
	beacon := time.NewTimer(time.Second + rand.N(time.Second))
	defer beacon.Stop()
	var unsent []protocol.Event
	var reply protocol.EventsReply
	var lastBeacon time.Time
	interval := 2 * time.Second
	for {
		var batch []protocol.Event
		ticked := false
		select {
		case <-ctx.Done():
			return
		case event := <-q:
			unsent = append(unsent[max(0, len(unsent)-cap(q)):], event)
		case <-beacon.C:
			if ticked = true; time.Since(lastBeacon) >= interval {
				lastBeacon, batch = time.Now(), append(batch, newEvent(protocol.EventStatus, machineStatus()))
			}
		}
		if err := link.post(ctx, protocol.RouteEvents, append(batch, unsent...), &reply); err == nil {
			unsent = nil
		} else if errors.Is(err, errReleased) {
			slog.Warn("the node has been released, so its services are stopped", "error", fence())
		}
		if interval = protocol.Duration(reply.BeaconSeconds, interval); ticked {
			// However long the interval, a shorter one is heard of soon.
			beacon.Reset(min(interval-time.Since(lastBeacon), protocol.CallHome))
		}
	}
}
