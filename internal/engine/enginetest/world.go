// Package enginetest runs the real engine and store against a world in memory: a provider, its agents and the
// software on them. The world knows who holds which write, so it can judge Caravan without Caravan's records.
package enginetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/plugin"
)

// World holds the nodes of one cluster. It is safe for concurrent use.
type World struct {
	enrol    func(token string) error
	download func(nodeID, backup string) ([]byte, error)

	mu      sync.Mutex
	nodes   map[string]*node
	volumes map[string]*disk
	// machines counts those ever made, to give each an address of its own.
	machines int
	software
	// before holds the software as it was when data was set aside under a name.
	before map[string]software
	troubles
	trace Trace
	// starting is set during a call that has started a service. The calls of one stage come one by one here, so its wait
	// cannot last until the peers have started. It takes them on trust, and the next check finds out.
	starting bool
}

// node is a machine with its agent.
type node struct {
	id, name, address string
	disk              *disk
	// staged is to replace the disk's data, which then goes aside under a name.
	staged disk
	aside  map[string]disk
	files  map[string]string
	// account has the node's data. It is empty for root.
	account string
	// service is nil while it is stopped.
	service *service
	// A silent node works, and only the worker cannot reach it. A lost one is gone for good.
	silent, lost bool
	needsReboot  bool
	// misses counts down the calls that will not arrive.
	misses int

	journals map[string]*journal
	brief    protocol.Brief
	note     protocol.Note
	// hadData is set once the agent has seen data in the directory that it guards.
	hadData bool
	// jobs maps the ids of those that it has been given to how they are doing.
	jobs map[string]*Job
	// log is what its service has written.
	log string
}

// disk is a node's own, or a volume.
type disk struct {
	writes map[int]bool
	// inUse is set once the software has put its files there.
	inUse bool
}

// Trace is what Caravan has done to the world.
type Trace struct {
	Added, Removed, Stopped     []string
	MadeVolumes, DeletedVolumes []string
	Rebooted, Commands          []string
	Scripts                     []ScriptRun
	// LostWrites describes each action that destroyed the last copy of a write.
	LostWrites []string
	// LostQuorum describes each action that took the quorum away from three or more voters.
	LostQuorum []string
	// ReleasedVoters lists the nodes that were destroyed while the software still counted their votes.
	ReleasedVoters []string
}

// ScriptRun is one run of a user's script.
type ScriptRun struct{ Node, Text string }

// TakeTrace returns what Caravan has done since the last call.
func (w *World) TakeTrace() Trace {
	w.mu.Lock()
	defer w.mu.Unlock()
	trace := w.trace
	w.trace = Trace{}
	return trace
}

// act carries out an action of Caravan's, lets the software react, and notes any harm.
func (w *World) act(what string, action func()) {
	held := w.heldWrites()
	hadQuorum := len(w.members) >= 3 && w.hasQuorum()
	action()
	w.react()
	if lost := len(held) - len(w.heldWrites()); lost > 0 {
		w.trace.LostWrites = append(w.trace.LostWrites, fmt.Sprintf("%s lost %d writes", what, lost))
	}
	if hadQuorum && !w.hasQuorum() {
		w.trace.LostQuorum = append(w.trace.LostQuorum, what)
	}
}

// heldWrites are those of which any disk has a copy.
func (w *World) heldWrites() map[int]bool {
	held := map[int]bool{}
	for _, n := range w.nodes {
		maps.Copy(held, n.disk.writes)
		for _, old := range n.aside {
			maps.Copy(held, old.writes)
		}
	}
	for _, volume := range w.volumes {
		maps.Copy(held, volume.writes)
	}
	return held
}

// Nodes lists the nodes that exist, even on a host that is lost.
func (w *World) Nodes() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.names()
}

func (w *World) names() []string { return slices.Sorted(maps.Keys(w.nodes)) }

// Volumes lists the ids of the volumes that exist.
func (w *World) Volumes() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.volumes))
}

// State describes in a line what each node holds, and whether it votes. It leaves out those that are lost or wiped.
func (w *World) State() map[string]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := map[string]string{}
	for name, n := range w.nodes {
		var started map[string]string
		if n.service != nil {
			started = n.service.files
		}
		if !n.isRuined() {
			state[name] = describe(n.files, started, n.account, w.members[name])
		}
	}
	return state
}

// StateOf is the State of a world that matches a revision.
func StateOf(revision plan.Revision) map[string]string {
	state := map[string]string{}
	for name, wanted := range revision.Layout.Nodes {
		files := filesOf(wanted)
		state[name] = describe(files, files, wanted.AccountName(), wanted.Voter)
	}
	return state
}

func filesOf(state plugin.NodeState) map[string]string {
	files := map[string]string{}
	for _, file := range state.Files {
		files[file.Path] = file.Content
	}
	return files
}

func describe(files, started map[string]string, account string, votes bool) string {
	return strings.ReplaceAll(fmt.Sprintf("has %v, runs with %v, account: %q, votes: %t", files, started, account, votes), "map", "")
}

// AccountOf names the account that has a node's data. It is empty for root.
func (w *World) AccountOf(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.nodes[name].account
}

// Files returns those that a node has, and those that its service has started with, if it runs.
func (w *World) Files(name string) (onDisk, loaded map[string]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := w.nodes[name]
	if n.service != nil {
		loaded = maps.Clone(n.service.files)
	}
	return maps.Clone(n.files), loaded
}
