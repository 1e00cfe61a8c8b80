package actions_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/wire"
)

const (
	lostNode   = "c-voter-003"
	ofLostNode = `{"node": "` + lostNode + `"}`
)

// requireLeftAlone asks for the lost node's replacement, as a formula would.
func (b bench) requireLeftAlone(why string) {
	healed := b.act("heal", "cluster.replace_node", ofLostNode)
	require.Equal(b.t, wire.ActionSkipped, healed.Status)
	assert.Equal(b.t, why, healed.Reason)
	assert.Empty(b.t, b.Queue.Submitted)
}

// requireHealed shows that nothing else has kept the node from being replaced.
func (b bench) requireHealed() {
	healed := b.act("heal later", "cluster.replace_node", ofLostNode)
	require.Equal(b.t, wire.ActionSucceeded, healed.Status, healed.Reason)
	assert.Contains(b.t, b.World.Nodes(), "c-voter-004")
}

func TestAStoppedClusterIsNotHealedUntilItIsStarted(t *testing.T) {
	b := newBench(t)
	b.Must(wire.Request{Kind: wire.KindStop})
	b.World.LoseHost(lostNode)
	b.requireLeftAlone("cluster c is stopped")

	b.Must(wire.Request{Kind: wire.KindStart, Nodes: []string{"c-voter-001", "c-voter-002", "c-helper-001"}})
	b.requireHealed()
}

func TestANodeIsNotHealedUntilItsRollHasEnded(t *testing.T) {
	b := newBench(t)
	wasAway := false
	b.After = func(wire.Task) {
		if len(b.World.TakeTrace().Rebooted) > 0 {
			wasAway = true
			b.World.LoseHost(lostNode)
			b.requireLeftAlone(wire.ErrBusy.Error())
		}
	}
	b.Run(wire.Request{Kind: wire.KindRoll, Nodes: []string{lostNode}, Roll: &wire.Roll{Reboot: true}})
	require.True(t, wasAway)

	b.After = nil
	b.requireHealed()
}
