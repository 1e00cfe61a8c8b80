// Package providertest holds every provider to the contract.
package providertest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/provider"
	"caravan/internal/testkit"
)

// The owners of the suite's nodes.
const (
	First  = "aaaaaaaaaaaa"
	Second = "bbbbbbbbbbbb"
)

// Subject is a provider with room for two nodes, and no worker beside it.
type Subject struct {
	// New makes the provider anew, as a worker does after a crash.
	New func() provider.Provider
	// Complete adds to an order what a change would have settled for it.
	Complete func(provider.Order) provider.Order
	// Count says how many machines have a node, by asking something other than the provider.
	Count func() int
}

// Check gives two clusters a node of the same name each, and takes them away again.
func Check(t testing.TB, s Subject) {
	const name = "c-n-001"
	ctx := t.Context()
	list := func(owner string) []string {
		names, err := s.New().List(ctx, owner)
		require.NoError(t, err)
		return names
	}
	acquire := func(order provider.Order) provider.Machine {
		machine, err := s.New().Acquire(ctx, order)
		require.NoError(t, err)
		return machine
	}
	orderFor := func(owner string) provider.Order {
		token := protocol.Token{NodeID: cluster.NodeID(owner, name), Secret: "secret", CADigest: "digest"}
		return s.Complete(provider.Order{Project: "default", Cluster: "c", Owner: owner, Name: name, Token: token.String()})
	}
	assert.Positive(t, s.New().Traits().AtOnce)
	assert.Empty(t, list(First))
	assert.Empty(t, s.New().Release(ctx, First, []string{name}), "what has never been counts as released")

	order := orderFor(First)
	machine := acquire(order)
	assert.NotEmpty(t, machine.Root)
	assert.Positive(t, machine.AgentPort)
	assert.Equal(t, machine, acquire(order), "a second try adopts what the first has made")
	assert.NotEqual(t, machine, acquire(orderFor(Second)))
	assert.Equal(t, []string{name}, list(First))
	// A process that has just been started shows its environment only once the kernel has loaded it.
	testkit.Await(t, "both machines have a node", func() bool { return s.Count() == 2 })

	if power, hasPower := s.New().(provider.Power); hasPower {
		checkPower(t, power, First, name)
	}
	for range 2 {
		assert.Empty(t, s.New().Release(ctx, First, []string{name}))
	}
	assert.Empty(t, list(First))
	if reviver, revives := s.New().(provider.Reviver); revives {
		assert.ErrorIs(t, reviver.Revive(ctx, First, name), provider.ErrGone)
		assert.NoError(t, reviver.Revive(ctx, Second, name))
	}
	assert.Equal(t, []string{name}, list(Second), "another cluster's node stays")
	require.Equal(t, 1, s.Count())
	assert.Empty(t, s.New().Release(ctx, Second, []string{name}))
	require.Zero(t, s.Count())
}

func checkPower(t testing.TB, power provider.Power, owner, name string) {
	for _, on := range []bool{false, false, true, true} {
		require.NoError(t, power.Switch(t.Context(), owner, name, on))
		dark, err := power.Dark(t.Context(), owner, []string{name})
		require.NoError(t, err)
		assert.Equal(t, !on, dark[name] == provider.Off)
	}
}
