package workflows_test

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/engine/enginetest"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// findWayBack ends the faults that pass, and then does as the docs say until the cluster is whole.
func (s *simulation) findWayBack() {
	const mostCommands = 8
	s.t.Logf("the way back")
	s.World.Heal()
	if s.restored {
		s.catchUp()
	}
	for range mostCommands {
		if s.takeStepBack() {
			s.RequireSettled()
			require.Equal(s.t, plugin.Green, s.Health().Status, "%+v", s.Health().Checks)
			s.restored, s.untold, s.lossAgreed = false, false, false
			s.passedOver = nil
			s.journalsLost = false
			return
		}
	}
	require.Fail(s.t, "there is no way back", "%+v\n%v", s.Record().ClusterState, s.World.State())
}

// takeStepBack tries commands until one has an effect. It reports whether there was nothing left to do.
func (s *simulation) takeStepBack() (done bool) {
	for _, request := range s.remedies() {
		// A refusal shows again when the request is submitted.
		preview, err := s.Preview(request)
		if err != nil && strings.Contains(err.Error(), "may lose the quorum") {
			s.expelStrangers(func(string) bool { return true })
			preview, _ = s.Preview(request)
		}
		losses := preview.AllLosses()
		s.expelStrangers(func(member string) bool {
			return s.Record().Stuck == "" || slices.ContainsFunc(losses, func(loss wire.Loss) bool { return loss.Node == member })
		})
		request.AllowDataLoss = len(losses) > 0 && s.mayAllowLoss(request, losses)
		change := s.submit(request)
		if change.State == wire.StateUnchanged && len(s.broken()) == 0 && !s.needsRestart() {
			return true
		}
		if change.Committed && change.State != wire.StateUnchanged || change.State == wire.StateSucceeded {
			break
		}
	}
	return false
}

func (s *simulation) remedies() []wire.Request {
	record, revision := s.Record(), s.Revision()
	apply := enginetest.Apply(s.wantedSpec())
	switch {
	case record.UID == "":
		return []wire.Request{apply}
	case s.World.QuorumIsLost():
		s.note("quorum lost for good")
		return []wire.Request{{Kind: wire.KindDelete}}
	case s.deleteBegun(record), s.recordsLackQuorum(revision):
		return []wire.Request{{Kind: wire.KindDelete}}
	case record.Revision == 0:
		return []wire.Request{apply}
	case record.Stuck != "" && s.chance("abandon", 2):
		return []wire.Request{{Kind: wire.KindAbandon}}
	case record.Stuck != "":
		return []wire.Request{{Kind: wire.KindRetry}, {Kind: wire.KindAbandon}}
	}
	broken := s.broken()
	if len(broken) == 0 && s.needsRestart() {
		return []wire.Request{apply, {Kind: wire.KindRestart}}
	}
	if len(broken) == 0 {
		return []wire.Request{apply}
	}
	remedies := []wire.Request{enginetest.Replace(broken...), {Kind: wire.KindScale, Remove: broken}}
	if apply.Remove = broken; revision.Cluster.Count(enginetest.Primary) > 0 {
		return append([]wire.Request{apply}, remedies...)
	}
	remedies = append(remedies, apply)
	// No restart helps if it is the revision's own setting that keeps the voters down.
	if revision.Spec.ClusterConfigs["fake"]["level"].Text() == enginetest.DiesLater {
		remedies = append(remedies, enginetest.Apply(s.wantedSpec()))
	}
	// The quorum may also lack a voter that an abandoned change has left stopped.
	for _, node := range revision.Cluster.NodeNames() {
		if !slices.Contains(broken, node) && !s.World.Ready(node) {
			remedies = append(remedies, wire.Request{Kind: wire.KindRestart, Nodes: []string{node}})
		}
	}
	// One restart of all is the advice where several voters wait for a leader.
	return append(remedies, wire.Request{Kind: wire.KindRestart})
}

// needsRestart is true if a service may be down for the settings of a change that got further than the restored records say.
func (s *simulation) needsRestart() bool {
	revision := s.Revision()
	isDown := func(node string) bool { return !s.World.Ready(node) }
	return s.restored && slices.ContainsFunc(revision.Cluster.NodeNames(), isDown)
}

func (s *simulation) deleteBegun(record store.Cluster) bool {
	changes, err := s.Store.Changes(s.t.Context(), record.UID)
	require.NoError(s.t, err)
	return slices.ContainsFunc(changes, func(change store.Change) bool {
		return change.Kind == wire.KindDelete && change.State != wire.StateRefused
	})
}

// recordsLackQuorum is true once the user has given up the nodes that restored records did not know, and with them the quorum.
// It is also true if the voters that the records know have left in a change that no node was told of.
func (s *simulation) recordsLackQuorum(revision plan.Revision) bool {
	voters := cluster.Names(revision.Cluster.Running(enginetest.Voter))
	broken := s.broken()
	left := slices.DeleteFunc(slices.Clone(voters), func(node string) bool { return slices.Contains(broken, node) })
	return s.restored && (s.lossAgreed || s.untold) && len(voters) > 0 && len(left) < plan.Majority(len(voters))
}

// wantedSpec is the cluster's file with a setting that works.
func (s *simulation) wantedSpec() *cluster.Cluster {
	level := enginetest.Plain
	if s.restored {
		// Records cannot know of a file that a later change has left. This level has every file.
		level = enginetest.Tuned
	}
	current := s.Revision()
	if current.Number == 0 && s.hasVoters() {
		return s.spec(level, 3, 1)
	}
	if current.Number == 0 {
		return s.spec(level, 1, 1)
	}
	first := 1
	if s.hasVoters() {
		first = current.Spec.NodeGroups[0].Count
	}
	return s.spec(level, first, current.Spec.NodeGroups[1].Count)
}

// broken lists the nodes of the revision that no restart can bring back.
func (s *simulation) broken() []string {
	revision := s.Revision()
	return slices.DeleteFunc(revision.Cluster.NodeNames(), func(node string) bool {
		isOut := revision.Layout.Nodes[node].Voter && !slices.Contains(s.World.Members(), node)
		return !s.World.Ruined(node) && !isOut
	})
}

// mayAllowLoss is true where the world has lost the data in question, or its loss had been agreed to.
func (s *simulation) mayAllowLoss(request wire.Request, losses []wire.Loss) bool {
	if s.lossAgreed || request.Kind == wire.KindDelete {
		return true
	}
	revision := s.Revision()
	if slices.ContainsFunc(cluster.Names(revision.Cluster.Running(enginetest.Primary)), s.World.Ruined) {
		s.note("primary lost for good")
		return true
	}
	return !slices.ContainsFunc(losses, func(loss wire.Loss) bool {
		return loss.Node == "" || !s.World.Ruined(loss.Node) && !s.isUnrecorded(loss)
	})
}

// isUnrecorded is true of the nodes of a change that never made a revision, so that no note tells a restore of them.
// Caravan cannot know what they hold, and their loss has to be named.
func (s *simulation) isUnrecorded(loss wire.Loss) bool {
	return s.restored && strings.Contains(loss.Fix, "catch-up")
}

// expelStrangers takes voters out with the software's own client, as the refusal for a stranger advises.
func (s *simulation) expelStrangers(goes func(member string) bool) {
	revision := s.Revision()
	if !s.restored || revision.Number == 0 {
		return
	}
	for _, member := range s.World.Members() {
		_, known := revision.Cluster.Node(member)
		if !known && goes(member) {
			// That takes a quorum, which a halted rollback may have left down.
			s.t.Logf("removing %s by hand: %v", member, s.World.RemoveMember(member))
		}
	}
}
