package catchup_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

const voter1, voter2 = "c-voter-001", "c-voter-002"

// behind returns a cluster whose only voter has been replaced since the backup that its records come from.
func behind(t *testing.T) *fake.Harness {
	spec := fake.Quorum{}.Spec(1, 0)
	spec.NodeGroups[0].BlockDeviceMapping = `[{"device_name":"sdb","volume_size":1,"delete_on_termination":true}]`
	h := fake.Running(t, spec)
	backup := h.Backup()
	h.Must(fake.Replace(voter1))
	h.Restore(backup)
	return h
}

func TestRecordsThatAreBehindDestroyNothingUntilTheyAreCaughtUp(t *testing.T) {
	h := behind(t)
	change := h.Run(fake.Scale(fake.Helper, 1))
	require.Equal(t, wire.StateRefused, change.State)
	require.Contains(t, change.Reason(), "caravan catch-up")

	reports := h.CatchUp(wire.CatchUpRequest{})
	require.Equal(t, []wire.CaughtUp{{UID: h.Record().UID, Project: "default", Cluster: "c", FromRevision: 1, ToRevision: 2}}, reports)
	h.RequireSettled()
	volumes, err := h.Store.Volumes(t.Context(), h.Ref.Project)
	require.NoError(t, err)
	require.Len(t, volumes, 1)
	require.Equal(t, h.World.Volumes()[0], volumes[0].ID)

	require.Empty(t, h.CatchUp(wire.CatchUpRequest{}))
	h.Must(fake.Scale(fake.Voter, 3))
	require.Equal(t, 1, h.World.Writes("c-voter-004"))
}

func TestNodesThatAreAheadShowInHealthAndStopADelete(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	backup := h.Backup()
	h.Must(fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(1, 0), fake.Tuned)))
	h.Restore(backup)
	require.Contains(t, h.Health().Checks,
		plugin.Check{Name: "records", Status: plugin.Yellow, Detail: "the nodes are at revision 2; run `caravan catch-up`"})
	require.Equal(t, wire.StateRefused, h.Run(wire.Request{Kind: wire.KindDelete}).State)
}

func TestADryRunAndAnExceptionChangeNothing(t *testing.T) {
	h := behind(t)
	require.Equal(t, 2, h.CatchUp(wire.CatchUpRequest{DryRun: true})[0].ToRevision)
	excepted := h.CatchUp(wire.CatchUpRequest{Except: []string{h.Ref.ChangeID(h.Record().UID, 2)}})
	require.Contains(t, excepted[0].Problems[0], "its nodes have got to revision 2")
	require.Equal(t, 1, h.Record().Revision)
}

func TestAChangeUnderWayIsNotOvertaken(t *testing.T) {
	h := behind(t)
	_, err := h.Admit(wire.Request{Kind: wire.KindRestart})
	require.NoError(t, err)
	require.Contains(t, h.CatchUp(wire.CatchUpRequest{})[0].Problems[0], "a change is under way")
	require.Equal(t, 1, h.Record().Revision)
}

func TestANodeWhoseNoteIsDamagedIsReportedAndKept(t *testing.T) {
	h := behind(t)
	h.World.DamageNote(voter2)
	require.Contains(t, h.CatchUp(wire.CatchUpRequest{})[0].Problems,
		voter2+" is in no record, and in no copy of the records that a node has given")
	require.Equal(t, wire.StateRefused, h.Run(fake.Scale(fake.Helper, 1)).State)
	require.Equal(t, 1, h.World.Writes(voter2))
}

// withForgottenVoter returns a cluster with one more voter than its records and their copies know, and the request that sweeps it away.
func withForgottenVoter(t *testing.T, software fake.Quorum, known int) (*fake.Harness, wire.Request) {
	h := fake.Running(t, software.Spec(known, 0))
	backup := h.Backup()
	h.Must(fake.Scale(fake.Voter, known+1))
	for _, node := range h.World.Nodes() {
		h.World.DamageNote(node)
	}
	h.Restore(backup)
	sweep := fake.Apply(software.Spec(known, 0))
	sweep.AllowDataLoss = true
	return h, sweep
}

