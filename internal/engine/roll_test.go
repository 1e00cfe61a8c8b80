package engine_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/wire"
)

func patch(nodes ...string) wire.Request {
	return wire.Request{Kind: wire.KindRoll, Nodes: nodes, Roll: &wire.Roll{Command: []string{"patch", "--all"}, Reboot: true}}
}

func TestARollGoesThroughTheHelpersAndEndsWithTheLeader(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 2))
	h.World.Elect(voter2)
	change := h.Must(patch())

	trace := h.World.TakeTrace()
	assert.Equal(t, []string{helper1, helper2, voter1, voter3, voter2}, trace.Rebooted)
	assert.Len(t, trace.Commands, 5)
	assert.Equal(t, helper1+": patch --all", trace.Commands[0])
	assert.Empty(t, trace.LostQuorum)
	assert.Equal(t, "roll patch with reboots", change.Summary)
	assert.Equal(t, 1, h.Record().Revision)
	h.RequireSettled()
}

func TestARollIsRefusedWhileANodeIsDownUnlessItsNodesAreNamed(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 1))
	h.World.Crash(voter3)
	assert.Contains(t, h.Run(patch()).Reason(), voter3+" is not healthy")
	assert.Contains(t, h.Run(patch(voter1)).Reason(), "would lose the quorum")
	assert.Empty(t, h.World.TakeTrace().Commands)

	h.Must(patch(voter1, voter3))
	trace := h.World.TakeTrace()
	assert.Equal(t, []string{voter3, voter1}, trace.Rebooted)
	assert.Empty(t, trace.LostQuorum)
}

func TestARollStopsAtTheFirstFailureAndSaysWhatItHasDone(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.Elect(voter3)
	h.World.FailSteps(func(node string, step protocol.Step) bool { return node == voter2 && step.Run != nil })
	change := h.Run(patch())

	assert.Equal(t, wire.StateIncomplete, change.State)
	assert.ElementsMatch(t, []wire.Leftover{
		{Node: voter1, What: "done, and has no undo: run patch, reboot"},
		{Node: voter2, What: "begun, and has no undo: run patch"},
	}, change.Leftovers)
	assert.Equal(t, []string{voter1}, h.World.TakeTrace().Rebooted)
	h.RequireSettled()
}

func TestARollStopsWhenAnotherVoterFailsMeanwhile(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.Elect(voter3)
	var rebooted []string
	h.After = func(wire.Task) {
		if rebooted = append(rebooted, h.World.TakeTrace().Rebooted...); len(rebooted) > 0 {
			h.World.Crash(voter3)
		}
	}
	change := h.Run(patch())
	assert.Contains(t, change.Reason(), voter3)
	assert.Equal(t, []string{voter1}, rebooted)
}

func TestAHostThatDoesNotComeBackLeavesTheClusterFreeForItsReplacement(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.Elect(voter3)
	once(h, wire.PhaseMaintain, func() { h.World.LoseHost(voter1) })
	request := patch()
	request.Roll.TimeoutSeconds = 1
	change := h.Run(request)
	assert.Contains(t, change.Reason(), "it has not come back within 1s")
	assert.False(t, change.Stuck)

	h.Run(fake.Replace(voter1))
	assert.NotContains(t, h.World.Members(), voter1)
	assert.Len(t, h.World.Members(), 3)
}

func TestARollCanBeLimitedToTheHostsThatNeedAReboot(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	request := wire.Request{Kind: wire.KindRoll, Roll: &wire.Roll{Reboot: true, IfNeeded: true}}
	h.World.NeedReboot(voter2)
	h.Must(request)
	assert.Equal(t, []string{voter2}, h.World.TakeTrace().Rebooted)
	assert.Equal(t, wire.StateUnchanged, h.Run(request).State)
}

func TestScriptsCanGoFromNodeToNode(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(3, 0))
	h.World.Elect(voter1)
	h.SetScript("echo patched")
	var order []string
	h.After = func(wire.Task) {
		scripts := h.World.TakeTrace().Scripts
		require.LessOrEqual(t, len(scripts), 1)
		for _, script := range scripts {
			order = append(order, script.Node)
		}
	}
	h.Must(wire.Request{Kind: wire.KindHook, Stage: "post", Roll: &wire.Roll{}})
	assert.Equal(t, []string{voter2, voter3, voter1}, order)
}

func TestABadRollIsRefused(t *testing.T) {
	h := fake.Running(t, fake.Quorum{}.Spec(1, 0))
	for cause, roll := range map[string]*wire.Roll{
		"neither a command nor a reboot": nil,
		"no shell reads it":              {Command: []string{"apt-get upgrade"}},
		"names no program":               {Command: []string{""}},
		"list of processes":              {Command: []string{"echo", "{{caravan:password:root}}"}},
		"longer than 64 KiB":             {Command: slices.Repeat([]string{string(make([]byte, 1000))}, 70)},
		"between a second and 8 hours":   {Reboot: true, TimeoutSeconds: 9 * 3600},
	} {
		_, err := h.Engine.Drafts.Preview(t.Context(), h.Ref, wire.Request{Kind: wire.KindRoll, Roll: roll})
		assert.ErrorContains(t, err, cause)
	}
}
