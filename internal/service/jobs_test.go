package service_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/document"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/engine/jobs"
	"caravan/internal/service"
	"caravan/internal/store"
	"caravan/internal/wire"
)

func scriptJob() wire.JobRequest {
	return wire.JobRequest{Cluster: "c", Files: []wire.JobFile{{Name: "a.sh", Text: "true"}}}
}

func (l linked) submitJob(request wire.JobRequest) wire.Job {
	l.t.Helper()
	reply, err := l.Jobs.Submit(l.t.Context(), admin, request)
	require.NoError(l.t, err)
	return *reply.Job
}

// runJob takes a job through the steps of its workflow. Once it is on a node, meanwhile is called.
func (l linked) runJob(job wire.Job, meanwhile func()) wire.Job {
	ctx := l.t.Context()
	transient := jobs.Transient{Jobs: l.Engine.Jobs, Changes: l.Engine.Changes, Submitter: service.OnBehalf{Changes: l.Changes, Actor: jobs.Actor}}
	if job.Template != "" {
		require.NoError(l.t, transient.Create(ctx, job.ID))
	}
	done := make(chan error)
	go func() { done <- l.Engine.Jobs.Run(ctx, job.ID) }()
	if meanwhile != nil {
		require.Eventually(l.t, func() bool {
			now, err := l.Store.Job(ctx, job.ID)
			return err == nil && now.State == wire.JobRunning
		}, time.Minute, time.Millisecond)
		meanwhile()
	}
	require.NoError(l.t, <-done)
	if job.Template != "" {
		require.NoError(l.t, transient.Delete(ctx, job.ID))
	}
	finished, err := l.Engine.Jobs.Finish(ctx, job.ID)
	require.NoError(l.t, err)
	return finished
}

func (l linked) exitJob(id string, code int, output string) {
	l.World.OnJob(id, func(onNode *fake.Job) {
		onNode.Stdout = output
		onNode.Status.Phase = protocol.JobEnded
		onNode.Status.ExitCode = &code
	})
}

func TestAJobGetsItsSecretsAndShowsNone(t *testing.T) {
	l := newLinked(t, plainFile("c"))
	require.NoError(t, l.Store.SaveUserSecret(t.Context(), store.UserSecret{Project: wire.DefaultProject, Name: "s", Value: "hunter22"}))
	request := scriptJob()
	request.Args = []string{"{{caravan:secret:s}}", "$(x); y"}
	request.Env = map[string]string{"DB_PASSWORD": "swordfish"}
	job := l.submitJob(request)

	job = l.runJob(job, func() { l.exitJob(job.ID, 4, "hunter22 swordfish\n") })

	assert.Equal(t, wire.JobFailed, job.State)
	l.World.OnJob(job.ID, func(onNode *fake.Job) {
		assert.Equal(t, []string{"./a.sh", "hunter22", "$(x); y"}, onNode.Start.Command.Args[4:])
		assert.True(t, onNode.Forgotten)
	})
	progress, err := l.Jobs.Follow(t.Context(), reader, job.ID, 0, 0)
	require.NoError(t, err)
	assert.Equal(t, "******** ********\n", string(progress.Pieces[0].Data))
	assert.NotRegexp(t, "hunter22|swordfish", document.ValueOf(progress.Job))
}

func TestAJobIsRefusedWithAllThatIsWrong(t *testing.T) {
	l := newLinked(t, plainFile("c"))
	request := scriptJob()
	request.Files = append(request.Files, request.Files[0], wire.JobFile{Name: "../x", Text: "x"})
	request.Args = []string{"{{caravan:secret:nosuch}}"}
	request.Settings = map[string]string{"class": "A"}
	request.Env = map[string]string{"CARAVAN_NODE": "x"}
	request.TimeoutSeconds = -1
	_, err := l.Jobs.Submit(t.Context(), admin, request)
	for _, want := range []string{"two files", "../x", "no secret nosuch", "no setting", "CARAVAN_NODE", "out of range"} {
		assert.ErrorContains(t, err, want)
	}
	request = scriptJob()
	request.Kind = "pig"
	_, err = l.Jobs.Submit(t.Context(), admin, request)
	assert.ErrorContains(t, err, `no jobs of the kind "pig"`)
	_, err = l.Jobs.Submit(t.Context(), member, scriptJob())
	assert.Equal(t, service.Forbidden, reasonOf(err), "its nodes are local")
}

func TestAJobObeysApprovalsAndItsKey(t *testing.T) {
	l := newLinked(t, guardedFile(1, needsApproval))
	request := scriptJob()
	_, err := l.Jobs.Submit(t.Context(), admin, request)
	assert.ErrorContains(t, err, "requires approval")
	_, err = service.ReactorJobs{Jobs: l.Jobs}.Submit(t.Context(), wire.DefaultProject, request)
	assert.ErrorContains(t, err, "requires approval")
	request.Override = "an incident"
	request.Key = "k"
	assert.Equal(t, l.submitJob(request).ID, l.submitJob(request).ID)
}