func TestAForgottenVoterThatTheQuorumNeedsIsNotSweptAwayWhileItIsAMember(t *testing.T) {
	h, sweep := withForgottenVoter(t, fake.Quorum{}, 1)
	require.Contains(t, h.Run(sweep).Reason(), "destroying "+voter2+" may lose the quorum")
	require.NoError(t, h.World.RemoveMember(voter2))
	h.Must(sweep)
	require.Equal(t, []string{voter1}, h.World.Nodes())
	require.True(t, h.World.HasQuorum())
}

func TestSweepingAwayAForgottenVoterWarnsThatItStaysAMember(t *testing.T) {
	h, sweep := withForgottenVoter(t, fake.Quorum{}, 3)
	require.Contains(t, strings.Join(h.Must(sweep).Warnings, "\n"), "does not know: c-voter-004; they stay members")
	require.True(t, h.World.HasQuorum())
}

func TestThePreviewOfASweepWarnsWhereThePluginListsNoMembers(t *testing.T) {
	h, sweep := withForgottenVoter(t, fake.Quorum{Terse: true}, 3)
	preview, err := h.Preview(sweep)
	require.NoError(t, err)
	require.Contains(t, strings.Join(preview.Warnings, "\n"), "they stay members and put the quorum at risk")
}

func TestTheNoteIsFoundWhenAllOfItsOldHoldersHaveLeft(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(7, 0))
	backup := h.Backup()
	h.Must(wire.Request{Kind: wire.KindScale, Remove: h.World.Members()[:6]})
	h.Restore(backup)
	require.Len(t, h.CatchUp(wire.CatchUpRequest{}), 1)
	require.Equal(t, 2, h.Record().Revision)
	h.RequireSettled()
}

func TestTheNoteIsFoundWhenItsOldHoldersCouldNotBeRemoved(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(7, 0))
	backup := h.Backup()
	h.World.FailReleases()
	require.True(t, h.Run(wire.Request{Kind: wire.KindScale, Remove: h.World.Members()[:6]}).Committed)
	h.World.Heal()
	h.Restore(backup)
	h.CatchUp(wire.CatchUpRequest{})
	require.Equal(t, 2, h.Record().Revision)
}

func TestTheNewestNoteWins(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	backup := h.Backup()
	h.Must(fake.Scale(fake.Helper, 1))
	h.World.Silence(voter1)
	h.Must(fake.Scale(fake.Helper, 2))
	h.World.Heal()
	h.Restore(backup)
	require.Equal(t, 3, h.CatchUp(wire.CatchUpRequest{})[0].ToRevision)
	h.RequireSettled()
}

func TestAClusterThatIsNewerThanTheBackupIsFound(t *testing.T) {
	h := fake.New(t)
	backup := h.Backup()
	h.Must(fake.Apply(fake.Quorum{}.Spec(3, 1)))
	h.Restore(backup)
	require.Equal(t, "c", h.CatchUp(wire.CatchUpRequest{})[0].Cluster)
	h.RequireSettled()
}

// duringJoin returns a backup from the middle of a scale-out, which then goes on or fails.
func duringJoin(h *fake.Harness, fails bool) (backup fake.Backup) {
	h.After = func(task wire.Task) {
		if task.Phase == wire.PhaseConfigure {
			backup = h.Backup()
		}
	}
	h.World.FailSteps(func(_ string, step protocol.Step) bool { return fails && step.StartService != nil })
	h.Run(fake.Scale(fake.Voter, 3))
	h.After = nil
	h.World.Heal()
	return backup
}

func TestAChangeThatWentOnAfterTheBackupIsNotRolledBack(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	h.Restore(duringJoin(h, false))
	for _, kind := range []string{wire.KindRetry, wire.KindAbandon} {
		require.Equal(t, wire.StateRefused, h.Run(wire.Request{Kind: kind}).State)
	}
	h.CatchUp(wire.CatchUpRequest{})
	h.RequireSettled()
}

