package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/testkit/testbrowser"
	"caravan/internal/wire"
)

func TestAClusterLivesItsLifeInTheDashboard(t *testing.T) {
	p := startPlane(t)
	b := p.browse()
	b.Excuse("status of 422", "status of 409")
	assert.Contains(t, p.tour(b, "empty", "", projectPages()), "Choose New cluster")
	p.importEtcd()

	b.Open("./")
	b.Click("New cluster")
	b.Inspect("new")
	b.Click("etcd-default")
	b.Fill("name", "Not a name")
	b.Fill("description", markup)
	assert.Equal(t, http.StatusUnprocessableEntity, b.Click("Preview"))
	assert.Equal(t, "name", testbrowser.Evaluate[string](b, `document.querySelector("[aria-invalid]").name`))
	assert.Equal(t, markup, b.Value("description"))
	b.Inspect("form-refused")
	b.Fill("name", "db")
	b.Press("\r")
	b.Await("Run this plan")
	b.Inspect("preview-create")
	assert.Empty(t, decode[[]wire.ClusterSummary](p, "cluster", "list"))
	b.Click("Run this plan")
	awaitOutcome(b, "succeeded")
	b.Inspect("change-succeeded")
	b.Click("db")
	b.Await("green", "leader", markup, ":2379")
	p.etcdctl("db", "put", "kept", "1")

	b.Click("Backups")
	b.Click("Back up")
	b.Inspect("back-up")
	b.Click("Back up now")
	b.Await("succeeded")
	p.etcdctl("db", "put", "lost", "1")
	b.Click("Restore")
	b.Inspect("form-restore")
	b.Click("Preview")
	b.Fill("confirm", "another")
	assert.Equal(t, http.StatusConflict, b.Click("Run this plan"))
	b.Inspect("preview-unconfirmed")
	b.Fill("confirm", "db")
	b.Click("Run this plan")
	awaitOutcome(b, "succeeded")
	assert.Equal(t, []string{"kept"}, p.etcdKeys("db"))

	b.Open("clusters/db/edit")
	b.Fill("setting-etcd-snapshot-count", "12345")
	b.Inspect("form-edit")
	previewAndRun(b, "snapshot-count")
	awaitOutcome(b, "succeeded")
	lift := p.inject("db", wire.PhaseRollback, "hang")
	b.Open("clusters/db/yaml")
	b.Fill("text", strings.Replace(b.Value("text"), "cluster_configs:", "cluster_configs:\n  etcd.unlisted: {log-format: xml}", 1))
	previewAndRun(b)
	b.Await("rolling back", "Rollback running")
	b.Inspect("change-of-etcd-rolling-back")
	lift()
	awaitOutcome(b, "rolled back")
	b.Open("clusters/db/revisions")
	b.Await("snapshot-count: 12345")
	assert.NotContains(t, b.Text(), "image:")
	b.Open("clusters/db/operations")
	b.Click("defragment")
	previewAndRun(b, "defragment")
	awaitOutcome(b, "succeeded")
	assert.Contains(t, p.tour(b, "healthy", "clusters/db", clusterTabs()), "12345")

	b.Open("./")
	view := p.show("db")
	victim := view.NodeNames()[1]
	p.destroyNode(view, victim)
	b.Await("yellow")
	b.Inspect("failing-fleet")
	p.tour(b, "failing", "clusters/db", clusterTabs()[:4])
	b.Open("clusters/db/health")
	b.Await(victim, "Was not green")
	b.Open("clusters/db/nodes")
	b.Click("Replace")
	assert.Equal(t, victim, b.Value("node"), "the unhealthy node comes first")
	b.Click("Preview")
	b.Fill("confirm", "db")
	b.Click("Run this plan")
	awaitOutcome(b, "succeeded")
	b.Await("It goes on as")
	p.ok("cluster", "wait", "db")
	view = p.requireHealthy("db", 3)
	assert.NotContains(t, view.NodeNames(), victim)

	b.Open("clusters/db/delete")
	b.Click("Preview")
	b.Inspect("preview-delete")
	b.Fill("confirm", "db")
	b.Click("Run this plan")
	awaitOutcome(b, "succeeded")
	assert.Empty(t, decode[[]wire.ClusterSummary](p, "cluster", "list"))
}

