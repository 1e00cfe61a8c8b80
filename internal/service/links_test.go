package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/document"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/engine/trials"
	"caravan/internal/hook"
	"caravan/internal/plugin"
	"caravan/internal/service"
	"caravan/internal/service/servicetest"
	"caravan/internal/wire"
)

const (
	storeEndpoint = "{{caravan:link:store:endpoint:client}}"
	storePassword = "{{caravan:link:store:credential:password}}"
	appNode       = "app-helper-001"
)

// helpersFile is a cluster without voters, of which the fake world can hold any number.
func helpersFile(name string, count int, level, more string) string {
	const file = `{name: %s, plugin_name: quorum, plugin_version: "1", cluster_configs: {fake: {level: %q}},
  node_groups: [{name: helper, node_processes: [helper], count: %d}], %s}`
	return fmt.Sprintf(file, name, level, count, more)
}

func storeFile(count int) string { return helpersFile("store", count, fake.Secured, "") }

func appFile(level string) string { return helpersFile("app", 1, level, "") }

type linked struct {
	*servicetest.Fixture
	t *testing.T
}

func newLinked(t *testing.T, texts ...string) linked {
	l := linked{servicetest.New(t), t}
	if len(texts) > 0 {
		l.mustApply(files(texts...))
	}
	return l
}

func (l linked) apply(request wire.ApplyRequest) []wire.Applied {
	l.t.Helper()
	reply, err := l.Applier.Apply(l.t.Context(), admin, request)
	require.NoError(l.t, err)
	return reply.Items
}

func (l linked) mustApply(request wire.ApplyRequest) {
	l.t.Helper()
	request.AllowRemoval = true
	for _, item := range l.apply(request) {
		require.NotNil(l.t, item.Change, item.Name)
		require.Equal(l.t, wire.StateSucceeded, item.Change.State, item.Change.Reason())
	}
}

func (l linked) preview(texts ...string) []wire.Applied {
	request := files(texts...)
	request.DryRun = true
	return l.apply(request)
}

func (l linked) refusal(texts ...string) string {
	_, err := l.Applier.Apply(l.t.Context(), admin, files(texts...))
	require.Error(l.t, err)
	return err.Error()
}

func (l linked) on(name string) *fake.Harness {
	l.Ref.Name = name
	return l.Harness
}

func (l linked) loaded(node, file string) string {
	_, loaded := l.World.Files(node)
	return loaded[file]
}

func (l linked) check(name string) plugin.Check {
	view, err := l.Engine.Views.Show(l.t.Context(), l.on(name).Ref, true)
	require.NoError(l.t, err)
	for _, check := range view.Health.Checks {
		if check.Name == "links" {
			return check
		}
	}
	return plugin.Check{}
}

func (l linked) endpoint() string { return l.on("store").Revision().Layout.Endpoints["client"] }

func TestOneApplyCreatesAClusterAfterTheOneThatItUses(t *testing.T) {
	l := newLinked(t)
	texts := []string{appFile(storeEndpoint + " " + storePassword), storeFile(1)}
	shown := l.preview(texts...)
	require.Equal(t, []string{"store", "app"}, []string{shown[0].Name, shown[1].Name})
	assert.Contains(t, shown[1].Preview.Warnings[0], "stand-ins")
	assert.Contains(t, document.ValueOf(shown[1].Preview), "store-helper-001.invalid")

	request := files(texts...)
	request.IfPlans = []string{shown[0].Preview.Digest, shown[1].Preview.Digest}
	l.mustApply(request)
	assert.Equal(t, "1/"+l.endpoint()+" "+l.loaded("store-helper-001", "password"), l.loaded(appNode, "conf"))
	assert.NotContains(t, document.ValueOf(l.Queue.Submitted), ".invalid", "the stand-ins are sealed")
	assert.Equal(t, plugin.Green, l.check("app").Status)
	assert.False(t, l.preview(texts...)[1].Preview.Changed)
}

func TestAChangedEndpointIsPendingUntilTheFileIsApplied(t *testing.T) {
	l := newLinked(t, storeFile(1), appFile(storeEndpoint))
	first := l.endpoint()
	stale := l.preview(appFile(storeEndpoint + "!"))[0].Preview.Digest
	l.on("store").Must(fake.Scale(fake.Helper, 2))
	require.NotEqual(t, first, l.endpoint())
	assert.Equal(t, plugin.Yellow, l.check("app").Status)
	assert.Contains(t, l.check("app").Detail, "an apply is pending: endpoint client of cluster store has changed")
	assert.NotEqual(t, stale, l.preview(appFile(storeEndpoint + "!"))[0].Preview.Digest)

	l.on("app").Must(fake.Scale(fake.Helper, 2))
	assert.Equal(t, "1/"+first, l.loaded("app-helper-002", "conf"))

	file := helpersFile("app", 2, storeEndpoint, "")
	change := cluster.FieldChange{Path: "endpoint client of cluster store", From: document.ValueOf(first), To: document.ValueOf(l.endpoint())}
	assert.Equal(t, []cluster.FieldChange{change}, l.preview(file)[0].Preview.Fields)
	l.mustApply(files(file))
	assert.Equal(t, "1/"+l.endpoint(), l.loaded(appNode, "conf"))
	assert.Equal(t, plugin.Green, l.check("app").Status)

	l.mustApply(files(file, storeFile(3)))
	assert.Equal(t, "1/"+l.endpoint(), l.loaded(appNode, "conf"))
}