func TestARetrySparesNodesThatTheBackupHadOnlyPlanned(t *testing.T) {
	h := fake.New(t)
	var backup fake.Backup
	inOrder := h.Runner
	h.Runner = func(ticket wire.Ticket) {
		_, err := h.Plan(ticket.ID)
		require.NoError(t, err)
		backup, h.Runner = h.Backup(), inOrder
		inOrder(ticket)
	}
	h.Must(fake.Apply(fake.Quorum{}.Spec(1, 0)))
	h.World.DamageNote(voter1)
	h.Restore(backup)
	require.Contains(t, h.Run(wire.Request{Kind: wire.KindRetry}).Reason(), "the records are older than this node")
	require.Equal(t, []string{voter1}, h.World.Nodes())
}

func TestNodesThatWereReleasedAfterTheBackupAreNoLoss(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	h.Restore(duringJoin(h, true))
	h.Must(wire.Request{Kind: wire.KindRetry})
	h.RequireSettled()
}

func TestUpgradingTheAgentsOfRestoredRecordsKeepsTheirNewerNotes(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	nodes, err := h.Store.Nodes(t.Context(), h.Record().UID)
	require.NoError(t, err)
	beforeTheUpgrade := nodes[voter1]
	beforeTheUpgrade.AgentLevel = 0
	require.NoError(t, h.Store.SaveNode(t.Context(), beforeTheUpgrade))
	backup := h.Backup()
	h.Must(fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(1, 0), fake.Tuned)))
	h.Restore(backup)

	left, err := h.Engine.Upgrader.UpgradeAgents(t.Context())
	require.ErrorContains(t, err, "a node has newer records")
	require.Zero(t, left)
	h.CatchUp(wire.CatchUpRequest{})
	require.Equal(t, 2, h.Record().Revision)
}

func TestNoRevisionBuildsOnRecordsThatNoNodeHasConfirmed(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	backup := h.Backup()
	h.Must(fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(1, 0), fake.Tuned)))
	h.Restore(backup)
	h.World.Silence(voter1)
	require.Contains(t, h.CatchUp(wire.CatchUpRequest{})[0].Problems[0], "none of its nodes answers")

	described := fake.Quorum{}.Spec(1, 0)
	described.Description = "this touches no node"
	change := h.Run(fake.Apply(described))
	require.Equal(t, wire.StateRefused, change.State)
	require.Contains(t, change.Reason(), "no node has answered since the records were restored")

	h.World.Heal()
	require.Equal(t, 2, h.CatchUp(wire.CatchUpRequest{})[0].ToRevision)
	h.World.Silence(voter1)
	require.Equal(t, wire.StateSucceeded, h.Run(fake.Apply(fake.SetLevel(described, fake.Tuned))).State)
}

func TestANoteUnderANewerKeyIsReportedAsSuch(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	nodes, err := h.Store.Nodes(t.Context(), h.Record().UID)
	require.NoError(t, err)
	unreadable := protocol.NoteRequest{Put: &protocol.Note{Revision: 2, Sealed: []byte("sealed with another key")}}
	_, err = h.World.Agents().Note(t.Context(), nodes[voter1].Target(), unreadable)
	require.NoError(t, err)
	require.Contains(t, h.CatchUp(wire.CatchUpRequest{})[0].Problems[0], "revision 2, which cannot be decrypted")
}

func TestARetryDoesNotDestroyTheVotersThatJoinedAfterTheBackup(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	backup := duringJoin(h, false)
	for _, node := range h.World.Nodes() {
		h.World.DamageNote(node)
	}
	h.Restore(backup)
	for _, kind := range []string{wire.KindRetry, wire.KindAbandon} {
		require.Contains(t, h.Run(wire.Request{Kind: kind, AllowDataLoss: true}).Reason(), "may lose the quorum")
	}
	require.NoError(t, h.World.RemoveMember(voter2))
	require.NoError(t, h.World.RemoveMember("c-voter-003"))
	h.Must(wire.Request{Kind: wire.KindRetry, AllowDataLoss: true})
	h.RequireSettled()
}

func TestTheWayOutOfARestoredChangeAdvisesARestart(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	h.Restore(duringJoin(h, true))
	for _, kind := range []string{wire.KindRetry, wire.KindAbandon} {
		preview, err := h.Preview(wire.Request{Kind: kind})
		require.NoError(t, err)
		require.Contains(t, strings.Join(preview.Warnings, "\n"), "afterwards, run `caravan cluster restart c`")
	}
}