func TestTheDashboardShowsARollbackAsItHappensAndTheWaysOut(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, "")+"---\n"+bareFile("a", 1, ""))
	b := p.browse()
	b.Excuse("status of 409")
	scale := func(count string) {
		b.Open("clusters/b/scale")
		b.Fill("count-n", count)
		b.Click("Preview")
	}

	scale("2")
	p.ok("cluster", "scale", "b", "n=3")
	assert.Equal(t, http.StatusConflict, b.Click("Run this plan"))
	b.Await("The plan has changed")
	assert.Equal(t, 3, p.show("b").NodeGroups[0].Count)

	lift := p.inject("b", wire.PhaseSpawn, "hang")
	scale("4")
	b.Click("Run this plan")
	p.awaitHang("b", wire.PhaseSpawn)
	b.Await("Spawn")
	b.Inspect("change-running")
	b.Click("Cancel and roll back")
	b.Await("cancelled", "the cluster is as it was")
	lift()

	p.apply(0, scriptMap("post", "broken", "echo '"+markup+"'; exit 9")+configMap("post", `{"scriptName": "broken"}`))
	lift = p.inject("b", wire.PhaseRollback, "hang")
	scale("4")
	b.Click("Run this plan")
	b.Await("rolling back", "Rollback")
	b.Inspect("change-rolling-back")
	lift()
	awaitOutcome(b, "rolled back")
	b.Await("has failed", markup)
	b.Inspect("change-rolled-back")
	assert.Equal(t, 3, p.show("b").NodeGroups[0].Count)
	b.Open("clusters/b/scripts")
	b.Await("broken", "failed", markup)
	b.Inspect("failing-scripts")

	for _, way := range []string{"Abandon", "Retry"} {
		lift = p.inject("b", wire.PhaseRollback, "fail")
		p.exits(3, "cluster", "scale", "b", "n=5")
		lift()
		b.Open("./")
		assert.Equal(t, "b", testbrowser.Evaluate[string](b, `document.querySelector("tbody a").innerText`), "the unhealthy come first")
		b.Inspect("stuck-fleet")
		stuck := p.lastChange("b")
		b.Open(changePage(stuck.Change))
		b.Await("Left over")
		b.Inspect("change-incomplete")
		b.Click(way)
		b.Click("Preview")
		if strings.Contains(b.Text(), "to go ahead") {
			b.Fill("confirm", "b")
		}
		b.Click("Run this plan")
		testkit.Await(t, way+" ends it", func() bool { return p.lastChange("b").Finished() })
		assert.Equal(t, stuck.Number+1, p.lastChange("b").Number)
		assert.NotContains(t, p.ok("cluster", "show", "b").stdout, "cluster abandon")
	}
}

func TestFilesAndTemplatesBecomeClustersInTheDashboard(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	b := p.browse()
	b.Excuse("status of 422")

	b.Open("new")
	b.Fill("plugin", "etcd")
	b.Fill("name", "old")
	b.Upload("file", p.file("etcd.yaml", "name: one\ndata-dir: /var/lib/etcd\nsnapshot-count: 4321\n"))
	b.Click("Convert")
	b.Await("data-dir")
	b.Fill("group-0-count", "3")
	b.Fill("group-0-flavor", "m1.medium")
	b.Inspect("form-converted")
	previewAndRun(b)
	awaitOutcome(b, "succeeded")
	made := p.requireHealthy("old", 3)
	assert.Equal(t, "m1.medium", made.NodeGroups[0].Flavor)
	assert.Equal(t, "4321", made.ClusterConfigs["etcd"]["snapshot-count"].Text())

	b.Click("Templates")
	b.Click("bare-default")
	assert.NotContains(t, b.Text(), "Edit\n")
	b.Inspect("template")
	b.Fill("name", "mine")
	b.Click("Copy and edit")
	b.Fill("text", strings.Replace(b.Value("text"), "count: 3", "count: 2", 1))
	b.Click("Preview")
	b.Inspect("preview-template")
	b.Click("Run this plan")
	b.Await("count: 2")

	b.Open("new/yaml")
	b.Fill("text", "name: plain\ntemplate: mine\ncolour: red\n")
	b.Click("Preview")
	b.Await("Line 3")
	b.Inspect("form-yaml-refused")
	b.Fill("text", "name: plain\ntemplate: mine\n---\n"+bareFile("second", 1, ""))
	previewAndRun(b, "plain", "second")
	b.Await("Applied")
	b.Inspect("applied")
	p.ok("cluster", "wait", "plain")
	assert.Equal(t, 2, p.show("plain").NodeGroups[0].Count)

	b.Open("clusters/old/restart")
	previewAndRun(b, made.NodeNames()[2])
	awaitOutcome(b, "succeeded")
}