func TestACredentialWithAUsersSecretIsPassedOnAndNeverShown(t *testing.T) {
	l := newLinked(t)
	const login = "{{caravan:link:store:credential:login}}"
	store, app := helpersFile("store", 1, levelReference, ""), helpersFile("app", 1, fake.Plain, "links: {peer: store}")
	setSecret(t, l.Fixture, "level", "first-value")
	l.mustApply(files(store, app))
	assert.Equal(t, "root:first-value", l.loaded(appNode, "peer/login"))
	assert.Contains(t, l.refusal(appFile(login)), "credential login of cluster store does not fit in conf")

	nodes, err := l.Engine.Fleets.Open(t.Context(), l.on("app").Record().UID)
	require.NoError(t, err)
	assert.NotContains(t, nodes.Redact("the password is first-value"), "first-value")

	setSecret(t, l.Fixture, "level", "second-value")
	l.mustApply(files(store))
	assert.Contains(t, l.check("app").Detail, "credential login of cluster store has changed")
	preview := l.preview(app)[0].Preview
	change := cluster.FieldChange{Path: "credential login of cluster store", From: `"generation 1"`, To: `"generation 2"`}
	assert.Equal(t, []cluster.FieldChange{change}, preview.Fields)
	assert.NotContains(t, document.ValueOf([]any{preview, l.on("app").Revision()}), "-value")

	l.on("app").Must(fake.Replace(appNode))
	assert.Equal(t, "root:first-value", l.loaded("app-helper-002", "peer/login"))
	l.mustApply(files(app))
	assert.Equal(t, "root:second-value", l.loaded("app-helper-002", "peer/login"))
}

func TestAClusterIsSkippedIfTheOneThatItUsesFails(t *testing.T) {
	l := newLinked(t)
	l.World.FailSteps(func(node string, _ protocol.Step) bool { return strings.HasPrefix(node, "store") })
	items := l.apply(files(appFile(storeEndpoint), storeFile(1), helpersFile("apart", 1, fake.Plain, "")))
	assert.Equal(t, wire.StateRolledBack, items[0].Change.State)
	assert.Equal(t, wire.StateRefused, items[1].Change.State)
	assert.Contains(t, items[1].Change.Reason(), "cluster app is skipped: it comes after cluster store")
	assert.Equal(t, []string{"apart-helper-001"}, l.World.Nodes())
}

func TestAnApplyThatIsSentAgainQueuesBehindTheFirst(t *testing.T) {
	l := newLinked(t)
	l.Queue.Held = true
	first := l.apply(files(appFile(storeEndpoint), storeFile(1)))
	second := l.apply(files(appFile(storeEndpoint), storeFile(1)))
	_, err := l.on("store").Admit(wire.Request{Kind: wire.KindDelete})
	require.ErrorContains(t, err, "cluster store is used by app")

	var states []string
	for _, item := range append(first, second...) {
		states = append(states, l.RunAdmitted(wire.Ticket{ID: item.Change.ID}).State)
	}
	assert.Equal(t, []string{wire.StateSucceeded, wire.StateSucceeded, wire.StateUnchanged, wire.StateUnchanged}, states)
}

func TestAPlanWithStandInsIsStillCheckedWhenItsTurnComes(t *testing.T) {
	l := newLinked(t)
	setSecret(t, l.Fixture, "level", "first-value")
	request := files(storeFile(1), appFile(storeEndpoint+levelReference))
	for _, item := range l.preview(storeFile(1), appFile(storeEndpoint+levelReference)) {
		request.IfPlans = append(request.IfPlans, item.Preview.Digest)
	}
	l.Queue.Held = true
	items := l.apply(request)
	setSecret(t, l.Fixture, "level", "second-value")
	l.RunAdmitted(wire.Ticket{ID: items[0].Change.ID})
	assert.Contains(t, l.RunAdmitted(wire.Ticket{ID: items[1].Change.ID}).Reason(), "these differ: secret level")
}

