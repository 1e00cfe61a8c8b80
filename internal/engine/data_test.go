package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/wire"
)

const (
	voter1, voter2, voter3, voter4 = "c-voter-001", "c-voter-002", "c-voter-003", "c-voter-004"
	helper1, helper2               = "c-helper-001", "c-helper-002"
	primary1                       = "c-primary-001"
	replica1, replica2             = "c-replica-001", "c-replica-002"

	keptVolume    = `[{"device_name":"sdb","volume_size":1}]`
	deletedVolume = `[{"device_name":"sdb","volume_size":1,"delete_on_termination":true}]`
)

func withDisks(spec *cluster.Cluster, mapping string) *cluster.Cluster {
	spec.NodeGroups[0].BlockDeviceMapping = document.Value(mapping)
	return spec
}

// step picks the steps with a summary, on any node.
func step(summary string) fake.StepFault {
	return func(_ string, step protocol.Step) bool { return step.Summary == summary }
}

// once runs an action after the first piece of a phase.
func once(h *fake.Harness, phase wire.Phase, action func()) {
	h.After = func(task wire.Task) {
		if task.Phase == phase {
			h.After = nil
			action()
		}
	}
}

func requireRefused(t *testing.T, h *fake.Harness, request wire.Request, reason string) {
	t.Helper()
	h.World.TakeTrace()
	change := h.Run(request)
	require.Equal(t, wire.StateRefused, change.State)
	require.Contains(t, change.Reason(), reason)
	require.Zero(t, h.World.TakeTrace())
}

func TestReplacingAPrimaryTakesAPersonWhoNamesTheLoss(t *testing.T) {
	for _, software := range []fake.Mirror{{}, {Terse: true}} {
		t.Run(software.Describe().Name, func(t *testing.T) {
			h := fake.Running(t, software.Spec(1, 1))
			request := fake.Replace(primary1)
			requireRefused(t, h, request, "--allow-data-loss")
			request.AllowDataLoss, request.Unattended = true, true
			requireRefused(t, h, request, "--allow-data-loss")

			request.Unattended = false
			require.Contains(t, h.Must(request).Warnings[0], "data loss was allowed: "+primary1)
			require.NotEmpty(t, h.World.TakeTrace().LostWrites)
		})
	}
}

func TestAReplicaStaysWhileItsPrimaryIsLost(t *testing.T) {
	for _, software := range []fake.Mirror{{}, {Terse: true}} {
		t.Run(software.Describe().Name, func(t *testing.T) {
			h := fake.Running(t, software.Spec(1, 2))
			h.Must(fake.Scale(fake.Replica, 1))
			h.World.LoseHost(primary1)
			requireRefused(t, h, fake.Scale(fake.Replica, 0), "copy of")
		})
	}
}

func TestOnlyADeclaredReplicaIsReplacedUnattended(t *testing.T) {
	request := fake.Replace(replica1)
	request.Unattended = true
	fake.Running(t, fake.Mirror{}.Spec(1, 1)).Must(request)
	requireRefused(t, fake.Running(t, fake.Mirror{Terse: true}.Spec(1, 1)), request, "does not say who else has one")
}

func TestANodeThatBecomesTheLastCopyDuringAChangeIsNotReleased(t *testing.T) {
	for _, software := range []fake.Mirror{{}, {Terse: true}} {
		t.Run(software.Describe().Name, func(t *testing.T) {
			h := fake.Running(t, software.Spec(1, 1))
			once(h, wire.PhaseDecommission, func() { h.World.Wipe(primary1) })
			require.True(t, h.Run(fake.Scale(fake.Replica, 0)).Stuck)
			requireRefused(t, h, wire.Request{Kind: wire.KindRetry}, "copy of")
			requireRefused(t, h, wire.Request{Kind: wire.KindAbandon}, "copy of")
			require.Equal(t, 1, h.World.Writes(replica1))
		})
	}
}

func TestAScaleInTakesTheUnhealthyFirstAndNeverTheLeader(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(5, 0))
	h.World.Elect("c-voter-005")
	h.World.Crash(voter1)
	h.Must(fake.Scale(fake.Voter, 3))
	require.Equal(t, []string{voter2, voter3, "c-voter-005"}, h.World.Nodes())
	h.RequireSettled()
}

func TestNewSettingsMayBringAQuorumBackThoughAVoterIsLost(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	tuning := fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(3, 0), fake.Tuned))
	h.World.LoseHost(voter2)
	requireRefused(t, h, tuning, "would lose the quorum")

	h.World.Crash(voter1)
	h.World.Crash(voter3)
	change := h.Run(tuning)
	require.True(t, change.Committed, change.Reason())
	require.Len(t, change.Leftovers, 1)
	require.Equal(t, voter2, change.Leftovers[0].Node)
	require.True(t, h.World.HasQuorum())
}

func TestNewSettingsReachVotersThatWaitForALeaderByWayOfAStop(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(5, 0))
	h.World.LoseHost(voter1)
	h.World.Crash(voter2)
	h.World.Crash(voter3)
	tuning := fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(5, 0), fake.Tuned))
	requireRefused(t, h, tuning, "between `caravan cluster stop c` and `start`")

	for _, request := range []wire.Request{{Kind: wire.KindStop}, tuning, {Kind: wire.KindStart}} {
		change := h.Run(request)
		require.True(t, change.Committed, change.Reason())
	}
	require.True(t, h.World.HasQuorum())
}

func TestNewSettingsAreRefusedIfTooFewVotersAnswerForAQuorum(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.LoseHost(voter1)
	h.World.LoseHost(voter2)
	requireRefused(t, h, fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(3, 0), fake.Tuned)), "caravan cluster recover")
}

func TestPeersTellASilentNodeFromALostOne(t *testing.T) {
	for _, test := range []struct {
		software   fake.Plugin
		node, sign string
	}{
		{fake.Quorum{}, voter1, "the other members are in touch with it"},
		{fake.Quorum{Terse: true}, voter1, "its service fake answers"},
		{fake.Quorum{Terse: true}, helper1, "its machine answers"},
	} {
		h := fake.Running(t, test.software.Spec(3, 1))
		h.World.Silence(test.node)
		require.Contains(t, h.SignOfLife(test.node), test.sign)
		h.World.LoseHost(test.node)
		require.Empty(t, h.SignOfLife(test.node))
	}
}

func TestANodeIsNotTakenForDeadWhenNoPeerCanBeAsked(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(2, 0))
	h.World.Silence(voter1)
	h.World.Silence(voter2)
	require.Equal(t, "no other node can be asked about it", h.SignOfLife(voter1))
}

func TestAPrimaryKeepsItsRoleUnlessANodeWithTheDataTakesItOver(t *testing.T) {
	for _, software := range []fake.Mirror{{}, {Terse: true}} {
		t.Run(software.Describe().Name, func(t *testing.T) {
			h := fake.Running(t, software.Spec(1, 1))

			demoted := software.Spec(1, 1)
			empty := demoted.NodeGroups[0]
			empty.Name = "fresh"
			demoted.NodeGroups[0].NodeProcesses = demoted.NodeGroups[1].NodeProcesses
			demoted.NodeGroups = append(demoted.NodeGroups, empty)
			requireRefused(t, h, fake.Apply(demoted), primary1+": it would stop running")

			swapped := software.Spec(1, 1)
			groups := swapped.NodeGroups
			groups[0].NodeProcesses, groups[1].NodeProcesses = groups[1].NodeProcesses, groups[0].NodeProcesses
			preview, err := h.Preview(fake.Apply(swapped))
			require.NoError(t, err)
			require.Empty(t, preview.Losses)
		})
	}
}
