package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"caravan/agent/protocol"
)

// sendCommand is what the node's caravan-event runs.
const sendCommand = "event"

// send posts one event as the node, and returns 0 once it is stored.
func send(stateDir string, args []string) int {
	if len(args) == 1 {
		args = append(args, "{}")
	}
	if len(args) != 2 || strings.HasPrefix(args[0], "-") || !json.Valid([]byte(args[1])) || !strings.HasPrefix(strings.TrimSpace(args[1]), "{") {
		fmt.Fprintln(os.Stderr, `usage: caravan-event TAG ['{"name": "value"}']`)
		return 2
	}
	id, err := loadIdentity(filepath.Join(stateDir, "identity.json"))
	if err == nil {
		link := &uplink{stateDir: stateDir, identity: id, client: newHTTPClient(id.tlsConfig())}
		events := []protocol.Event{{Kind: protocol.EventCustom, Tag: args[0], Data: json.RawMessage(args[1])}}
		err = link.post(context.Background(), protocol.RouteEvents, events, &protocol.EventsReply{})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "caravan-event:", err)
		return 1
	}
	return 0
}
