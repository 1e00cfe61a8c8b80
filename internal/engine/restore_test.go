package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/store"
	"caravan/internal/wire"
)

var recoverRequest = wire.Request{Kind: wire.KindRecover}

// backedUp returns a cluster of three voters and a helper with two writes, and a backup that has one.
func backedUp(t *testing.T) (*fake.Harness, store.Backup) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 1))
	backup := h.BackUp()
	require.Equal(t, wire.BackupSucceeded, backup.State, backup.Reason)
	require.True(t, h.World.Write(h.World.Nodes()...))
	return h, backup
}

func requireWrites(t require.TestingT, h *fake.Harness, want int) {
	h.RequireSettled()
	require.NotEmpty(t, h.World.Members())
	for _, member := range h.World.Members() {
		require.Equal(t, want, h.World.Writes(member), member)
	}
}

func TestARestoreKeepsTheNodesThatAnswerAndReplacesTheRest(t *testing.T) {
	h, _ := backedUp(t)
	h.World.Wipe("c-voter-001")
	h.World.LoseHost("c-voter-002")
	h.Must(fake.Restore(wire.LatestBackup))
	requireWrites(t, h, 1)
	assert.Equal(t, []string{"c-voter-001", "c-voter-003", "c-voter-004"}, h.World.Members())
	assert.Zero(t, h.World.SetAside("c-voter-003"))
}

func TestARestoreThatFailsAtAnyStepEndsWithAllOfTheOldDataOrTheBackups(t *testing.T) {
	for failing := 1; ; failing++ {
		h, backup := backedUp(t)
		steps := 0
		h.World.FailStepsLate(func(string, protocol.Step) bool {
			steps++
			return steps == failing
		})
		change := h.Run(fake.Restore(backup.ID))
		if steps < failing {
			require.Greater(t, failing, 20)
			return
		}
		h.World.Heal()
		if change.State == wire.StateSucceeded {
			requireWrites(t, h, 1)
			continue
		}
		require.Equal(t, wire.StateRolledBack, change.State, "step %d: %v", failing, change.Warnings)
		requireWrites(t, h, 2)
	}
}

func TestASwapWhoseJournalIsLostHaltsAndNamesTheOldData(t *testing.T) {
	h, backup := backedUp(t)
	h.After = func(task wire.Task) {
		if task.Phase == wire.PhaseSwap {
			h.World.LoseJournals("c-voter-001")
			h.World.FailSteps(func(_ string, step protocol.Step) bool { return step.StartService != nil })
		}
	}
	change := h.Run(fake.Restore(backup.ID))
	assert.True(t, change.Stuck)
	assert.Contains(t, strings.Join(change.Warnings, "\n"), "that is in data.before-")
}

func TestARestoreIsRefusedForWhatDoesNotFit(t *testing.T) {
	h, backup := backedUp(t)
	imported := func(software, version string) string {
		about := wire.BackupImport{PluginName: software, PluginVersion: version}
		stored, err := h.Engine.Backups.Import(t.Context(), wire.ClusterRef{Project: h.Ref.Project, Name: "x"}, "test", about, strings.NewReader("{}"))
		require.NoError(t, err)
		return stored.ID
	}
	refusal := func(id string) error {
		_, err := h.Preview(fake.Restore(id))
		return err
	}
	assert.ErrorContains(t, refusal(imported("quorum", "2")), "is of version 2, which a cluster of 1 cannot start from")
	assert.ErrorContains(t, refusal("bk-none"), "there is no backup")

	other := h.BackupRecord(imported("quorum", "1"))
	other.PluginName = "mirror"
	require.NoError(t, h.Store.SaveBackup(t.Context(), other))
	assert.ErrorContains(t, refusal(other.ID), "is of mirror, and the cluster runs quorum")
	other.Project = "theirs"
	require.NoError(t, h.Store.SaveBackup(t.Context(), other))
	assert.ErrorContains(t, refusal(other.ID), "there is no backup")

	spec := fake.Quorum{}.Spec(3, 1)
	spec.PluginVersion = "2"
	h.Must(fake.Apply(spec))
	assert.NoError(t, refusal(backup.ID), "the plugin can upgrade that")
	spec.IsProtected = true
	h.Must(fake.Apply(spec))
	assert.ErrorContains(t, refusal(backup.ID), "protected")
}

func TestTheDigestOfARestoreNamesItsBackup(t *testing.T) {
	h, _ := backedUp(t)
	request := fake.Restore(wire.LatestBackup)
	preview, err := h.Preview(request)
	require.NoError(t, err)
	h.BackUp()
	request.IfPlan, request.PlanInputs = preview.Digest, preview.Inputs
	assert.ErrorContains(t, h.Run(request).Problems, "the data that the cluster starts from")
}

