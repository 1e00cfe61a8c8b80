package service_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/service"
	"caravan/internal/wire"
)

func plainFile(name string) string { return helpersFile(name, 1, fake.Plain, "") }

func inSet(name string, texts ...string) wire.ApplyRequest {
	request := files(texts...)
	request.Set, request.Prune, request.AllowRemoval = name, true, true
	return request
}

func (l linked) names() (names []string) {
	clusters, err := l.Store.Clusters(l.t.Context(), wire.DefaultProject)
	require.NoError(l.t, err)
	for _, record := range clusters {
		names = append(names, record.Name)
	}
	return names
}

func (l linked) refusalOf(request wire.ApplyRequest) error {
	_, err := l.Applier.Apply(l.t.Context(), admin, request)
	return err
}

func TestAPruneDeletesOnlyWhatItsSetHasAppliedAndOnlyWhenAgreed(t *testing.T) {
	const notification = "{kind: Notification, name: ops, format: slack, url: 'http://127.0.0.1:1', topics: [changes]}"
	l := newLinked(t, plainFile("foreign"))
	l.apply(inSet("git", plainFile("kept"), plainFile("gone"), plainFile("shared"), plainFile("reborn"), groupFile, scriptFile, notification))
	l.apply(inSet("other", plainFile("shared")))
	l.on("reborn").Must(wire.Request{Kind: wire.KindDelete})
	l.mustApply(files(plainFile("reborn")))

	request := inSet("git", plainFile("kept"))
	request.AllowRemoval = false
	asked, err := l.Applier.Apply(t.Context(), admin, request)
	require.NoError(t, err)
	require.True(t, asked.Unconfirmed)
	require.Contains(t, l.names(), "gone")
	request.ConfirmedPlans = []string{asked.Pruning}
	var deleted []string
	for _, item := range l.apply(request) {
		if item.Action == "deleted" {
			deleted = append(deleted, item.Name)
		}
	}

	assert.ElementsMatch(t, []string{"gone", "voters", "a.sh", "ops"}, deleted)
	assert.Equal(t, []string{"foreign", "kept", "reborn", "shared"}, l.names())
	assert.Len(t, l.apply(request), 1, "nothing is left to prune")
	scripts, err := l.Scripts.List(t.Context(), admin)
	require.NoError(t, err)
	assert.Empty(t, scripts)
	_, err = l.Templates.Show(t.Context(), admin, service.TemplateRef{Name: "voters"})
	assert.Error(t, err)
}

func TestAPruneIsRefusedWhole(t *testing.T) {
	l := newLinked(t)
	protected := helpersFile("safe", 1, fake.Plain, "is_protected: true")
	l.apply(inSet("git", protected, storeFile(1), appFile(storeEndpoint), scriptFile))

	for want, request := range map[string]wire.ApplyRequest{
		"cluster safe is protected":    inSet("git", storeFile(1)),
		"cluster store is used by app": inSet("git", protected, appFile(storeEndpoint)),
		"the files have no cluster":    inSet("git", scriptFile),
		"all of that would go":         inSet("git", plainFile("stranger")),
		"there is nothing to apply":    inSet("git", "# emptied"),
		"no set is named":              inSet("", protected),
		"there is no kind":             inSet("git", protected, "kind: Clutser"),
	} {
		assert.ErrorContains(t, l.refusalOf(request), want)
	}
	assert.Equal(t, []string{"app", "safe", "store"}, l.names())
}

func TestAPruneDeletesUsersFirstAndNothingAfterAFailure(t *testing.T) {
	l := newLinked(t)
	l.apply(inSet("git", plainFile("kept"), storeFile(1), appFile(storeEndpoint)))

	l.World.FailAcquires()
	l.apply(inSet("git", plainFile("kept"), plainFile("successor")))
	require.Subset(t, l.names(), []string{"app", "store"})

	l.World.Heal()
	l.apply(inSet("git", plainFile("kept"), plainFile("successor")))
	assert.Equal(t, []string{"kept", "successor"}, l.names())
}

