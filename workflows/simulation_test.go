package workflows_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/engine/enginetest"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// simulation takes one cluster through a few requests and faults, with the real workflow, activities, engine and store.
type simulation struct {
	*enginetest.Harness
	t        *rapid.T
	software enginetest.Plugin
	// disks is the block device mapping of the groups that hold data.
	disks string
	// seen counts the kinds of draw and ending, over all simulations.
	seen map[string]int

	// endpoints are the nodes that clients know: those of the last revision that was committed.
	endpoints []string
	script    string
	backup    enginetest.Backup
	// behind is set from a restore until the records have been caught up, and restored until the cluster has settled.
	behind, restored bool
	// journalsLost is set from that fault until the cluster has settled.
	journalsLost bool
	// untold is set with restored if the restore made Caravan forget a change of which no node has the records.
	untold bool
	// lossAgreed is set while a change that was allowed to lose data has not settled.
	lossAgreed bool
	// passedOver has what such changes have left undone.
	passedOver []wire.Leftover

	// requests counts those that have ended.
	requests int
	// activities counts those of the request that is running, and due holds what happens after which.
	activities int
	due        map[int][]fault
	// disturbed is set when something has happened to a node since the request was previewed.
	disturbed bool
	cancel    func()
}

func TestNoRunLosesDataDiffersFromItsPreviewOrHasNoWayBack(t *testing.T) {
	seen := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t, seen)
		for range 4 {
			s.round()
			if s.chance("way back", 3) {
				s.findWayBack()
			}
		}
		s.findWayBack()
	})
	t.Log(seen)
	for _, kind := range everyKind() {
		require.Positive(t, seen[kind], "%q never occurred, so the generator has grown too weak", kind)
	}
}

func everyKind() []string {
	kinds := []string{
		wire.StateSucceeded, wire.StateUnchanged, wire.StateRolledBack, wire.StateCancelled, wire.StateIncomplete,
		wire.StateRefused, wire.KindApply, wire.KindScale, wire.KindReplace, wire.KindRestart, wire.KindHook,
		wire.KindDelete, wire.KindRetry, wire.KindAbandon, enginetest.NeverReady, enginetest.DiesLater,
		"upgrade", "unattended", "keep failed", "allow data loss", "failed create", "stuck", "sequel", "script ran",
		"script edited", "volume deleted", "loss refused", "write during a change", "restore", "restore of an open change",
		"catch-up", "request without catch-up", "quorum lost for good", "primary lost for good",
	}
	for _, software := range enginetest.Plugins() {
		kinds = append(kinds, software.Describe().Name)
	}
	return slices.AppendSeq(kinds, maps.Keys(faults()))
}

func newSimulation(t *rapid.T, seen map[string]int) *simulation {
	s := &simulation{Harness: enginetest.New(t), t: t, seen: seen}
	useWorkflow(s.Harness, s.betweenActivities)
	s.software = pick(s, "software", enginetest.Plugins()...)
	s.note(s.software.Describe().Name)
	s.disks = pick(s, "disks", "",
		`[{"device_name":"sdb","volume_size":1}]`,
		`[{"device_name":"sdb","volume_size":1,"delete_on_termination":true}]`)
	if s.chance("script", 2) {
		s.editScript()
	}
	return s
}

func (s *simulation) note(kind string) { s.seen[kind]++ }

func (s *simulation) noteIf(happened bool, kind string) {
	if happened {
		s.note(kind)
	}
}

func (s *simulation) editScript() {
	s.script = fmt.Sprintf("echo %d", len(s.script)) + s.script
	s.SetScript(s.script)
}

func (s *simulation) round() {
	if s.backup != nil && s.chance("restore", 2) {
		s.restore()
	}
	s.drawFaults()
	s.submit(s.drawRequest())
	if s.chance("heal", 2) {
		s.World.Heal()
	}
}

func (s *simulation) restore() {
	s.t.Logf("restore")
	record := s.Record()
	s.untold = s.untold || record.Stuck != "" || s.World.NewestNote() < record.Revision
	s.Restore(s.backup)
	s.backup, s.behind, s.restored = nil, true, true
	s.note("restore")
	if s.script != "" {
		s.SetScript(s.script)
	}
	if stuck := s.Record().Stuck; stuck != "" {
		s.noteIf(s.Change(stuck).Restored, "restore of an open change")
	}
	if s.chance("catch up", 2) {
		s.catchUp()
	}
}

func (s *simulation) catchUp() {
	for _, report := range s.CatchUp(wire.CatchUpRequest{}) {
		s.t.Logf("catch-up: %+v", report)
		s.noteIf(report.ToRevision > report.FromRevision, "catch-up")
	}
	s.behind = false
}

func (s *simulation) betweenActivities(cancel func()) {
	s.activities++
	s.cancel = cancel
	if s.Record().Revision == 0 {
		// Who is elected first depends on the order in which the nodes start, and a seed must repeat its run.
		s.World.Elect("")
	}
	for _, strike := range s.due[s.activities] {
		strike()
	}
	s.noteIf(s.World.Write(s.endpoints...), "write during a change")
}

// submit previews a request, runs it bound to that preview, and checks what happened.
func (s *simulation) submit(request wire.Request) (last store.Change) {
	s.World.Write(s.endpoints...)
	s.activities, s.disturbed = 0, false
	defer func() { s.due, s.requests = nil, s.requests+1 }()
	s.noteIf(s.behind, "request without catch-up")

	preview, err := s.Preview(request)
	if err != nil {
		s.t.Logf("the preview of %s: %v", request.Summary(), err)
		requireRefusal(s.t, err)
		return store.Change{Change: wire.Change{State: wire.StateRefused}}
	}
	request.IfPlan, request.PlanInputs = preview.Digest, preview.Inputs
	edited := s.script != "" && s.due != nil && s.chance("edit the script", 8)
	if edited {
		s.editScript()
	}
	r := s.observe(request, preview)
	r.check(edited)
	s.remember(r)
	return r.last
}

func (s *simulation) remember(r *observed) {
	s.note(r.request.Kind)
	s.note(r.last.State)
	s.noteIf(r.last.Stuck, "stuck")
	s.noteIf(r.last.Previous > 0, "sequel")
	s.noteIf(len(r.trace.Scripts) > 0, "script ran")
	s.noteIf(len(r.trace.DeletedVolumes) > 0, "volume deleted")
	s.noteIf(r.last.ToRevision == 0 && r.request.Kind == wire.KindApply && r.last.Failure != nil, "failed create")

	if r.last.ToRevision > r.from.Number {
		revision := s.Revision()
		s.endpoints = revision.Cluster.NodeNames()
	}
	if r.request.Kind == wire.KindDelete && r.last.State != wire.StateRefused {
		// The world holds one cluster at a time, so no backup outlasts it.
		s.endpoints, s.backup = nil, nil
	}
}

// spec is the user's file, with so many nodes in each group.
func (s *simulation) spec(level string, counts ...int) *cluster.Cluster {
	spec := enginetest.SetLevel(s.software.Spec(counts...), level)
	if current := s.Revision(); current.Number > 0 {
		spec.PluginVersion = current.Spec.PluginVersion
	}
	for i, group := range spec.NodeGroups {
		if group.Name != enginetest.Helper {
			spec.NodeGroups[i].BlockDeviceMapping = document.Value(s.disks)
		}
	}
	return spec
}

func (s *simulation) hasVoters() bool { return s.software.Describe().Processes[0] == enginetest.Voter }
