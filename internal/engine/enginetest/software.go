package enginetest

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/document"
)

// software is what the services of all nodes know together.
type software struct {
	// founders tells one quorum from the next.
	founders string
	members  map[string]bool
	leader   string
	writes   int
}

// service is a process that an agent keeps running.
type service struct {
	protocol.Service
	// files are those that it read when it started.
	files    map[string]string
	crashed  bool
	wasReady bool
	relapses int
}

func (s *service) process() string { return s.Args[0] }

func (s *service) hasLevel(level string) bool { return strings.HasSuffix(s.files[confFile], "/"+level) }

func (n *node) hasLostData() bool { return n.hadData && !n.disk.inUse }

func (n *node) isRuined() bool { return n.lost || n.hasLostData() }

// runs is false of a node that does not exist, too.
func (n *node) runs() bool {
	return n != nil && n.service != nil && !n.isRuined() && !n.service.crashed && !n.service.hasLevel(NeverReady)
}

func (w *World) isReady(n *node) bool {
	if !n.runs() {
		return false
	}
	switch n.service.process() {
	case Voter:
		return w.members[n.name] && (w.starting || w.hasQuorum())
	case Replica:
		return w.starting || w.primaryOf(n).runs()
	}
	return true
}

func (w *World) primaryOf(replica *node) *node { return w.nodes[replica.service.files[primaryFile]] }

func (w *World) runningMembers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.members)), func(name string) bool { return !w.nodes[name].runs() })
}

func (w *World) hasQuorum() bool { return len(w.runningMembers()) > len(w.members)/2 }

func (w *World) start(n *node, definition protocol.Service) {
	if n.service != nil && n.service.Fingerprint() == definition.Fingerprint() {
		return
	}
	n.service = &service{Service: definition, files: maps.Clone(n.files)}
	if founders := strings.Join(definition.OnceArgs, " "); founders != "" && founders != w.founders {
		w.founders = founders
		w.members = map[string]bool{}
		for _, name := range definition.OnceArgs {
			w.members[name] = true
		}
	}
}

// react does at once what the software does by itself: it elects a leader, and copies data.
func (w *World) react() {
	for _, n := range w.nodes {
		if !n.runs() || n.service.process() == Helper {
			continue
		}
		n.disk.inUse = true
		if primary := w.primaryOf(n); primary.runs() {
			// A replica takes on whatever its primary has, even if that is nothing.
			n.disk.writes = maps.Clone(primary.disk.writes)
		}
	}
	if !w.hasQuorum() {
		w.leader = ""
		return
	}
	running := w.runningMembers()
	if !slices.Contains(running, w.leader) {
		// The newest is also the one that a careless scale-in would take.
		w.leader = running[len(running)-1]
	}
	all := map[int]bool{}
	for _, name := range running {
		maps.Copy(all, w.nodes[name].disk.writes)
	}
	for _, name := range running {
		w.nodes[name].disk.writes = maps.Clone(all)
	}
}

func (w *World) changeMembers(verb, name string) error {
	switch {
	case !w.hasQuorum():
		return errors.New("there is no quorum")
	case verb == removeVerb:
		delete(w.members, name)
	case !w.nodes[name].runs():
		return errors.New(name + " is not running")
	default:
		w.members[name] = true
	}
	return nil
}

// status is what a ready voter says of its cluster.
type status struct {
	Leader string
	// Members says of each whether the others hear from it.
	Members map[string]bool
	Release string
}

func (w *World) statusOf(n *node) string {
	answer := status{Leader: w.leader, Members: map[string]bool{}}
	for name := range w.members {
		answer.Members[name] = w.nodes[name].runs()
	}
	version, _, _ := strings.Cut(n.service.files[confFile], "/")
	answer.Release = version + w.patch
	return string(document.ValueOf(answer))
}

// Write has a client write to a node that takes writes, and reports whether there was one.
func (w *World) Write(nodes ...string) (acknowledged bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range nodes {
		n := w.nodes[name]
		if w.isReady(n) && (n.service.process() == Voter || n.service.process() == Primary) {
			w.writes++
			n.disk.writes[w.writes] = true
			w.react()
			return true
		}
	}
	return false
}

// Writes counts those that a node has.
func (w *World) Writes(name string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.nodes[name].disk.writes)
}

// Members is the software's own list of voters.
func (w *World) Members() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.members))
}

// Elect hands the lead to a voter, or with "" to the newest.
func (w *World) Elect(name string) { w.befall(func() { w.leader = name }) }

// Ready reports whether a node's service does its job.
func (w *World) Ready(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.isReady(w.nodes[name])
}

// Ruined reports whether a node is gone, or has lost its host or its data.
func (w *World) Ruined(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.nodes[name] == nil || w.nodes[name].isRuined()
}

// NewestNote is the newest revision whose records are on a node that is not ruined.
func (w *World) NewestNote() (revision int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.nodes {
		if !n.isRuined() {
			revision = max(revision, n.note.Revision)
		}
	}
	return revision
}

// HasQuorum reports whether most voters run.
func (w *World) HasQuorum() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hasQuorum()
}

// QuorumIsLost reports whether too few voters are left ever to have a quorum again.
func (w *World) QuorumIsLost() bool {
	members := w.Members()
	left := slices.DeleteFunc(slices.Clone(members), w.Ruined)
	return len(members) > 0 && len(left) <= len(members)/2
}

// AddMember lists a voter by the software's own client. One that is no node never runs.
func (w *World) AddMember(name string) { w.befall(func() { w.members[name] = true }) }

// RemoveMember takes a voter out by the software's own client, which takes a quorum.
func (w *World) RemoveMember(name string) (err error) {
	w.befall(func() { err = w.changeMembers(removeVerb, name) })
	return err
}
