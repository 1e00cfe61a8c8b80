package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/provider"
	"caravan/internal/sys/agentproc"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
)

// Revive implements provider.Reviver.
func (p *Provider) Revive(_ context.Context, owner, name string) error {
	node := p.node(owner, name)
	p.failed.Delete(node)
	err := p.startAgent(node)
	if err != nil {
		p.noteFailure(node)
	}
	return err
}

func (p *Provider) startAgent(node agentproc.Node) error {
	config, err := durable.ReadJSON[protocol.Config](configPath(node.Root))
	if errors.Is(err, fs.ErrNotExist) {
		return provider.ErrGone
	}
	if err != nil {
		return fmt.Errorf("reading the agent's config: %w", err)
	}
	if config.Server != p.Server {
		config.Server = p.Server
		if err := durable.WriteJSON(configPath(node.Root), config); err != nil {
			return fmt.Errorf("writing the agent's config: %w", err)
		}
	}
	if node.AgentRuns() {
		return nil
	}
	agent, err := node.StartAgent(p.Agent)
	if err != nil {
		return fmt.Errorf("starting the agent: %w", err)
	}
	go func() {
		if reap(agent) {
			p.noteFailure(node)
		}
	}()
	return nil
}

func (p *Provider) noteFailure(node agentproc.Node) {
	if lacksAgent(node) {
		p.failed.Store(node, true)
	}
}

func lacksAgent(node agentproc.Node) bool {
	// Trying the lock makes its file, which must not happen in a node that is being released.
	_, err := os.Stat(configPath(node.Root))
	return err == nil && !node.AgentRuns()
}

// Crashed reports whether a node's agent has failed, or was killed while something that it started still runs.
// A node on which everything was killed is like a machine that is switched off, and stays so.
func (p *Provider) Crashed(owner, name string) bool {
	node := p.node(owner, name)
	if !lacksAgent(node) {
		return false
	}
	_, failed := p.failed.Load(node)
	return failed || slices.ContainsFunc(node.Recorded(), proc.ID.Alive)
}

// UpgradeAgent implements provider.AgentUpgrader.
func (p *Provider) UpgradeAgent(ctx context.Context, owner, name string) error {
	record := p.node(owner, name).State(protocol.ProcessDir, protocol.AgentRecord)
	agent, err := durable.ReadJSON[proc.ID](record)
	if err != nil {
		return fmt.Errorf("finding the agent's process: %w", err)
	}
	agent.Signal(syscall.SIGTERM)
	if !agent.AwaitExit(10 * time.Second) {
		return fmt.Errorf("the agent, process %d, does not stop", agent.PID)
	}
	return p.Revive(ctx, owner, name)
}
