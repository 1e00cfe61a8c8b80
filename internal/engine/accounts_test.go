package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/wire"
)

func unprivileged(wanted bool) *cluster.Cluster {
	spec := fake.Quorum{}.Spec(3, 1)
	spec.Unprivileged = &wanted
	return spec
}

func requireAccount(t *testing.T, h *fake.Harness, account string) {
	t.Helper()
	for _, node := range h.World.Nodes() {
		require.Equal(t, account, h.World.AccountOf(node), node)
	}
}

func TestAClusterKeepsRootOrItsAccountUntilItsFileAsks(t *testing.T) {
	silent := fake.Apply(fake.Quorum{}.Spec(3, 1))
	h := fake.Running(t, unprivileged(false))
	h.Must(silent)
	assert.Empty(t, h.World.TakeTrace().Stopped)
	requireAccount(t, h, "")

	h.World.FailSteps(func(node string, step protocol.Step) bool { return node == voter3 && step.StartService != nil })
	require.Equal(t, wire.StateRolledBack, h.Run(fake.Apply(unprivileged(true))).State)
	requireAccount(t, h, "")

	h.World.Heal()
	h.Must(fake.Apply(unprivileged(true)))
	h.Must(silent)
	requireAccount(t, h, fake.Account)
	h.RequireSettled()
}

func TestAStoppedClusterKeepsItsAccount(t *testing.T) {
	h := fake.Running(t, secured(3))
	h.World.FailSteps(func(_ string, step protocol.Step) bool { return step.UseAccount != nil && step.UseAccount.Name == "" })
	for _, request := range []wire.Request{stop(), rotate(wire.RotateCertificates, ""), tune(3, 0), start()} {
		assert.Empty(t, h.Must(request).Warnings, request.Kind)
		requireAccount(t, h, fake.Account)
	}
	h.RequireSettled()
}

func TestAStoppedClusterChangesItsAccountEvenOnANodeThatWasOff(t *testing.T) {
	h := fake.Running(t, unprivileged(false))
	for _, account := range []string{fake.Account, ""} {
		h.Must(stop())
		h.World.Silence(helper1)
		require.True(t, h.Run(fake.Apply(unprivileged(account != ""))).Committed)
		assert.Equal(t, account, h.World.AccountOf(voter1))

		h.World.Heal()
		h.Must(start())
		requireAccount(t, h, account)
		h.RequireSettled()
	}
}