func TestAJobWhoseNodeForgetsItIsNotStartedAgain(t *testing.T) {
	l := newLinked(t, plainFile("c"))
	job := l.runJob(l.submitJob(scriptJob()), l.World.WipeJobs)
	assert.Equal(t, wire.JobError, job.State)
	assert.False(t, l.World.OnJob(job.ID, func(*fake.Job) {}))
}

func TestDeletingAClusterSaysThatItEndsAJob(t *testing.T) {
	l := newLinked(t, plainFile("c"))
	job := l.submitJob(scriptJob())
	job = l.runJob(job, func() {
		preview, err := l.Preview(wire.Request{Kind: wire.KindDelete})
		require.NoError(t, err)
		assert.Equal(t, []string{job.ID}, preview.EndsJobs)
		l.Must(wire.Request{Kind: wire.KindDelete})
	})
	assert.Equal(t, wire.JobCancelled, job.State)
	assert.Equal(t, "its cluster was deleted", job.Reason)
}

func TestStoppingAClusterEndsAJobAndARestartWarnsOfIt(t *testing.T) {
	l := newLinked(t, plainFile("c"))
	job := l.submitJob(scriptJob())
	job = l.runJob(job, func() {
		preview, err := l.Preview(wire.Request{Kind: wire.KindRestart})
		require.NoError(t, err)
		assert.Contains(t, preview.Warnings, "this may disturb "+job.ID+" (a.sh), which is running")
		preview, err = l.Preview(wire.Request{Kind: wire.KindStop})
		require.NoError(t, err)
		assert.Equal(t, []string{job.ID}, preview.EndsJobs)
		l.Must(wire.Request{Kind: wire.KindStop})
	})
	assert.Equal(t, "its cluster was stopped", job.Reason)
}

func TestACancellationWaitsForASilentNode(t *testing.T) {
	l := newLinked(t, plainFile("c"))
	job := l.submitJob(scriptJob())
	job = l.runJob(job, func() {
		l.World.Silence(l.World.Nodes()[0])
		_, err := l.Jobs.Cancel(t.Context(), admin, job.ID)
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			now, err := l.Store.Job(t.Context(), job.ID)
			return err == nil && strings.Contains(now.Activity, "does not answer")
		}, time.Minute, time.Millisecond)
		l.World.Heal()
	})
	assert.Equal(t, wire.JobCancelled, job.State)
	l.World.OnJob(job.ID, func(onNode *fake.Job) { assert.True(t, onNode.Status.Stopped) })
}

func TestAJobsOwnClusterGoesHoweverThatEnds(t *testing.T) {
	l := newLinked(t)
	l.apply(files("{kind: ClusterTemplate, name: t, plugin_name: quorum, plugin_version: '1', " + needsApproval + ", node_groups: " +
		"[{name: helper, node_processes: [helper], count: 1}]}"))
	request := scriptJob()
	request.Cluster, request.Template = "", "t"

	job := l.submitJob(request)
	assert.Equal(t, wire.JobSucceeded, l.runJob(job, func() { l.exitJob(job.ID, 0, "") }).State)
	job = l.submitJob(request)
	cancel := func() {
		_, err := l.Jobs.Cancel(t.Context(), admin, job.ID)
		require.NoError(t, err)
	}
	assert.Equal(t, wire.JobCancelled, l.runJob(job, cancel).State)
	job = l.submitJob(request)
	cancel()
	assert.Equal(t, wire.JobCancelled, l.runJob(job, nil).State)
	job = l.submitJob(request)
	l.World.FailAcquires()
	assert.Equal(t, wire.JobError, l.runJob(job, nil).State)

	assert.Empty(t, l.names())
	assert.Empty(t, l.World.Nodes())
}

func TestOldJobsExpireWithTheirUploads(t *testing.T) {
	l := newLinked(t, plainFile("c"))
	upload, err := l.JobLibrary.Upload(t.Context(), admin, "a.sh", true, strings.NewReader("true"))
	require.NoError(t, err)
	job := l.submitJob(wire.JobRequest{Cluster: "c", Files: []wire.JobFile{{Upload: upload.ID}}})
	require.NoError(t, l.Engine.JobLibrary.Expire(t.Context(), time.Now().Add(48*time.Hour)))
	require.NoError(t, l.Engine.Images.CollectFiles(t.Context()))
	require.NoError(t, l.Files.Verify(t.Context(), upload.SHA256), "the job still needs it")

	l.runJob(job, func() { l.exitJob(job.ID, 0, "said\n") })
	require.NoError(t, l.Engine.Images.CollectFiles(t.Context()))
	require.NoError(t, l.Engine.Jobs.Expire(t.Context(), time.Now().Add(time.Second)))

	assert.Error(t, l.Files.Verify(t.Context(), upload.SHA256))
	_, err = l.Jobs.Show(t.Context(), admin, job.ID)
	assert.ErrorIs(t, err, store.ErrNotFound)
}
