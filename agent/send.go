package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"caravan/agent/protocol"
)

// sendCommand is what the node's caravan-event runs.
const sendCommand = "event"

var errNotEnrolled = errors.New("the node has not enrolled yet; try again once its agent has reached a worker")

// send posts one event as the node, and returns 0 once it is stored.
func send(stateDir string, args []string) int {
	if len(args) == 1 {
		args = append(args, "{}")
	}
	if len(args) != 2 || strings.HasPrefix(args[0], "-") || !isJSONObject(args[1]) {
		fmt.Fprintln(os.Stderr, `usage: caravan-event TAG ['{"name": "value"}']`)
		return exitUsage
	}
	event := protocol.Event{Kind: protocol.EventCustom, Tag: args[0], Data: json.RawMessage(args[1])}
	if err := postEvent(stateDir, event); err != nil {
		fmt.Fprintln(os.Stderr, "caravan-event:", err)
		return exitFailed
	}
	return 0
}

func isJSONObject(text string) bool {
	return json.Valid([]byte(text)) && strings.HasPrefix(strings.TrimSpace(text), "{")
}

func postEvent(stateDir string, event protocol.Event) error {
	id, err := loadIdentity(stateDir)
	if err != nil {
		return err
	}
	if id.credentials.Load() == nil {
		return errNotEnrolled
	}
	link := &uplink{stateDir: stateDir, identity: id}
	link.dialWith(id.clientConfig())
	return link.post(context.Background(), protocol.RouteEvents, []protocol.Event{event}, &protocol.EventsReply{})
}
