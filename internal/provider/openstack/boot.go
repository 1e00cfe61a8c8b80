package openstack

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/provider/agentfile"
	"caravan/internal/store"
	"caravan/internal/sys/shell"
)

//go:embed boot.sh
var bootScript string

// bootFailed is what boot.sh prints last if it gives up.
const bootFailed = "caravan: the boot has failed"

const consoleLines = 40

// userData is boot.sh with the calls of its functions. The token in it works once.
func (b *build) userData(request int) string {
	config := protocol.Config{NodeID: b.claim.ID, NodeName: b.order.Name, Port: protocol.Port, Server: b.Server, Token: b.order.Token}
	install := protocol.HostRequest{Verb: protocol.HostInstall, Config: config}
	start := protocol.HostRequest{Verb: protocol.HostStart, Config: protocol.Config{NodeID: b.claim.ID}}
	calls := [][]string{{"fetch_agent", b.Server, b.order.Token, strconv.Itoa(request), string(b.CA())}}
	calls = append(calls, b.diskCalls()...)
	calls = append(calls, []string{"install_agent", string(document.ValueOf(install)), string(document.ValueOf(start))})
	script := bootScript + "\n"
	for _, call := range calls {
		script += shell.Join(call) + "\n"
	}
	return script
}

func (b *build) diskCalls() (calls [][]string) {
	var node cluster.Instance
	for _, m := range b.order.Disks {
		node.Disks = append(node.Disks, m.Disk)
	}
	data, _ := node.DataDisk()
	ephemerals := 0
	for _, m := range b.order.Disks {
		switch {
		case m.Kind == cluster.Ephemeral:
			calls = append(calls, []string{"mount_ephemeral", m.Location, fmt.Sprint("ephemeral", ephemerals)})
			ephemerals++
		case m.Kind != cluster.Volume:
		case m.Root:
			calls = append(calls, []string{"mkdir", "-p", m.Location})
		case !m.Existing && m.Snapshot == "" && !m.FromImage:
			calls = append(calls, []string{"mount_volume", m.Location, b.volumeIDs[m.VolumeID], "blank"})
		case m.Disk == data:
			calls = append(calls, []string{"mount_volume", m.Location, b.volumeIDs[m.VolumeID], "data"})
		default:
			calls = append(calls, []string{"mount_volume", m.Location, b.volumeIDs[m.VolumeID], "other"})
		}
	}
	return calls
}

// ErrNotChosen turns away a server that is not, or not yet, known to be its node's.
var ErrNotChosen = errors.New("this server has not been chosen as the node")

// AgentFor returns the path of the program for a booting server. A duplicate gets none, and so can never enrol.
func (p *Provider) AgentFor(ctx context.Context, nodeID string, request int, architecture string) (string, error) {
	claim, err := p.Store.Claim(ctx, nodeID)
	if err != nil {
		return "", err
	}
	if claim.Resource == "" || claim.Chosen != request || claim.IsReleased() {
		return "", ErrNotChosen
	}
	if architecture != "amd64" && architecture != "arm64" {
		return "", problem.New("there is no agent for "+problem.Quote(architecture), "use a machine image for amd64 or arm64")
	}
	agent, err := agentfile.Find(p.FindProgram, architecture)
	if err != nil {
		return "", problem.New(err.Error(), "")
	}
	return agent.Path, nil
}

// CheckBoot implements provider.Maker. A cloud that is away is no reason to give up on a node.
func (p *Provider) CheckBoot(ctx context.Context, owner, name string, waited time.Duration) error {
	claim, err := p.Store.Claim(ctx, cluster.NodeID(owner, name))
	if errors.Is(err, store.ErrNotFound) {
		return provider.ErrGone
	}
	if err != nil {
		return nil
	}
	console, fault := p.lookAtBoot(ctx, claim)
	switch {
	case fault != nil:
		return fault
	case strings.Contains(console, bootFailed):
		return &provider.BootError{Cause: "its server could not install the agent", Console: console}
	case waited > claim.BootTimeout:
		cause := fmt.Sprintf("its agent has not answered within %s; the server must reach %s, and the workers its port %d",
			claim.BootTimeout, p.Server, protocol.Port)
		return &provider.BootError{Cause: cause, Console: console}
	}
	return nil
}

func (p *Provider) lookAtBoot(ctx context.Context, claim store.Claim) (console string, fault error) {
	s, err := p.session(ctx, claim.Project, claim.Cloud)
	if err != nil {
		return "", nil
	}
	server, err := s.server(ctx, claim.Resource)
	if err != nil {
		return "", nil
	}
	nova, _ := s.nova()
	console, _ = servers.ShowConsoleOutput(ctx, nova, claim.Resource, servers.ShowConsoleOutputOpts{Length: consoleLines}).Extract()
	return console, faultOf(server)
}
