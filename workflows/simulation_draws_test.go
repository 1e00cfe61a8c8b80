package workflows_test

import (
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/engine/enginetest"
	"caravan/internal/wire"
)

// number is spread evenly, where rapid's own draws favour the small ones. It still shrinks to 0.
func (s *simulation) number(label string, below int) int {
	const bits = 10
	number := 0
	for _, bit := range rapid.SliceOfN(rapid.Bool(), bits, bits).Draw(s.t, label) {
		number *= 2
		if bit {
			number++
		}
	}
	return number * below >> bits
}

func pick[T any](s *simulation, label string, choices ...T) T {
	return choices[s.number(label, len(choices))]
}

// chance is true once in so many draws.
func (s *simulation) chance(label string, in int) bool { return s.number(label, in) == in-1 }

func (s *simulation) drawSpec() *cluster.Cluster {
	level := pick(s, "level", enginetest.Plain, enginetest.Tuned)
	if s.chance("bad level", 5) {
		level = pick(s, "bad level", enginetest.NeverReady, enginetest.DiesLater)
	}
	s.note(level)
	first := 1
	if s.hasVoters() {
		first = pick(s, "voters", 1, 2, 3, 3, 3, 4, 5)
	}
	spec := s.spec(level, first, s.number("others", 3))
	if s.Record().Revision > 0 && s.chance("upgrade", 5) {
		spec.PluginVersion = "2"
		s.note("upgrade")
	}
	return spec
}

func (s *simulation) drawRequest() wire.Request {
	request := s.drawKind()
	switch s.number("flag", 8) {
	case 3, 4:
		request.Unattended = true
		s.note("unattended")
	case 5, 6:
		request.KeepFailed = true
		s.note("keep failed")
	case 7:
		request.AllowDataLoss = true
		s.note("allow data loss")
	}
	return request
}

func (s *simulation) drawKind() wire.Request {
	record, revision := s.Record(), s.Revision()
	switch {
	case record.UID != "" && s.chance("delete", 15):
		return wire.Request{Kind: wire.KindDelete}
	case record.Stuck != "" && !s.chance("ignore what is stuck", 5):
		return wire.Request{Kind: pick(s, "way out", wire.KindRetry, wire.KindAbandon)}
	case record.Revision == 0:
		return enginetest.Apply(s.drawSpec())
	}
	if s.number("apply", 5) < 2 {
		return enginetest.Apply(s.drawSpec())
	}
	node := pick(s, "node", revision.Cluster.NodeNames()...)
	others := revision.Spec.NodeGroups[1].Name
	return pick(s, "request",
		enginetest.Scale(others, s.number("count", 3)),
		wire.Request{Kind: wire.KindScale, Remove: []string{node}},
		enginetest.Replace(node),
		enginetest.Replace(node),
		wire.Request{Kind: wire.KindRestart},
		wire.Request{Kind: wire.KindHook, Stage: "post"},
	)
}

// fault is something that happens before a change, or between two of its activities.
type fault func()

// faults makes each kind from a number, which picks its node or step.
func faults() map[string]func(s *simulation, number int) {
	onNode := func(strike func(*enginetest.World, string)) func(*simulation, int) {
		return func(s *simulation, number int) {
			if nodes := s.World.Nodes(); len(nodes) > 0 {
				s.t.Logf("on %s", nodes[number%len(nodes)])
				strike(s.World, nodes[number%len(nodes)])
				s.disturbed = true
			}
		}
	}
	return map[string]func(*simulation, int){
		"failing step":      func(s *simulation, number int) { s.World.FailSteps(s.nextStage(number)) },
		"step failing late": func(s *simulation, number int) { s.World.FailStepsLate(s.nextStage(number)) },
		"failing undo": func(s *simulation, number int) {
			s.World.FailSteps(s.nextStage(0))
			s.World.FailUndos(func(_ string, step protocol.Step) bool { return len(step.Summary)%3 != number%3 })
		},
		"lost journals": func(s *simulation, number int) {
			s.World.FailSteps(s.nextStage(number))
			for _, node := range s.World.Nodes() {
				s.World.LoseJournals(node)
			}
			s.journalsLost = true
		},
		"failing acquire": func(s *simulation, _ int) { s.World.FailAcquires() },
		"failing release": func(s *simulation, _ int) { s.World.FailReleases() },
		"cancel": func(s *simulation, _ int) {
			if s.activities > 0 {
				s.cancel()
			}
		},
		"backup": func(s *simulation, _ int) {
			if s.Record().UID != "" {
				s.backup = s.Backup()
			}
		},
		"silent agent": onNode((*enginetest.World).Silence),
		"crash":        onNode((*enginetest.World).Crash),
		"relapse":      onNode((*enginetest.World).Relapse),
		"wiped disk":   onNode((*enginetest.World).Wipe),
		"lost host":    onNode((*enginetest.World).LoseHost),
	}
}

// nextStage fails the first or second step of each node, in the next activity of this request that has such a step.
func (s *simulation) nextStage(number int) enginetest.StepFault {
	request, struckIn := s.requests, -1
	suffix := []string{".0", ".1"}[number%2]
	return func(_ string, step protocol.Step) bool {
		if s.requests != request || !strings.HasSuffix(step.ID, suffix) {
			return false
		}
		if struckIn < 0 {
			struckIn = s.activities
		}
		return struckIn == s.activities
	}
}

func (s *simulation) drawFaults() {
	s.activities, s.due = 0, map[int][]fault{}
	kinds := append(slices.Sorted(maps.Keys(faults())), "backup", "backup", "backup", "failing undo")
	count := pick(s, "faults", 0, 1, 1, 2, 2, 3, 3, 4)
	if s.Record().Revision == 0 {
		// Most faults are for a cluster that exists.
		count /= 2
	}
	for range count {
		kind, number := pick(s, "fault", kinds...), s.number("target", 60)
		strike := func() {
			s.t.Logf("after %d activities: %s", s.activities, kind)
			s.note(kind)
			faults()[kind](s, number)
		}
		if s.chance("beforehand", 4) {
			strike()
			continue
		}
		after := 1 + s.number("activity", pick(s, "span", 4, 8, 16))
		s.due[after] = append(s.due[after], strike)
	}
}