func TestBadLinksAreRefusedAllAtOnce(t *testing.T) {
	l := newLinked(t, storeFile(1), appFile(storeEndpoint),
		`{name: other, plugin_name: terse-quorum, plugin_version: "1", node_groups: [{name: h, node_processes: [helper], count: 1}]}`)
	refusal := l.refusal(
		helpersFile("a", 1, "{{caravan:link:stoer:endpoint:client}} {{caravan:link:store:endpoint:clint}}", "links: {peer: other}"),
		helpersFile("b", 1, "{{caravan:link:store:credential:pasword}} {{caravan:link:store}}", "links: {peer: b, pear: store}"),
		helpersFile("c", 1, fake.Plain, "links: {peer: d}"),
		helpersFile("d", 1, fake.Plain, "links: {peer: c}, addons: [{name: x, script: 'echo "+storeEndpoint+"'}]"),
	)
	for _, part := range []string{
		`there is no cluster "stoer"`, "cluster store has no endpoint clint", "cluster store has no credential pasword",
		"cluster other runs terse-quorum; name a cluster of the plugin quorum", "this is no link", "cannot have a link to itself",
		`plugin quorum has no link "pear"`, "cycle: c -> d -> c", "cycle: d -> c -> d", "not filled in within a script's text",
	} {
		assert.Contains(t, refusal, part)
	}
	assert.Contains(t, l.refusal(helpersFile("store", 1, fake.Secured, "links: {peer: app}")), "cycle: store -> app -> store")

	l.mustApply(files(helpersFile("store", 1, fake.Secured, "links: {peer: app}"), appFile(fake.Secured)))
}

func TestAClusterInUseCannotBeDeleted(t *testing.T) {
	l := newLinked(t, storeFile(1), appFile(storePassword))
	deletion := wire.Request{Kind: wire.KindDelete, AllowDataLoss: true}
	_, err := l.on("store").Preview(deletion)
	require.ErrorContains(t, err, "cluster store is used by app")

	l.mustApply(files(appFile(fake.Plain)))
	_, err = l.on("store").Admit(deletion)
	require.NoError(t, err)
	assert.Contains(t, l.refusal(appFile(storePassword)), "cluster store is being deleted")
}

func TestATemplateCarriesLinks(t *testing.T) {
	l := newLinked(t, storeFile(1))
	l.apply(files(helpersFile("base", 1, storeEndpoint, "kind: ClusterTemplate, links: {peer: store}"), "{name: app, template: base}"))
	assert.Equal(t, l.endpoint(), l.loaded(appNode, "peer/client"))
	assert.Equal(t, "1/"+l.endpoint(), l.loaded(appNode, "conf"))
}

func TestALinkIsRefusedOnlyForAScriptThatRuns(t *testing.T) {
	l := newLinked(t)
	l.SetScript("true")
	entry := hook.Entry{ScriptName: "script", Params: map[string]string{"A": storeEndpoint}, Target: hook.Target{Clusters: []string{"app"}}}
	config := hook.ConfigMap{Name: "postprocess-all-config", Config: &hook.Config{Scripts: []hook.Entry{entry}}}
	require.NoError(t, l.Store.SaveConfigMap(t.Context(), l.Ref.Project, config))
	assert.Contains(t, l.refusal(appFile(fake.Plain)), "script script needs the endpoint client of cluster store")
	l.mustApply(files(appFile(fake.Plain), storeFile(1)))
	assert.Len(t, l.World.TakeTrace().Scripts, 1)
}

func TestABackupOutlivesTheClusterThatItsOwnUsed(t *testing.T) {
	l := newLinked(t, storeFile(1))
	password := l.loaded("store-helper-001", "password")
	l.on("c").Must(fake.Apply(fake.SetLevel(fake.Quorum{}.Spec(1), storePassword)))
	backup := l.BackUp()
	deletion := wire.Request{Kind: wire.KindDelete, AllowDataLoss: true}
	l.on("c").Must(deletion)
	l.on("store").Must(deletion)

	create := wire.ChangeRequest{Request: wire.Request{Kind: wire.KindCreate, Backup: backup.ID}}
	reply, err := l.Changes.Request(t.Context(), admin, "c", create)
	require.NoError(t, err)
	require.Equal(t, wire.StateSucceeded, reply.Change.State, reply.Change.Reason())
	assert.Contains(t, reply.Change.Warnings, "there is no cluster store, so the endpoints and credentials in the backup are used")
	assert.Equal(t, "1/"+password, l.loaded("c-voter-001", "conf"))
	assert.Contains(t, l.check("c").Detail, "cluster store is gone")
}

func TestAVerificationDoesWithoutThePluginsLinks(t *testing.T) {
	l := newLinked(t, storeFile(1))
	spec := fake.SetLevel(fake.Quorum{}.Spec(1), storePassword)
	spec.Links = cluster.Links{"peer": "store"}
	l.on("c").Must(fake.Apply(spec))
	backup := l.BackUp()
	// The fake world holds one quorum at a time.
	l.Must(wire.Request{Kind: wire.KindDelete, AllowDataLoss: true})

	verifier := trials.New(trials.Dependencies{
		Store: l.Store, Plugins: l.Harness.Plugins, Backups: l.Engine.Backups, Changes: l.Engine.Changes,
		Submitter: service.OnBehalf{Changes: l.Changes, Actor: trials.Actor},
	})
	begun, err := verifier.Begin(t.Context(), backup, "workflow")
	require.NoError(t, err)
	_, err = verifier.Try(t.Context(), backup.ID)
	require.NoError(t, err)
	node := begun.Verification.Cluster + "-voter-001"
	assert.Equal(t, "1/"+l.loaded("store-helper-001", "password"), l.loaded(node, "conf"))
	assert.Empty(t, l.loaded(node, "peer/client"))
}
