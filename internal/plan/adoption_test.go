package plan_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/plan"
	"caravan/internal/plugin"
)

// adopter takes members out by a command that names who is asked.
type adopter struct{ fake.Quorum }

func (adopter) Leave(_ context.Context, call *plugin.Call) ([]plugin.Step, error) {
	runner := append(call.Healthy, call.Node)[0]
	remove := &protocol.Action{Command: protocol.Command{Args: []string{"remove"}}}
	summary := "remove " + call.Node + " through " + strings.Join(call.Origin.Names(), ",")
	return []plugin.Step{{Summary: summary, Node: runner, Run: remove}}, nil
}

func (a adopter) Operate(ctx context.Context, call *plugin.Call) ([]plugin.Step, error) {
	return a.Leave(ctx, call)
}

func adopted(t *testing.T) plan.Revision {
	revision := revisionOf(t, 3, 0)
	revision.Origin = &plugin.Origin{Members: []plugin.OldMember{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
	return revision
}

// withOldMembers lists the nodes and the old members as the software would.
func withOldMembers(live plan.Survey, silent ...string) plan.Survey {
	for _, node := range []string{"c-voter-001", "c-voter-002", "c-voter-003"} {
		live.Members = append(live.Members, plugin.Member{Node: node, InTouch: true})
	}
	for _, name := range []string{"a", "b", "c"} {
		live.Members = append(live.Members, plugin.Member{Name: name, InTouch: !strings.Contains(strings.Join(silent, ""), name)})
	}
	return live
}

func handBack(t *testing.T, live plan.Survey, force bool, serving ...string) *plan.Plan {
	p := &plan.Plan{From: adopted(t), Live: live}
	found := plugin.Examination{Origin: *p.From.Origin, Serving: serving}
	require.NoError(t, p.BuildHandBack(t.Context(), plugin.Guard(adopter{}), found, force))
	return p
}

func TestADeleteTakesTheDeadNodeOutFirstThroughTheOldMembersThatServe(t *testing.T) {
	p := handBack(t, survey("", "c-voter-002"), false, "a", "c")
	assert.Equal(t, []string{
		"decommission: remove c-voter-002 through a,c",
		"decommission: remove c-voter-001 through a,c",
		"decommission: remove c-voter-003 through a,c",
	}, summaries(p))
	assert.Empty(t, p.Losses)
	assert.False(t, p.Stages[0].BestEffort)
	assert.True(t, handBack(t, survey(""), true, "a", "c").Stages[0].BestEffort)
}

func TestADeleteIsALossUnlessTheOldMembersCanGoOnAlone(t *testing.T) {
	p := handBack(t, survey(""), false, "a")
	require.Len(t, p.Losses, 1)
	assert.Contains(t, p.Losses[0].Cause, "1 of 3 serve")
	assert.Empty(t, p.Stages)

	p = handBack(t, survey("", "c-voter-001", "c-voter-002", "c-voter-003"), false, "a", "b", "c")
	require.Len(t, p.Losses, 1)
	assert.Contains(t, p.Losses[0].Cause, "no node answers")
}

func TestOldMembersThatAreDownRetireFirst(t *testing.T) {
	p := &plan.Plan{From: adopted(t), Live: withOldMembers(survey(""), "b")}
	require.NoError(t, p.BuildRetirement(t.Context(), plugin.Guard(adopter{})))
	assert.Contains(t, summaries(p)[1], "remove b")
	assert.Nil(t, p.To.Origin)
	assert.Contains(t, p.Confirm, "b, a, c")
}

func TestNoOldMemberRetiresUnlessTheNodesCanGoOnAlone(t *testing.T) {
	p := &plan.Plan{From: adopted(t), Live: withOldMembers(survey("", "c-voter-001", "c-voter-002"))}
	assert.ErrorContains(t, p.BuildRetirement(t.Context(), plugin.Guard(adopter{})), "1 of 3 voters are healthy")
}

func TestOldMembersCountInTheQuorumOfARestart(t *testing.T) {
	restart := func(silent ...string) error {
		p := &plan.Plan{From: adopted(t), To: adopted(t), Live: withOldMembers(survey(""), silent...), Restart: []string{"c-voter-001"}}
		return p.Build(t.Context(), plugin.Guard(adopter{}))
	}
	assert.NoError(t, restart("a"))
	assert.ErrorContains(t, restart("a", "b"), "members that Caravan has not made are down: a, b")
}

func TestAClusterWithOldMembersIsNotUpgraded(t *testing.T) {
	p := &plan.Plan{From: adopted(t), To: adopted(t), Live: withOldMembers(survey(""))}
	p.To.Cluster.PluginVersion = "2"
	assert.ErrorContains(t, p.Build(t.Context(), plugin.Guard(adopter{})), "caravan cluster retire c")
}

func TestAStrangerAtTheOldAddressesIsNotTakenToHaveTheData(t *testing.T) {
	p := &plan.Plan{From: adopted(t), Live: survey("")}
	found := plugin.Examination{Origin: *p.From.Origin, Serving: []string{"a", "b", "c"}}
	found.Identity = "another"
	require.NoError(t, p.BuildHandBack(t.Context(), plugin.Guard(adopter{}), found, false))
	require.Len(t, p.Losses, 1)

	withoutThem := survey("")
	withoutThem.Members = []plugin.Member{{Node: "c-voter-001", InTouch: true}}
	assert.Len(t, handBack(t, withoutThem, false, "a", "b", "c").Losses, 1)
}
