package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/durable"
	"caravan/internal/proc"
	"caravan/internal/wait"
)

// Release implements provider.Provider.
func (p *Provider) Release(ctx context.Context, owner string, names []string) map[string]error {
	// Without its config, a node cannot be revived behind our back.
	for _, name := range names {
		_ = durable.Remove(configPath(p.root(owner, name)))
	}
	var failures map[string]error
	// Each round kills what it finds, and a dying agent may still start something: only an empty round is proof.
	wait.Until(ctx, 10*time.Second, func() bool {
		failures = p.kill(owner, names)
		return len(failures) == 0
	})
	released := map[string]bool{}
	for _, name := range names {
		if failures[name] != nil {
			continue
		}
		root := p.root(owner, name)
		if err := durable.RemoveTree(root); err != nil {
			failures[name] = err
		}
		released[root] = true
	}
	dropClaims(func(root string) bool { return released[root] })
	_ = os.Remove(filepath.Join(p.Dir, owner)) // succeeds only once it is empty
	return failures
}

// kill signals the nodes' processes: the groups on record, and whatever else carries a node's id.
func (p *Provider) kill(owner string, names []string) map[string]error {
	found := map[string]error{}
	marked := proc.Marked(protocol.NodeIDVariable)
	var dying []proc.ID
	for _, name := range names {
		recorded := recordedProcesses(p.root(owner, name))
		for _, leader := range recorded {
			leader.SignalGroup(syscall.SIGKILL)
		}
		for _, id := range slices.Concat(recorded, marked[cluster.NodeID(owner, name)]) {
			if id.Alive() {
				id.Signal(syscall.SIGKILL)
				found[name], dying = fmt.Errorf("process %d survives SIGKILL", id.PID), append(dying, id)
			}
		}
	}
	wait.Until(context.Background(), time.Second, func() bool { return !slices.ContainsFunc(dying, proc.ID.Alive) })
	return found
}

func recordedProcesses(root string) (ids []proc.ID) {
	dir := filepath.Join(root, StateDir, protocol.ProcessDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if id, err := durable.ReadJSON[proc.ID](filepath.Join(dir, entry.Name())); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
