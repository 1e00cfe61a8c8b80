package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	fake "caravan/internal/engine/enginetest"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

func preview(t *testing.T, h *fake.Harness, request wire.Request) *wire.Preview {
	t.Helper()
	shown, err := h.Preview(request)
	require.NoError(t, err)
	return shown
}

// bound is a request that runs only as it is previewed now.
func bound(t *testing.T, h *fake.Harness, request wire.Request) wire.Request {
	t.Helper()
	shown := preview(t, h, request)
	request.IfPlan, request.PlanInputs = shown.Digest, shown.Inputs
	return request
}

// halt runs a request that fails at a step, and is kept as it stands.
func halt(t *testing.T, h *fake.Harness, request wire.Request, fault fake.StepFault) {
	t.Helper()
	h.World.FailStepsLate(fault)
	request.KeepFailed = true
	require.True(t, h.Run(request).Stuck)
	h.World.Heal()
	h.World.TakeTrace()
}

func TestARetryShowsTheRollbackThatItFinishes(t *testing.T) {
	h := fake.Running(t, withDisks(fake.Quorum{}.Spec(3, 0), keptVolume))
	halt(t, h, fake.Scale(fake.Voter, 5), step("add "+voter4))

	retry := wire.Request{Kind: wire.KindRetry}
	require.Equal(t, []wire.NodePreview{
		{Name: voter1, Action: wire.ActionUpdate},
		{Name: voter4, Action: wire.ActionRemove, DeletedVolumes: []string{voter4 + "-sdb"}},
		{Name: "c-voter-005", Action: wire.ActionRemove, DeletedVolumes: []string{"c-voter-005-sdb"}, Unused: true},
	}, preview(t, h, retry).Nodes)
	h.Must(bound(t, h, retry))
	require.Len(t, h.World.TakeTrace().DeletedVolumes, 2)
	h.RequireSettled()
}

func TestARetryPastTheReturnShowsTheRestOfTheChange(t *testing.T) {
	h := fake.Running(t, withDisks(fake.Quorum{}.Spec(3, 0), deletedVolume))
	halt(t, h, wire.Request{Kind: wire.KindScale, Remove: []string{voter2}}, step("remove "+voter2))

	retry := wire.Request{Kind: wire.KindRetry}
	shown := preview(t, h, retry)
	require.Contains(t, shown.Nodes, wire.NodePreview{Name: voter2, Action: wire.ActionRemove, DeletedVolumes: []string{voter2 + "-sdb"}})
	require.Equal(t, "remove "+voter2, shown.Steps[0].Summary)
	h.Must(bound(t, h, retry))
	h.RequireSettled()
}

// stuckRemoving returns three voters, whose removal of some has failed before the first has left.
func stuckRemoving(t *testing.T, leavers ...string) *fake.Harness {
	t.Helper()
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.FailSteps(step("remove " + leavers[0]))
	require.True(t, h.Run(wire.Request{Kind: wire.KindScale, Remove: leavers}).Stuck)
	h.World.Heal()
	return h
}

func TestARetryTakesOutNoLivingVoterAheadOfOneThatHasDied(t *testing.T) {
	h := stuckRemoving(t, voter1, voter2)
	h.World.LoseHost(voter2)
	_, err := h.Preview(wire.Request{Kind: wire.KindRetry})
	require.ErrorContains(t, err, "taking "+voter1+" out would lose the quorum, for lack of "+voter2)
}

func TestARetryTakesOutNoVoterThatTheQuorumHasComeToNeed(t *testing.T) {
	h := stuckRemoving(t, voter3)
	h.World.Wipe(voter2)

	_, err := h.Preview(wire.Request{Kind: wire.KindRetry})
	require.ErrorContains(t, err, "taking "+voter3+" out would lose the quorum, for lack of "+voter2)
	h.Must(wire.Request{Kind: wire.KindAbandon})
	require.True(t, h.World.HasQuorum())
}

func TestARetryTakesOutNoVoterThatHoldsTheQuorumUpBehindASilentAgent(t *testing.T) {
	h := stuckRemoving(t, voter3)
	h.World.Crash(voter1)
	h.World.Silence(voter3)

	_, err := h.Preview(wire.Request{Kind: wire.KindRetry})
	require.ErrorContains(t, err, "taking "+voter3+" out would lose the quorum, for lack of "+voter1)
}

func TestThePreviewOfARetryNamesTheSilentNodeThatItNeeds(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(5, 0))
	halt(t, h, wire.Request{Kind: wire.KindScale, Remove: []string{voter3, voter4}}, step("remove "+voter3))
	retry := wire.Request{Kind: wire.KindRetry}
	require.Len(t, preview(t, h, retry).Warnings, 1)

	h.World.LoseHost(voter2)
	require.Contains(t, preview(t, h, retry).Warnings[1], "no answer comes from "+voter2+", which this needs")
	require.True(t, h.Run(retry).Stuck)
}

func TestARetryShowsTheSequelThatFollowsIt(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.LoseHost(voter2)
	halt(t, h, fake.Replace(voter2), step("remove "+voter2))

	retry := wire.Request{Kind: wire.KindRetry}
	require.Equal(t, voter4, preview(t, h, retry).Then.Nodes[0].Name)
	require.Positive(t, h.Must(bound(t, h, retry)).Previous)
	h.RequireSettled()
}