func TestARecoverTakesTheMostAdvancedSurvivorAndKeepsTheOldData(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(5))
	_, err := h.Preview(recoverRequest)
	require.ErrorContains(t, err, "has its quorum")

	h.World.Crash("c-voter-001")
	require.True(t, h.World.Write("c-voter-002"))
	for _, node := range []string{"c-voter-003", "c-voter-004", "c-voter-005"} {
		h.World.LoseHost(node)
	}
	h.World.Heal()
	require.Equal(t, 1, h.World.Writes("c-voter-001"))
	change := h.Must(recoverRequest)
	assert.Contains(t, strings.Join(change.Warnings, "\n"), "that of c-voter-002, the most advanced survivor;")
	requireWrites(t, h, 2)
	assert.Len(t, h.World.Members(), 5)
	assert.Equal(t, 1, h.World.SetAside("c-voter-001"))
}

func TestARollbackWaitsForTheOldServicesOnlyIfTheyHadAQuorum(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3))
	var mayStayUnready []bool
	h.World.FailSteps(func(_ string, step protocol.Step) bool {
		if step.StopService != "" {
			mayStayUnready = append(mayStayUnready, step.MayStayUnready)
		}
		return false
	})
	h.Must(fake.Restore(h.BackUp().ID))
	assert.Equal(t, []bool{false, false, false}, mayStayUnready)

	mayStayUnready = nil
	h.World.LoseHost("c-voter-002")
	h.World.LoseHost("c-voter-003")
	h.Must(recoverRequest)
	assert.Equal(t, []bool{true}, mayStayUnready)
}

func TestARecoverIsRefusedWhileSilentMembersKeepTheQuorum(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3))
	h.World.Silence("c-voter-001")
	h.World.Silence("c-voter-002")
	_, err := h.Preview(recoverRequest)
	assert.ErrorContains(t, err, "c-voter-003 is serving")
}

func TestARecoverCanBeInsistedOnWhenTheVotersWaitForAnUnknownMember(t *testing.T) {
	for refusal, isStopped := range map[string]bool{"the quorum can come back": false, "is only stopped": true} {
		h := fake.Running(t, fake.Quorum{}.Spec(1))
		if isStopped {
			h.Must(wire.Request{Kind: wire.KindStop})
		}
		h.World.AddMember("gone")
		request := wire.Request{Kind: wire.KindRecover, Nodes: []string{voter1}}
		_, err := h.Preview(request)
		require.ErrorContains(t, err, refusal)
		require.ErrorContains(t, err, "--allow-data-loss")

		request.AllowDataLoss = true
		h.Must(request)
		require.Equal(t, []string{voter1}, h.World.Members())
		requireWrites(t, h, 1)
		_, err = h.Preview(request)
		require.ErrorContains(t, err, "has its quorum")
	}
}

func TestARecoverThatFailsAtAnyStepLosesNoWriteAndHasAWayOn(t *testing.T) {
	for failing := 1; ; failing++ {
		h := fake.Running(t, fake.Quorum{}.Spec(3))
		h.World.LoseHost("c-voter-001")
		h.World.Wipe("c-voter-002")
		steps := 0
		h.World.FailSteps(func(string, protocol.Step) bool {
			steps++
			return steps == failing
		})
		change := h.Run(recoverRequest)
		if steps < failing {
			require.Greater(t, failing, 15)
			return
		}
		h.World.Heal()
		if change.Stuck {
			h.Must(wire.Request{Kind: wire.KindRetry})
		} else if change.State == wire.StateRolledBack {
			h.Must(recoverRequest)
		}
		requireWrites(t, h, 1)
	}
}

func TestAnOperationObeysTheQuorumAndTellsWhatItCannotUndo(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3))
	pause := wire.Request{Kind: wire.KindOperation, Operation: fake.Pause, Parameters: map[string]string{fake.KeyParameter: "2"}}
	assert.Nil(t, h.Engine.Changes.Seal(pause, "test").Parameters, "they may be secret")
	assert.Equal(t, 1, h.Must(pause).ToRevision)

	h.World.FailSteps(func(_ string, step protocol.Step) bool { return step.Summary == "pause c-voter-002" })
	failed := h.Run(pause)
	assert.Equal(t, []wire.Leftover{{Node: "c-voter-001", What: "done, and has no undo: pause c-voter-001"}}, failed.Leftovers)
	assert.False(t, failed.Stuck)

	h.World.Heal()
	h.World.Crash("c-voter-003")
	_, err := h.Preview(pause)
	assert.ErrorContains(t, err, "would lose the quorum")
}