func TestALaterApplyOfASetKeepsOrReplacesWhatWaits(t *testing.T) {
	l := newLinked(t)
	l.apply(inSet("git", plainFile("kept"), guardedFile(1, needsApproval)))

	grow := l.apply(inSet("git", plainFile("kept"), guardedFile(2, needsApproval)))[1].Change
	again := l.apply(inSet("git", plainFile("kept"), guardedFile(2, needsApproval)))[1].Change
	assert.Equal(t, grow.ID, again.ID)

	deletion := l.apply(inSet("git", plainFile("kept")))[1].Change
	assert.Equal(t, wire.StateCancelled, l.Change(grow.ID).State)
	require.Equal(t, wire.WaitApproval, deletion.Waiting.For)

	l.apply(inSet("git", plainFile("kept"), guardedFile(1, needsApproval)))
	assert.Equal(t, wire.StateCancelled, l.Change(deletion.ID).State, "its file is back")
}

func TestAClusterSaysThatItLagsBehindItsTemplate(t *testing.T) {
	base := func(count int) string { return helpersFile("base", count, fake.Plain, "kind: ClusterTemplate") }
	const user, notice = "{name: c, template: base}", "cluster template base has changed"
	l := newLinked(t)
	l.apply(files(base(1), user))
	lag := func() []string {
		view, err := l.Clusters.Show(t.Context(), reader, "c", false)
		require.NoError(t, err)
		return view.LagsBehind
	}
	require.Empty(t, lag())

	assert.Contains(t, strings.Join(l.apply(files(base(2), user))[1].Preview.Warnings, ""), notice)
	assert.Equal(t, []string{"cluster template base"}, lag())
	scaling, err := l.Changes.Request(t.Context(), planner, "c", wire.ChangeRequest{Request: fake.Scale(fake.Helper, 3), DryRun: true})
	require.NoError(t, err)
	assert.Contains(t, strings.Join(scaling.Preview.Warnings, ""), notice)

	refresh := files(user)
	refresh.RefreshTemplates = true
	l.mustApply(refresh)
	assert.Empty(t, lag())
}

func TestAWaitingPruneIsWithdrawnWhenItsClusterMovesToAnotherSet(t *testing.T) {
	l := newLinked(t)
	l.apply(inSet("one", plainFile("kv"), guardedFile(1, needsApproval)))
	items := l.apply(inSet("one", guardedFile(2, needsApproval)))
	gate, deletion := items[0].Change, items[1].Change
	pending, err := l.Changes.Plan(t.Context(), member, service.ChangeRef{Cluster: "c", Number: gate.Number})
	require.NoError(t, err)
	assert.Equal(t, []string{"After it comes change 2 of kv: delete"}, pending.Terms)

	l.apply(inSet("two", plainFile("kv")))

	assert.Equal(t, wire.StateCancelled, l.Change(deletion.ID).State)
}

func TestASetPrunesNoClusterThatItHasOnlyFailedToChange(t *testing.T) {
	l := newLinked(t, plainFile("theirs"), plainFile("taken"), guardedFile(1, needsApproval))
	l.apply(inSet("git", plainFile("kept"), helpersFile("taken", 2, fake.Plain, "")))
	l.World.FailAcquires()
	items := l.apply(inSet("git", plainFile("kept"), helpersFile("taken", 2, fake.Plain, ""),
		helpersFile("theirs", 2, fake.Plain, ""), guardedFile(2, needsApproval)))
	l.World.Heal()

	l.apply(inSet("git", plainFile("kept")))

	assert.Equal(t, []string{"c", "kept", "theirs"}, l.names())
	assert.Equal(t, wire.StateCancelled, l.Change(items[3].Change.ID).State, "the files no longer ask for it")
}

func TestAnEmptyFilePrunesNothing(t *testing.T) {
	l := newLinked(t)
	l.apply(inSet("git", plainFile("kept"), plainFile("cut")))
	request := inSet("git", plainFile("kept"))
	request.Files = append(request.Files, document.File{Name: "cut.yaml"})
	assert.ErrorContains(t, l.refusalOf(request), "cut.yaml: the file is empty")
}