func TestTheDashboardFollowsJobsLogsImagesAndTheReactor(t *testing.T) {
	p := startPlane(t)
	p.apply(0, scriptMap("post", "greet", "echo hello")+configMap("post", `{"scriptName": "greet"}`))
	p.apply(0, bareFile("b", 2, ""))
	p.ok("image", "import", filepath.Dir(p.file("tool", "")), "--name", "tool", "--properties", checkout("examples", "image-properties.yaml"))
	p.ok("image", "import", filepath.Dir(p.file("other", "")), "--name", "other")
	b := p.browse()

	b.Click("Jobs")
	job, _ := p.submitGated("b")
	b.Click(job.ID)
	b.Await("begun", "running")
	b.Inspect("job-running")
	b.Click("Cancel the job")
	b.Await("It was cancelled by")
	b.Inspect("job-cancelled")

	b.Open("clusters/b/logs")
	b.Await("Nothing has been logged")
	p.ok("cluster", "exec", "b", "--", "sh", "-c", `echo "$0" >>"$CARAVAN_NODE_ROOT/var/log/own.log"`, markup)
	b.Await(markup)

	b.Click("Images")
	b.Fill("where", "os.release>=12 and mappings[].device=sdc1")
	b.Press("\r")
	assert.NotContains(t, b.Text(), "other")
	b.Click("tool")
	b.Await("block_device_mapping", "ephemeral1")
	b.Inspect("image")
	b.Click("debian")
	assert.Equal(t, "os.family=debian", b.Value("where"))

	p.load(`load: {reg.list: [{add: busy}, {match: load}], check.len_gte: [{value: 3}]}
grow: {runner.cmd: [{func: cluster.scale}, {kwarg: {name: b, group: "n", by: 1, max: 3}}, {require: [{check: load}]}]}`)
	b.Click("Reactor")
	b.Click("Pause")
	b.Await("takes no action")
	assert.Equal(t, wire.ReactorPaused, p.reactorStatus().State)
	b.Click("Resume")
	b.Await("grow", "load")
	b.Inspect("reactor-idle")
	b.Click("Live events")
	for _, busy := range []string{"0.2", "0.9", "0.5"} {
		p.ok("event", "send", "load", `{"busy": `+busy+`}`)
		b.Await(`"busy":` + busy)
	}
	b.Click("Reactor")
	b.Await("between 0.2 and 0.9", "succeeded")
	assert.Equal(t, 1, testbrowser.Evaluate[int](b, `document.querySelectorAll("svg polyline").length`))
	require.Equal(t, 3, p.show("b").NodeGroups[0].Count)

	shown := p.tour(b, "busy", "", projectPages())
	for _, text := range []string{"greet", "cancel-job", "pause-reactor"} {
		assert.Contains(t, shown, text)
	}
}

func TestTheDashboardShowsHostsAndFailureDomains(t *testing.T) {
	s := startSite(t, 2)
	s.add(0, "h1", "--ssh-agent", "--label", "rack=east")
	s.add(0, "h2", "--ssh-agent", "--label", "rack=west")
	s.apply(0, onHosts(bareFile("b", 2, "failure_domain: rack"), "anti_affinity_group: apart,"))
	b := s.browse()

	b.Click("b")
	b.Await("east × 1", "west × 1")
	b.Inspect("hosts-cluster")
	b.Click("Hosts and clouds")
	b.Await("h1", "rack=west", "b-n-002")
	b.Inspect("hosts")
}
