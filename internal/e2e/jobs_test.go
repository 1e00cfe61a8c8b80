package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/engine/jobs"
	"caravan/internal/testkit"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// gatedJob counts its runs in a directory, and goes on when that has a file named go.
const gatedJob = `echo ran >>"$1/runs"; echo begun; until [ -e "$1/go" ]; do sleep 0.05; done; echo done; echo oops >&2; exit 7`

// submitGated returns the job's directory too.
func (p *plane) submitGated(flags ...string) (wire.Job, string) {
	dir := openDir(p.t)
	args := slices.Concat([]string{"-o", "json", "job", "submit", "--detach"}, flags, []string{p.file("gated.sh", gatedJob), "--", dir})
	var job wire.Job
	require.NoError(p.t, json.Unmarshal([]byte(p.ok(args...).stdout), &job))
	return job, dir
}

func (p *plane) awaitJobOutput(id, text string) {
	p.t.Helper()
	testkit.Await(p.t, id+" says "+text, func() bool { return strings.Contains(p.ok("job", "logs", id).stdout, text) })
}

func TestAJobGetsItsDataAsDataAndExitsAsItDid(t *testing.T) {
	bucket := testkit.S3(t)
	keys := []string{"AWS_ENDPOINT_URL=" + bucket.Endpoint, "AWS_ACCESS_KEY_ID=" + bucket.AccessKey, "AWS_SECRET_ACCESS_KEY=" + bucket.SecretKey}
	p := startPlane(t, keys...)
	s3, err := minio.New(strings.TrimPrefix(bucket.Endpoint, "http://"), &minio.Options{Creds: credentials.NewStaticV4(bucket.AccessKey, bucket.SecretKey, "")})
	require.NoError(t, err)
	_, err = s3.PutObject(t.Context(), bucket.Bucket, "in/far.txt", strings.NewReader("far\n"), 4, minio.PutObjectOptions{})
	require.NoError(t, err)
	p.apply(0, bareFile("b", 2, ""))
	const hostile = `$(touch pwned); 'x' "y" *`
	script := p.file("my job.sh", "#!/bin/bash\ncat near.txt far.txt; printf '%s|' \"$@\" \"$V\"; echo oops >&2; exit 7")

	ran := p.exits(7, "job", "submit", "b", script, "--file", p.file("near.txt", "near\n"), "--file", "s3://caravan/in/far.txt",
		"--env", "V="+hostile, "--", hostile, "--flag", "")

	assert.Equal(t, "near\nfar\n"+hostile+"|--flag||"+hostile+"|", ran.stdout)
	assert.Contains(t, ran.text, "oops")
	job := decode[[]wire.Job](p, "job", "list")[0]
	p.replay("job", job.Order().WorkflowID(), "")
	assert.NoDirExists(t, filepath.Join(p.nodeRoot(job.ClusterUID, job.Node), "var/jobs", job.ID))
	assert.Contains(t, p.exits(2, "job", "submit", "b", script, "--file", "s3://caravan/nosuch").text, "s3://caravan/nosuch cannot be read")
	assert.Contains(t, p.exits(126, "job", "submit", "b", p.file("dos.sh", "true\r\n")).text, "Windows line ends")
	assert.Contains(t, p.exits(124, "job", "submit", "b", p.file("slow.sh", "sleep 600"), "--timeout", "1s").text, "time-out of 1s")

	waiting, _ := p.submitGated("b")
	p.awaitJobOutput(waiting.ID, "begun")
	p.ok("cluster", "scale", "b", "n=3")
	assert.Contains(t, p.exits(2, "cluster", "delete", "b").text, "end 1 unfinished job ("+waiting.ID+")")
	p.ok("cluster", "delete", "b", "--yes")
	assert.Contains(t, p.exits(1, "job", "logs", "-f", waiting.ID).text, "its cluster was deleted")
	assert.Equal(t, ran.stdout, p.ok("job", "logs", job.ID).stdout, "it outlives the cluster")
}

