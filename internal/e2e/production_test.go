package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/bucket"
	"caravan/internal/control/home"
	"caravan/internal/image"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestTwoWorkersOutlastEachOtherAndTheirServers(t *testing.T) {
	r := startReplicas(t)
	r.importEtcd()
	r.load(sumFormula)
	var sent tally
	r.count(&sent)

	r.during(wire.PhaseWait, []string{"apply", "-f", r.file("db.yaml", etcdFile("db", 3, ""))}, func(busy *replica, lift func()) {
		busy.Stop()
		lift()
		r.ok("cluster", "wait", "db")
		r.count(&sent)
		busy.Start()
	})
	r.awaitReadiness(http.StatusOK)
	r.requireHealthy("db", 3)
	r.etcdctl("db", "put", "kept", "through it all")

	r.rotateKeyAndCA()

	r.during(wire.PhaseSpawn, []string{"cluster", "scale", "db", "m=4"}, func(_ *replica, lift func()) {
		r.postgres.Stop()
		lift()
		r.awaitReadiness(http.StatusServiceUnavailable)
		assert.Contains(t, r.exits(1, "cluster", "list").text, "the database does not answer")
		r.postgres.Start()
	})
	r.during(wire.PhaseJoin, []string{"cluster", "scale", "db", "m=5"}, func(_ *replica, lift func()) {
		r.temporalServer.Stop()
		r.awaitReadiness(http.StatusServiceUnavailable)
		lift()
		r.temporalServer.Start()
	})
	r.requireHealthy("db", 5)
	assert.Contains(t, r.etcdctl("db", "get", "kept"), "through it all")
	r.count(&sent)
	assert.Contains(t, r.reactorStatus().UIURL, "http://localhost:8233/namespaces/production-reactor/")
	r.requireWatchable()

	uid := r.show("db").UID
	r.during(wire.PhaseValidate, []string{"cluster", "delete", "db", "--yes"}, func(busy *replica, lift func()) {
		assert.Zero(t, busy.Signal(syscall.SIGTERM))
		lift()
	})
	r.requireNodes(uid)
	r.count(&sent)

	r.s3.Prefix = "images"
	objects, err := bucket.Open(t.Context(), r.s3)
	require.NoError(t, err)
	before, _ := objects.List(t.Context())
	r.ok("image", "delete", "etcd", "--yes")
	after, _ := objects.List(t.Context())
	assert.Len(t, before, 2)
	assert.Equal(t, []string{image.OwnerFile}, after)
}

// requireWatchable checks what an operator sees of workers with one cluster of five nodes.
func (r *replicas) requireWatchable() {
	t := r.t
	stranger := &plane{t: t, env: append(r.env[:len(r.env):len(r.env)], "CARAVAN_CA_FILE=")}
	assert.Contains(t, stranger.exits(1, "status").text, "set CARAVAN_CA_FILE")
	r.awaitReadiness(http.StatusOK)
	reader, all := decode[wire.NewToken](r.plane, "token", "create", "prometheus", "--role", "reader").Secret, ""
	for _, w := range r.workers {
		status, _ := r.fetch(w, "/metrics", "")
		assert.Equal(t, http.StatusUnauthorized, status)
		_, metrics := r.fetch(w, "/metrics", reader)
		for _, line := range []string{`caravan_clusters{status="Active"} 1`, "caravan_nodes 5", "caravan_open_changes 0", `caravan_dependency_up{dependency="temporal"} 1`} {
			assert.Contains(t, metrics, "\n"+line+"\n")
		}
		testkit.Await(t, "each worker confirms that db is green", func() bool {
			_, scraped := r.fetch(w, "/metrics", reader)
			return strings.Contains(scraped, `caravan_cluster_health{cluster="db",project="default",status="green"} 1`)
		})
		log := readFile(t, w.log)
		for line := range strings.Lines(log[:strings.LastIndex(log, "\n")]) {
			assert.True(t, json.Valid([]byte(line)), line)
		}
		all += metrics + log
	}
	assert.Contains(t, all, `caravan_activity_duration_seconds_count{activity="RunSteps",outcome="succeeded"}`)
	assert.Contains(t, all, `"token":"admin","project":"default","method":"POST","path":"/api/v1/tokens","status":200`)
	assert.NotContains(t, all, r.s3.SecretKey)
}

