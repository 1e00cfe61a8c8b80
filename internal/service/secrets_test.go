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
	"caravan/internal/hook"
	"caravan/internal/service"
	"caravan/internal/service/servicetest"
	"caravan/internal/wire"
)

const levelReference = "{{caravan:secret:level}}"

func withSecret() *cluster.Cluster { return fake.SetLevel(fake.Quorum{}.Spec(3), levelReference) }

func setSecret(t *testing.T, f *servicetest.Fixture, name, value string) wire.SecretSet {
	set, err := f.Secrets.Set(t.Context(), member, name, value)
	require.NoError(t, err)
	return set
}

func runningWithSecret(t *testing.T) *servicetest.Fixture {
	f := servicetest.New(t)
	setSecret(t, f, "level", "first-value")
	f.Must(fake.Apply(withSecret()))
	return f
}

func requireLevel(t *testing.T, f *servicetest.Fixture, value string) {
	t.Helper()
	require.NotEmpty(t, f.World.State())
	for node, state := range f.World.State() {
		require.Contains(t, state, fmt.Sprintf("has [conf:1/%s], runs with [conf:1/%[1]s]", value), node)
	}
}

func TestANewValueIsPreviewedRolledOutAndRolledBack(t *testing.T) {
	f := runningWithSecret(t)
	requireLevel(t, f, "first-value")
	assert.False(t, setSecret(t, f, "level", "first-value").Changed)
	assert.Equal(t, wire.StateUnchanged, f.Run(fake.Apply(withSecret())).State)

	set := setSecret(t, f, "level", "second-value")
	assert.Equal(t, []wire.SecretUse{{Kind: wire.UsedByCluster, Name: "c", Generation: 1, Outdated: true}}, set.UsedBy)
	preview, err := f.Preview(fake.Apply(withSecret()))
	require.NoError(t, err)
	assert.Equal(t, []cluster.FieldChange{{Path: "secret level", From: `"generation 1"`, To: `"generation 2"`}}, preview.Fields)
	assert.Len(t, preview.Nodes, 3)
	assert.NotContains(t, document.ValueOf(preview), "-value")

	setSecret(t, f, "level", "third-value")
	agreed := fake.Apply(withSecret())
	agreed.IfPlan, agreed.PlanInputs = preview.Digest, preview.Inputs
	assert.Contains(t, f.Run(agreed).Reason(), "these differ: secret level")

	f.World.FailSteps(func(node string, step protocol.Step) bool { return node == "c-voter-002" && step.StartService != nil })
	assert.Equal(t, wire.StateRolledBack, f.Run(fake.Apply(withSecret())).State)
	f.World.Heal()
	requireLevel(t, f, "first-value")

	f.Must(fake.Apply(withSecret()))
	requireLevel(t, f, "third-value")
	assert.Equal(t, "green", f.Health().Status)
}

func TestCredentialsLeaveOutTheFilesWithAValue(t *testing.T) {
	f := runningWithSecret(t)
	files, err := f.Clusters.Credentials(t.Context(), member, "c", wire.Client{})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"user": "root"}, files)
}

func TestScalingAndHealingKeepTheValueThatTheClusterHas(t *testing.T) {
	f := runningWithSecret(t)
	setSecret(t, f, "level", "second-value")
	f.Must(fake.Scale(fake.Voter, 4))
	requireLevel(t, f, "first-value")
	f.World.LoseHost("c-voter-002")
	f.Must(fake.Replace("c-voter-002"))
	requireLevel(t, f, "first-value")
}

func TestAClusterKeepsOnlyAFewOldValues(t *testing.T) {
	f := runningWithSecret(t)
	for i := range 8 {
		setSecret(t, f, "level", fmt.Sprint("value-", i))
		f.Must(fake.Apply(withSecret()))
	}
	kept, err := f.Store.Secrets(t.Context(), f.Record().UID)
	require.NoError(t, err)
	assert.Len(t, kept, 5, "the last change's two, and three more")
}

