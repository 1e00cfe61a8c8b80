package conformance_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/engine/enginetest"
	"caravan/internal/plugin"
	"caravan/internal/plugin/conformance"
	"caravan/internal/problem"
)

type sound struct{ enginetest.Quorum }

func (s sound) Describe() plugin.Description {
	description := s.Quorum.Describe()
	description.Versions, description.Upgrades = []string{"1"}, nil
	description.Example = s.Spec(3).NodeGroups
	return description
}

type refusesJoins struct{ sound }

func (refusesJoins) Join(context.Context, *plugin.Call) ([]plugin.Step, error) {
	return nil, problem.New("no node may join", "")
}

type vouchesBlindly struct{ sound }

func (vouchesBlindly) Observe(_ context.Context, call *plugin.Call) (plugin.Facts, error) {
	return plugin.Facts{Members: []plugin.Member{{Node: call.Cluster.NodeNames()[0], InTouch: true}}}, nil
}

type ignoresBackups struct{ sound }

func (p ignoresBackups) Operate(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	switch call.Operation {
	case plugin.Backup:
		return nil, nil
	case plugin.Restore:
		return []plugin.Step{{Summary: "stop", Stop: &plugin.Stop{}}}, nil
	}
	return p.sound.Operate(ctx, call)
}

// unprivileged names an account, and changes each node's state.
type unprivileged struct {
	sound
	edit func(*plugin.NodeState)
}

func (p unprivileged) Describe() plugin.Description {
	description := p.sound.Describe()
	description.Account = "quorum"
	return description
}

func (p unprivileged) ConfigureCluster(ctx context.Context, call *plugin.Call) (plugin.Layout, error) {
	layout, err := p.sound.ConfigureCluster(ctx, call)
	for name, state := range layout.Nodes {
		p.edit(&state)
		layout.Nodes[name] = state
	}
	return layout, err
}

func breaches(t *testing.T, p plugin.Plugin) (names []string) {
	for _, check := range conformance.Run(t.Context(), plugin.Guard(p)) {
		if check.Status != plugin.Green {
			names = append(names, check.Status+" "+check.Name)
		}
	}
	return names
}

func TestEachBreachIsFoundByItsOwnChecks(t *testing.T) {
	require.Empty(t, breaches(t, sound{}))
	require.Equal(t, []string{
		"red 1: grows and shrinks without restarting other nodes", "red 1: replaces each node, dead or alive",
		"yellow 1: plans recover",
	}, breaches(t, refusesJoins{}))
	require.Equal(t, []string{"red 1: plans backup", "red 1: plans restore"}, breaches(t, ignoresBackups{}))
	require.Equal(t, []string{"red 1: vouches for no member when no node answers"}, breaches(t, vouchesBlindly{}))
}

func TestAPluginsAccountIsHeldToTheContract(t *testing.T) {
	require.Empty(t, breaches(t, unprivileged{edit: func(*plugin.NodeState) {}}))
	const unfit, refused = "red 1: gives its account its data, and nothing that root runs", "red 1: creates its example"
	tool := plugin.NewFile("bin/tool", "").Executable().With(plugin.Once)
	for _, c := range []struct {
		breach string
		edit   func(*plugin.NodeState)
	}{
		{unfit, func(s *plugin.NodeState) { s.Env.Account = "root" }},
		{unfit, func(s *plugin.NodeState) { s.Owns = []string{"elsewhere"} }},
		{unfit, func(s *plugin.NodeState) { s.Files = append(s.Files, tool) }},
		{refused, func(s *plugin.NodeState) { s.Env.Account = "daemon" }},
		{refused, func(s *plugin.NodeState) { s.Owns = []string{".agent"} }},
	} {
		require.Equal(t, []string{c.breach}, breaches(t, unprivileged{edit: c.edit}))
	}
}