func TestAJobOutlivesItsAgentAndItsWorkflowAndTheReactorSubmitsOne(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, ""))
	p.load(onTag(map[string]string{
		"caravan/cluster/b/job/failed": `runner.cmd func: job.submit, kwarg: {name: b, script: 'echo "after $1"', args: [{$event: data.job}]}`,
	}))
	job, dir := p.submitGated("b")
	p.awaitJobOutput(job.ID, "begun")

	p.recorded(job.ClusterUID, "b-n-001", protocol.AgentRecord).Signal(syscall.SIGKILL)
	require.NoError(t, p.temporal().TerminateWorkflow(t.Context(), job.Order().WorkflowID(), "", "by an operator"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o644))

	assert.Equal(t, "begun\ndone\n", p.exits(7, "job", "logs", "-f", job.ID).stdout)
	assert.Equal(t, "ran\n", readFile(t, filepath.Join(dir, "runs")))
	var all []wire.Job
	testkit.Await(t, "the reactor has submitted a job", func() bool {
		all = decode[[]wire.Job](p, "job", "list")
		return len(all) == 2
	})
	assert.Equal(t, "after "+job.ID+"\n", p.ok("job", "logs", "-f", all[0].ID).stdout)
}

func TestATransientJobSurvivesACrashInEachPart(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("t", 2, "kind: ClusterTemplate"))
	dir := openDir(t)
	// The key fixes the name of the job's cluster, so that it can be made to hang.
	name := jobs.IDFor(wire.DefaultProject, "key")
	liftSpawn := p.inject(name, wire.PhaseSpawn, "hang")
	liftSweep := p.inject(name, wire.PhaseSweep, "hang")
	request := wire.JobRequest{Key: "key", Template: "t", Files: []wire.JobFile{{Name: "gated.sh", Text: gatedJob}}, Args: []string{dir}}
	_, err := client.Call[wire.JobReply](t.Context(), p.api(), http.MethodPost, "/jobs", request)
	require.NoError(t, err)

	p.awaitHang(name, wire.PhaseSpawn)
	p.killWorker()
	liftSpawn()
	p.up()
	p.awaitJobOutput(name, "begun")
	p.killWorker()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o644))
	p.up()
	p.awaitHang(name, wire.PhaseSweep)
	p.killWorker()
	liftSweep()
	p.up()

	followed := p.exits(7, "job", "logs", "-f", name)
	assert.Equal(t, "begun\ndone\n", followed.stdout)
	assert.Contains(t, followed.text, "oops")
	assert.Equal(t, "ran\n", readFile(t, filepath.Join(dir, "runs")))
	job := decode[wire.Job](p, "job", "show", name)
	p.requireNodes(job.ClusterUID)
	assert.Empty(t, decode[[]wire.ClusterSummary](p, "cluster", "list"))
	p.replay("job-transient", job.Order().WorkflowID(), "")
}

func TestATransientClusterGoesWhenItsJobIsCancelledInAnyWay(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("t", 1, "kind: ClusterTemplate"))
	byCommand, _ := p.submitGated("--template", "t")
	inTemporal, _ := p.submitGated("--template", "t", "--count", "n=2")
	p.awaitJobOutput(byCommand.ID, "begun")
	p.awaitJobOutput(inTemporal.ID, "begun")
	p.requireHealthy(inTemporal.Cluster, 2)
	p.apply(0, scriptMap("post", "slow", "sleep 600")+configMap("post", `{"scriptName": "slow"}`))
	early, dir := p.submitGated("--template", "t")
	testkit.Await(t, "its cluster is being made", func() bool { return p.run("cluster", "show", early.Cluster).code == 0 })

	p.ok("job", "cancel", byCommand.ID)
	p.ok("job", "cancel", early.ID)
	require.NoError(t, p.temporal().CancelWorkflow(t.Context(), inTemporal.Order().WorkflowID(), ""))

	for _, job := range []wire.Job{byCommand, inTemporal, early} {
		assert.Contains(t, p.exits(1, "job", "logs", "-f", job.ID).text, "cancelled")
		p.requireNodes(decode[wire.Job](p, "job", "show", job.ID).ClusterUID)
	}
	assert.NoFileExists(t, filepath.Join(dir, "runs"))
	assert.Empty(t, decode[[]wire.ClusterSummary](p, "cluster", "list"))
	p.replay("job-cancelled", inTemporal.Order().WorkflowID(), "")
}

func TestARestoreNamesTheClusterOfAJobThatItLoses(t *testing.T) {
	p := startPlane(t)
	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	p.ok("backup", backup)
	job, _ := p.submitGated("--template", "bare-default")
	p.awaitJobOutput(job.ID, "begun")
	p.ok("down")

	assert.Contains(t, p.run("restore", backup, "--yes").text, "run `caravan cluster delete "+job.ID+"`")
}
