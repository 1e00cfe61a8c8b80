package conformance_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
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

// claimsToReload says of its setting what its file does not do.
type claimsToReload struct{ sound }

func (p claimsToReload) Describe() plugin.Description {
	description := p.sound.Describe()
	description.Configs[0].Choices = []string{enginetest.Plain, enginetest.Tuned}
	description.Configs[0].OnChange = plugin.Reload
	return description
}

type drainsAStranger struct{ sound }

func (drainsAStranger) AroundStop(context.Context, *plugin.Call) (map[string]plugin.Around, error) {
	return map[string]plugin.Around{"stranger": {}}, nil
}

type withSets struct {
	sound
	edit func(*plugin.Layout, *plugin.NodeState)
}

func (p withSets) ConfigureCluster(ctx context.Context, call *plugin.Call) (plugin.Layout, error) {
	layout, err := p.sound.ConfigureCluster(ctx, call)
	for name, state := range layout.Nodes {
		layout.Sets = []plugin.Set{{Name: "votes", Services: []string{"fake"}, Quorum: true}, {Name: "other", Services: []string{"other"}}}
		state.Services = append(state.Services, protocol.Service{Name: "other", Args: []string{"other"}})
		state.Files[0].Services = []string{"fake"}
		p.edit(&layout, &state)
		layout.Nodes[name] = state
	}
	return layout, err
}

func TestSetsReloadsAndStopsAreHeldToTheContract(t *testing.T) {
	require.Equal(t, []string{"red 1: restarts for just the settings that say so"}, breaches(t, claimsToReload{}))
	require.Contains(t, breaches(t, drainsAStranger{}), "red 1: restarts and maintains its nodes, whichever leads")
	require.Empty(t, breaches(t, withSets{edit: func(*plugin.Layout, *plugin.NodeState) {}}))
	for cause, edit := range map[string]func(*plugin.Layout, *plugin.NodeState){
		"other is in no set":         func(l *plugin.Layout, _ *plugin.NodeState) { l.Sets = l.Sets[:1] },
		"is in an earlier set too":   func(l *plugin.Layout, _ *plugin.NodeState) { l.Sets[1].Services = []string{"fake"} },
		"restart one at a time":      func(l *plugin.Layout, _ *plugin.NodeState) { l.Sets[0].BatchSize = 2 },
		"it must name each set once": func(l *plugin.Layout, _ *plugin.NodeState) { l.GoingBack = []string{"votes"} },
		"services of two sets":       func(_ *plugin.Layout, s *plugin.NodeState) { s.Files[0].Services = nil },
		"no service of the node":     func(_ *plugin.Layout, s *plugin.NodeState) { s.Files[0].Services = []string{"third"} },
		"has no command for fake":    func(_ *plugin.Layout, s *plugin.NodeState) { s.Files[0].OnChange = plugin.Reload },
	} {
		require.Contains(t, conformance.Run(t.Context(), plugin.Guard(withSets{edit: edit}))[1].Detail, cause)
	}
}

type showsCredentials struct{ sound }

func (p showsCredentials) ConfigureCluster(ctx context.Context, call *plugin.Call) (plugin.Layout, error) {
	layout, err := p.sound.ConfigureCluster(ctx, call)
	for _, state := range layout.Nodes {
		state.Services[0].Args = append(state.Services[0].Args, "--user="+call.Links["peer"].Credentials["root-login"])
	}
	return layout, err
}

func TestALinksCredentialMayNotBeOnACommandLine(t *testing.T) {
	require.Equal(t, []string{"red 1: plans its example with links"}, breaches(t, showsCredentials{}))
}
