package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"caravan/agent/internal/forward"
	"caravan/agent/internal/process"
	"caravan/agent/protocol"
)

const (
	forwardCommand  = "forward"
	forwardInterval = 2 * time.Second
)

// runForwarder is the tool protocol.ForwardTool. It is a service of its own, and so outlives the agent.
func runForwarder(stateDir, file string) int {
	host := process.Host{Root: filepath.Dir(stateDir), StateDir: stateDir}
	forwarder := &forward.Forwarder{File: file, Probe: host.Probe, Every: forwardInterval}
	fmt.Fprintln(os.Stderr, protocol.ForwardTool+":", forwarder.Serve(context.Background()))
	return exitFailed
}