func TestAnEmbeddedControlPlaneMovesToPostgreSQL(t *testing.T) {
	t.Parallel()
	database, temporal, images := testkit.Postgres(t), testkit.Temporal(t), t.TempDir()
	p := newPlane(t)
	p.importEtcd()
	p.feed(0, "a-password", "secret", "set", "root")
	withSecret := etcdFile("db", 1, `cluster_configs: {etcd: {root-password: "{{caravan:secret:root}}"}}`)
	p.apply(0, ownTemplates+"---\n"+withSecret)
	p.etcdctl("db", "put", "kept", "after the move")
	p.ok("rotate", "key")
	p.ok("template", "sync", "-d", filepath.Dir(p.file("t.yaml", "{kind: NodeGroupTemplate, name: synced, plugin_name: bare, plugin_version: 1, flavor: m1.tiny}")), "--every", "1h")
	testkit.Await(t, "the schedule is listed", func() bool { return len(decode[[]wire.Schedule](p, "template", "schedule", "list")) == 1 })
	pids := servicePIDs(p.requireHealthy("db", 1))
	p.load(sumFormula)
	var sent tally
	p.count(&sent)
	p.load(sumFormula, "--project", "other")
	p.ok("reactor", "pause", "--project", "other")

	settings := fmt.Sprintf("database: {url: %q}\ntemporal: {address: %q}\nimages: {directory: %q}\n", database, temporal.Address, images)
	configure := func(text string) { require.NoError(t, os.WriteFile(p.home.Path(home.ConfigFile), []byte(text), 0o600)) }
	configure(settings)
	assert.Contains(t, p.exits(1, "migrate").text, "stop it with `caravan down`")
	p.ok("down")
	assert.Contains(t, p.exits(1, "up", "--detach").text, "move it there with `caravan migrate`")
	assert.Contains(t, p.exits(2, "migrate").text, "set local_nodes: true")
	configure(settings + "local_nodes: true")
	moved := decode[wire.Migrated](p, "migrate")
	p.database = database
	assert.Equal(t, []int{1, 1, 2}, []int{moved.ImageFiles, moved.Schedules, moved.Reactors})

	configure("")
	assert.Contains(t, p.exits(1, "up", "--detach").text, "has moved to PostgreSQL")
	configure(strings.Replace(settings, images, t.TempDir(), 1) + "local_nodes: true")
	assert.Contains(t, p.exits(1, "up", "--detach").text, "not the place that the other workers use")
	configure(settings + "local_nodes: true")
	require.NoError(t, os.RemoveAll(p.home.Path(home.ImagesDir)))
	p.up()
	assert.Equal(t, temporal.Address, p.status().TemporalAddress)
	assert.Equal(t, pids, servicePIDs(p.requireHealthy("db", 1)))
	p.ok("template", "show", "pair")
	assert.Contains(t, p.feed(0, "a-password", "secret", "set", "root"), "already has this value")
	testkit.Await(t, "the schedule has moved", func() bool { return len(decode[[]wire.Schedule](p, "template", "schedule", "list")) == 1 })
	p.requireImageData("etcd")
	p.count(&sent)
	assert.Equal(t, wire.ReactorRunning, p.reactorStatus().State)
	assert.Equal(t, wire.ReactorPaused, decode[wire.ReactorStatus](p, "reactor", "status", "--project", "other").State)
	p.ok("cluster", "scale", "db", "m=2")
	assert.Contains(t, p.etcdctl("db", "get", "kept"), "after the move")
	p.ok("cluster", "delete", "db", "--yes")
}

func TestAReactorCanBePausedWhileTemporalDoesNotAnswer(t *testing.T) {
	r := startReplicas(t)
	r.load(sumFormula)
	temporal := r.temporalServer.PID()
	require.NoError(t, syscall.Kill(temporal, syscall.SIGSTOP))
	paused := r.run("reactor", "pause")
	require.NoError(t, syscall.Kill(temporal, syscall.SIGCONT))

	assert.Zero(t, paused.code, paused.text)
	assert.Contains(t, paused.text, "the reactor's workflow does not answer")
	assert.Equal(t, wire.ReactorPaused, r.reactorStatus().State)
}
