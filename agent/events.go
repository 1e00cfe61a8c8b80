package agent

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"caravan/agent/protocol"
)

// eventQueue holds events until a worker takes them. When it is full, new ones are dropped.
type eventQueue chan protocol.Event

func newEventQueue() eventQueue { return make(eventQueue, 64) }

func newEvent(kind string, data any) protocol.Event {
	encoded, _ := json.Marshal(data)
	return protocol.Event{Kind: kind, Time: time.Now().UTC(), Data: encoded}
}

func (q eventQueue) add(kind string, data any) {
	select {
	case q <- newEvent(kind, data):
	default:
	}
}

// deliver posts events as they come, and a status beacon at each interval. Undelivered events go with the next beacon.
func (q eventQueue) deliver(ctx context.Context, link *uplink, interval time.Duration) {
	// A random start keeps the beacons of a large cluster from arriving together.
	beacon := time.NewTimer(rand.N(interval))
	defer beacon.Stop()
	var unsent []protocol.Event
	for {
		var batch []protocol.Event
		select {
		case <-ctx.Done():
			return
		case event := <-q:
			unsent = append(unsent[max(0, len(unsent)-cap(q)):], event)
		case <-beacon.C:
			beacon.Reset(interval)
			batch = append(batch, newEvent(protocol.EventStatus, machineStatus()))
		}
		if link.post(ctx, protocol.RouteEvents, append(batch, unsent...), &struct{}{}) == nil {
			unsent = nil
		}
	}
}

func machineStatus() map[string]any {
	text, _ := os.ReadFile("/proc/loadavg")
	load := map[string]float64{}
	if fields := strings.Fields(string(text)); len(fields) >= 3 {
		for i, name := range []string{"1-min", "5-min", "15-min"} {
			load[name], _ = strconv.ParseFloat(fields[i], 64)
		}
	}
	return map[string]any{"loadavg": load}
}
