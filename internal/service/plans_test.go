package service_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/wire"
)

func (l linked) savePlan(request wire.ApplyRequest) wire.SavedPlan {
	l.t.Helper()
	request.DryRun, request.SavePlan = true, true
	reply, err := l.Applier.Apply(l.t.Context(), planner, request)
	require.NoError(l.t, err)
	return *reply.Plan
}

func applying(plan wire.SavedPlan) wire.ApplyRequest {
	return wire.ApplyRequest{Plan: new(plan.Ticket()), AllowRemoval: true}
}

func scriptOf(text string) string {
	return strings.Replace(scriptFile, "a.sh: 'true'", "a.sh: '"+text+"'", 1)
}

func TestAPlanAppliesOnceAndOnlyAsItWasSaved(t *testing.T) {
	l := newLinked(t)
	plan := l.savePlan(files(scriptOf("export DB_PASSWORD=hunter22"), helpersFile("c", 1, fake.Plain, "extra: {password: hunter22}")))
	assert.NotContains(t, string(document.ValueOf(plan))+string(plan.Sealed), "hunter22")

	forged := plan
	forged.Items = "[]"
	assert.ErrorContains(t, l.refusalOf(applying(forged)), "has been edited")
	mixed := applying(plan)
	mixed.KeepFailed = true
	assert.ErrorContains(t, l.refusalOf(mixed), "its own files and options")
	elsewhere := admin
	elsewhere.Project = "other"
	_, err := l.Applier.Apply(t.Context(), elsewhere, applying(plan))
	assert.ErrorContains(t, err, `for project "default"`)
	require.Empty(t, l.names())

	l.apply(applying(plan))
	assert.Len(t, l.World.Nodes(), 1)
	assert.ErrorContains(t, l.refusalOf(applying(plan)), "the cluster's revision")
}

func TestAPlanGoesStaleWithWhatItWouldReplaceOrPrune(t *testing.T) {
	l := newLinked(t)
	l.apply(inSet("git", plainFile("kept"), scriptOf("one"), groupFile))
	plan := l.savePlan(inSet("git", plainFile("kept"), scriptOf("two")))

	l.apply(files(scriptOf("a hot fix"), strings.Replace(groupFile, "name: voters", "name: voters, description: edited", 1)))
	assert.ErrorContains(t, l.refusalOf(applying(plan)), "these differ: ConfigMap a.sh, node group template voters")

	l.apply(inSet("git", plainFile("kept"), scriptOf("one"), groupFile, plainFile("newer")))
	assert.ErrorContains(t, l.refusalOf(applying(plan)), "what is pruned")
	assert.Equal(t, []string{"kept", "newer"}, l.names())
}

func TestAPlanWithdrawsOnlyWhatItsPreviewHasShown(t *testing.T) {
	l := newLinked(t)
	old := inSet("git", guardedFile(1, needsApproval))
	l.apply(old)
	plan := l.savePlan(old)
	newer := l.apply(inSet("git", guardedFile(2, needsApproval)))[0].Change

	assert.ErrorContains(t, l.refusalOf(applying(plan)), "would withdraw change 2")

	l.apply(applying(l.savePlan(old)))
	assert.Equal(t, wire.StateCancelled, l.Change(newer.ID).State)
}
