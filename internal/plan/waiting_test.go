package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// withoutALeader drafts a plan for three voters whose layout is out of date. The first is down, and the others wait for it.
func withoutALeader(t *testing.T, restart ...string) *plan.Plan {
	from := revisionOf(t, 3, 0)
	tuned, err := planTo(t, plan.Revision{}, fake.SetLevel(fake.Quorum{}.Spec(3, 0), fake.Tuned), plan.Survey{})
	require.NoError(t, err)
	from.Layout = tuned.To.Layout
	live := survey("")
	for node, pid := range map[string]int{"c-voter-001": 0, "c-voter-002": 2, "c-voter-003": 3} {
		live.Nodes[node] = plan.Report{Unready: "it is not ready", Services: map[string]protocol.ServiceStatus{"fake": {PID: pid}}}
	}
	to := plan.Revision{Number: from.Number + 1, Spec: from.Spec, Cluster: from.Cluster.Clone()}
	return &plan.Plan{From: from, To: to, Live: live, Restart: restart}
}

func TestNoUpdateRestartsVotersThatWaitForALeader(t *testing.T) {
	err := withoutALeader(t).Build(t.Context(), plugin.Guard(fake.Quorum{}))
	assert.ErrorContains(t, err, "restarting members that are running but not ready would put the quorum at risk")
}

func TestARestartOfAllTakesInTheVotersThatWait(t *testing.T) {
	all := []string{"c-voter-001", "c-voter-002", "c-voter-003"}
	p := withoutALeader(t, all...)
	require.NoError(t, p.Build(t.Context(), plugin.Guard(fake.Quorum{})))
	assert.Equal(t, all, p.Rolled(len(p.Stages)))
}

func TestBringingAVoterBackLeavesThoseThatWaitAlone(t *testing.T) {
	p := withoutALeader(t, "c-voter-001")
	require.NoError(t, p.Build(t.Context(), plugin.Guard(fake.Quorum{})))
	assert.Equal(t, []string{"c-voter-001"}, p.Rolled(len(p.Stages)))
	assert.Equal(t, []wire.Leftover{
		{Node: "c-voter-002", What: "not updated, as it is running but not ready"},
		{Node: "c-voter-003", What: "not updated, as it is running but not ready"},
	}, p.Skipped)
	assert.Len(t, p.To.Surplus, 2, "the files that they keep are removed later")
}