func TestWhatIsWrongWithSecretsIsRefusedInThePreview(t *testing.T) {
	f := servicetest.New(t)
	setSecret(t, f, "levels", "a\nb")
	spec := withSecret()
	spec.Description = "{{caravan:secret: x}}"
	spec.Addons = []cluster.Addon{{Name: "a", Script: "echo {{caravan:secret:levels}}"}}
	_, err := f.Preview(fake.Apply(spec))
	assert.ErrorContains(t, err, "cluster_configs.fake.level: the project has no secret level")
	assert.ErrorContains(t, err, "did you mean levels?")
	assert.ErrorContains(t, err, "description: this is no reference")
	assert.ErrorContains(t, err, "addons[0].script: a secret is not filled in")

	setSecret(t, f, "level", "a\nb")
	_, err = f.Preview(fake.Apply(withSecret()))
	assert.ErrorContains(t, err, "secret level does not fit in conf")

	for _, value := range []string{"", "\xff", "a\x00", strings.Repeat("x", 64<<10+1)} {
		_, err = f.Secrets.Set(t.Context(), member, "bad name", value)
		assert.ErrorContains(t, err, "not a usable name")
		assert.ErrorContains(t, err, "the value is")
	}
}

func TestAScriptGetsItsSecretOnlyInItsEnvironment(t *testing.T) {
	f := servicetest.New(t)
	f.SetScript("login ${TOKEN}")
	parameters := map[string]string{"TOKEN": "{{caravan:secret:token}}"}
	config := &hook.Config{Scripts: []hook.Entry{{ScriptName: "script", Params: parameters, Target: hook.Target{Groups: []string{fake.Helper}}}}}
	require.NoError(t, f.Store.SaveConfigMap(t.Context(), f.Ref.Project, hook.ConfigMap{Name: "postprocess-all-config", Config: config}))
	f.Must(fake.Apply(fake.Quorum{}.Spec(1, 0)))
	_, err := f.Preview(fake.Scale(fake.Helper, 1))
	assert.ErrorContains(t, err, "script script needs the secret token")

	setSecret(t, f, "token", "$(reboot)")
	var ran []protocol.Command
	f.World.FailSteps(func(_ string, step protocol.Step) bool {
		if step.Run != nil && step.Run.Script != nil {
			ran = append(ran, step.Run.Command)
		}
		return false
	})
	f.Must(fake.Scale(fake.Helper, 1))
	require.Len(t, ran, 1)
	assert.Equal(t, "login ${TOKEN}", string(ran[0].Script.Text))
	assert.Equal(t, "$(reboot)", ran[0].Env.Vars["TOKEN"])
	setSecret(t, f, "token", "for a roll")
	f.Must(wire.Request{Kind: wire.KindHook, Stage: hook.Post, Roll: &wire.Roll{}})
	assert.Equal(t, "for a roll", ran[len(ran)-1].Env.Vars["TOKEN"])
	assert.ErrorContains(t, f.Secrets.Delete(t.Context(), member, "token"), "used by ConfigMap postprocess-all-config")
}

func TestASecretInUseStaysAndABackupOutlivesIt(t *testing.T) {
	f := runningWithSecret(t)
	backup := f.BackUp()
	err := f.Secrets.Delete(t.Context(), member, "level")
	assert.Equal(t, service.Conflict, reasonOf(err))
	assert.ErrorContains(t, err, "used by cluster c")

	setSecret(t, f, "level", "second-value")
	f.Must(fake.Apply(withSecret()))
	f.Must(fake.Restore(backup.ID))
	requireLevel(t, f, "second-value")

	f.Must(wire.Request{Kind: wire.KindDelete, AllowDataLoss: true})
	require.NoError(t, f.Secrets.Delete(t.Context(), member, "level"))
	copied, err := f.Engine.Backups.Copy(backup, "c")
	require.NoError(t, err)
	assert.Contains(t, strings.Join(f.Must(copied).Warnings, "\n"), "the project has no secret level, so the backup's is used")
	requireLevel(t, f, "first-value")
	f.Must(fake.Scale(fake.Voter, 4))
	requireLevel(t, f, "first-value")
}

func TestAQueuedChangeUsesItsSecret(t *testing.T) {
	f := servicetest.New(t)
	setSecret(t, f, "level", "first-value")
	_, err := f.Admit(fake.Apply(withSecret()))
	require.NoError(t, err)
	assert.ErrorContains(t, f.Secrets.Delete(t.Context(), member, "level"), "used by cluster c")
}