func TestARetryDropsASequelThatWouldBeRefused(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(5, 0))
	h.World.LoseHost(voter2)
	halt(t, h, fake.Replace(voter2), step("remove "+voter2))
	h.World.Silence(voter4)

	change := h.Must(bound(t, h, wire.Request{Kind: wire.KindRetry}))
	require.Contains(t, change.Warnings[0], "the rest of the request is dropped")
}

func TestAnAbandonShowsOnlyTheNodesThatItReleases(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	halt(t, h, fake.Scale(fake.Voter, 5), step("add "+voter4))

	abandon := wire.Request{Kind: wire.KindAbandon}
	shown := preview(t, h, abandon)
	require.Equal(t, []wire.NodePreview{{Name: "c-voter-005", Action: wire.ActionRemove, Stale: true}}, shown.Nodes)
	require.Equal(t, []string{voter4 + " stays, as it may be a member"}, shown.Warnings)
	h.Must(bound(t, h, abandon))
	require.Equal(t, fake.Trace{Removed: []string{"c-voter-005"}}, h.World.TakeTrace())
	h.RequireSettled()
}

func TestAFileThatAnAbandonedChangeHasLeftIsDrift(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	halt(t, h, fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(3, 0), fake.Tuned)), step("start fake"))
	h.Must(wire.Request{Kind: wire.KindAbandon})
	require.Contains(t, h.Health().Nodes[0].Drift, "tuning")

	h.Must(fake.Apply(fake.Quorum{}.Spec(3, 0)))
	h.RequireSettled()
	require.Equal(t, plugin.Green, h.Health().Status)
	require.Equal(t, wire.StateUnchanged, h.Run(fake.Apply(fake.Quorum{}.Spec(3, 0))).State)
}

func TestADigestHoldsUntilSomethingThatThePlanUsesChanges(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.SetScript("echo shown")
	grow := bound(t, h, fake.Scale(fake.Helper, 1))
	restart := bound(t, h, wire.Request{Kind: wire.KindRestart})

	h.SetScript("echo edited")
	requireRefused(t, h, grow, "these differ: ConfigMap script;")

	// A restart runs no script, and may go in any order.
	h.World.Elect(voter1)
	h.Must(restart)

	h.SetScript("echo shown")
	h.Must(grow)
	require.Equal(t, []fake.ScriptRun{{Node: helper1, Text: "echo shown"}}, h.World.TakeTrace().Scripts)
	requireRefused(t, h, restart, "the cluster's revision")
}

func TestADigestOfOneRequestDoesNotAdmitAnother(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	request := bound(t, h, fake.Replace(voter1))
	request.Remove = []string{voter2}
	requireRefused(t, h, request, "the nodes that are added or removed")
}

func TestASequelRunsAsShownWhenItHasRestartsThatHadToWait(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	// The abandon keeps a voter that has the new setting, in a revision that has the old one.
	halt(t, h, fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(4, 0), fake.Tuned)), step("add "+voter4))
	h.Must(wire.Request{Kind: wire.KindAbandon})
	h.World.LoseHost(voter2)

	require.Positive(t, h.Must(bound(t, h, fake.Replace(voter2))).Previous)
	h.RequireSettled()
}

func TestASequelRunsEvenIfTheDeadVoterCannotBeReleased(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.Wipe(voter2)
	h.World.FailReleases()
	require.Equal(t, wire.StateIncomplete, h.Run(bound(t, h, fake.Replace(voter2))).State)
	require.Equal(t, []string{voter1, voter3, voter4}, h.World.Members())
}

func TestAnUpgradeFromTooOldAReleaseIsRefusedInThePreview(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	upgrade := fake.Apply(fake.Quorum{}.Spec(3, 0))
	upgrade.Cluster.PluginVersion = "2"

	h.World.SetPatch(".1")
	_, err := h.Preview(upgrade)
	require.ErrorContains(t, err, "runs 1.1, and only 1.2 or later can go to 2")
	h.World.SetPatch(".3")
	require.Equal(t, []string{"the software's makers advise going from 1.3 to 1.4 or later before 2"}, preview(t, h, upgrade).Warnings)
	h.World.SetPatch(".10")
	require.Empty(t, preview(t, h, upgrade).Warnings)
	require.Equal(t, "upgrade from 1 to 2", preview(t, h, upgrade).NoReturn)
}

func TestMembersThatCaravanDoesNotKnowCountAgainstTheQuorum(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.AddMember("stranger")
	require.Equal(t, plugin.Yellow, h.Health().Status)
	requireRefused(t, h, fake.Scale(fake.Voter, 2), "members that Caravan does not know: stranger")
	requireRefused(t, h, wire.Request{Kind: wire.KindRestart}, "members that Caravan has not made are down: stranger")
	h.Must(fake.Scale(fake.Helper, 1))

	require.NoError(t, h.World.RemoveMember("stranger"))
	h.Must(wire.Request{Kind: wire.KindRestart})
	require.Equal(t, plugin.Green, h.Health().Status)
}
