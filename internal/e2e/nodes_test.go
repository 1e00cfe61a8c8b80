package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/control/home"
	"caravan/internal/plugin"
	"caravan/internal/provider/local"
	"caravan/internal/sys/agentproc"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/proc"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func processesOf(uid string) (processes []proc.ID) {
	for node, found := range proc.Marked(protocol.NodeIDVariable) {
		if strings.HasSuffix(node, "."+uid) {
			processes = append(processes, found...)
		}
	}
	return processes
}

func kill(t testing.TB, processes ...proc.ID) {
	for _, process := range processes {
		process.Signal(syscall.SIGKILL)
	}
	for _, process := range processes {
		require.True(t, process.AwaitExit(time.Minute))
	}
}

func (p *plane) nodeRoot(uid, node string) string {
	return filepath.Join(p.home.Path(home.NodesDir), uid, node)
}

// recorded returns the process that a node has on record under a name.
func (p *plane) recorded(uid, node, name string) (id proc.ID) {
	testkit.Await(p.t, name+" runs on "+node, func() bool {
		id, _ = durable.ReadJSON[proc.ID](filepath.Join(p.nodeRoot(uid, node), local.StateDir, protocol.ProcessDir, name))
		return id.Alive()
	})
	return id
}

// switchOff kills all of a node's processes. It freezes them first, so that none starts another.
func (p *plane) switchOff(uid, node string) {
	processes := proc.Marked(protocol.NodeIDVariable)[cluster.NodeID(uid, node)]
	require.NotEmpty(p.t, processes)
	agent := p.recorded(uid, node, protocol.AgentRecord)
	agent.Signal(syscall.SIGSTOP)
	// Redis overwrites its environment, and the mark with it.
	processes = append(processes, agentproc.Node{Root: p.nodeRoot(uid, node)}.Recorded()...)
	kill(p.t, slices.DeleteFunc(processes, func(id proc.ID) bool { return id == agent })...)
	kill(p.t, agent)
}

// requireNodes checks that a cluster has exactly these nodes, as keys, as directories and as processes.
func (p *plane) requireNodes(uid string, want ...string) {
	p.t.Helper()
	records, err := p.store().Nodes(p.t.Context(), uid)
	require.NoError(p.t, err)
	require.ElementsMatch(p.t, want, slices.Collect(maps.Keys(records)), "keys")
	var directories, running []string
	entries, _ := os.ReadDir(p.nodeRoot(uid, ""))
	for _, entry := range entries {
		directories = append(directories, entry.Name())
	}
	require.ElementsMatch(p.t, want, directories, "directories")
	for id := range proc.Marked(protocol.NodeIDVariable) {
		if node, ours := strings.CutSuffix(id, "."+uid); ours {
			running = append(running, node)
		}
	}
	require.ElementsMatch(p.t, want, running, "processes")
	if len(want) == 0 {
		assert.NoDirExists(p.t, p.nodeRoot(uid, ""))
	}
}

// requireHealthy checks that a cluster is Active and green with so many nodes, and has nothing beside them.
func (p *plane) requireHealthy(name string, nodes int) wire.ClusterView {
	p.t.Helper()
	view := p.show(name)
	require.Equal(p.t, wire.StatusActive, view.Status, view.StatusDescription)
	view = p.awaitGreen(name)
	require.Len(p.t, view.NodeNames(), nodes)
	p.requireNodes(view.UID, view.NodeNames()...)
	return view
}

func (p *plane) awaitGreen(name string) (view wire.ClusterView) {
	p.t.Helper()
	isGreen := false
	defer func() {
		if !isGreen && view.Health != nil {
			p.t.Logf("%s was last %s, with %s", name, view.Status, faultsOf(view.Health))
		}
	}()
	testkit.Await(p.t, name+" is green", func() bool {
		view = p.show(name)
		isGreen = view.Status == wire.StatusActive && view.Health.Status == plugin.Green
		return isGreen
	})
	return view
}

// faultsOf describes the checks and the nodes that are not green.
func faultsOf(health *wire.Health) string {
	var faults []string
	for _, check := range health.Checks {
		if check.Status != plugin.Green {
			faults = append(faults, fmt.Sprintf("%s %s: %s", check.Name, check.Status, check.Detail))
		}
	}
	for _, node := range health.Nodes {
		if node.Status != plugin.Green {
			faults = append(faults, fmt.Sprintf("%s %s: %s %v", node.Name, node.Status, node.Detail, node.Drift))
		}
	}
	return strings.Join(faults, "; ")
}

// awaitCheck waits until a part of a cluster's health has a colour.
func (p *plane) awaitCheck(name, part, colour string) (found plugin.Check) {
	p.t.Helper()
	testkit.Await(p.t, "the check "+part+" of "+name+" is "+colour, func() bool {
		for _, found = range p.show(name).Health.Checks {
			if found.Name == part {
				return found.Status == colour
			}
		}
		return false
	})
	return found
}

// servicePIDs maps each node to the process of its one service.
func servicePIDs(view wire.ClusterView) map[string]int {
	pids := map[string]int{}
	for _, node := range view.Health.Nodes {
		for _, service := range node.Services {
			pids[node.Name] = service.PID
		}
	}
	return pids
}

// followers lists the nodes that do not lead.
func followers(view wire.ClusterView) []string {
	return slices.DeleteFunc(view.NodeNames(), func(node string) bool { return node == view.Health.Leader })
}

// messages lists the lines of a change's log that start with a prefix.
func messages(change wire.ChangeProgress, prefix string) (rest []string) {
	for _, line := range change.Progress {
		if text, ok := strings.CutPrefix(line.Message, prefix); ok {
			rest = append(rest, text)
		}
	}
	return rest
}
