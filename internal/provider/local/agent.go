package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"caravan/agent/protocol"
	"caravan/internal/durable"
	"caravan/internal/proc"
	"caravan/internal/provider"
)

// Revive implements provider.Provider.
func (p *Provider) Revive(_ context.Context, owner, name string) error {
	root := p.root(owner, name)
	config, err := durable.ReadJSON[protocol.Config](configPath(root))
	if errors.Is(err, fs.ErrNotExist) {
		return provider.ErrGone
	}
	if err == nil && config.Server != p.Server {
		config.Server = p.Server
		err = durable.WriteJSON(configPath(root), config)
	}
	if err != nil || agentRuns(root) {
		return err
	}
	log, err := os.OpenFile(filepath.Join(root, StateDir, protocol.LogFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// No context: the agent outlives this call and this process.
	agent := exec.Command(p.Agent, filepath.Join(root, StateDir))
	agent.Dir, agent.Stdout, agent.Stderr = root, log, log
	agent.Env = append(proc.PlainEnvironment(), protocol.NodeIDVariable+"="+config.NodeID)
	agent.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := agent.Start(); err != nil {
		return err
	}
	reap(agent.Process)
	return nil
}

func agentRuns(root string) bool {
	lock, err := durable.TryLock(filepath.Join(root, StateDir, protocol.LockFile))
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, durable.ErrLocked)
}

// Crashed reports whether a node's agent has died while something that it started still runs.
// A node on which nothing runs is like a machine that is switched off, and stays so.
func (p *Provider) Crashed(owner, name string) bool {
	root := p.root(owner, name)
	return !agentRuns(root) && slices.ContainsFunc(recordedProcesses(root), proc.ID.Alive)
}
