package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plugin"
	"caravan/internal/sys/wait"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// prometheus is Debian's, with the files of deploy/prometheus.
type prometheus struct {
	t       testing.TB
	address string
}

// startPrometheus takes the example as it is, with its job for the TLS cluster db turned on.
func (p *plane) startPrometheus(program string) prometheus {
	dir := p.t.TempDir()
	require.NoError(p.t, os.CopyFS(dir, os.DirFS(checkout("deploy", "prometheus"))))
	p.ok("cluster", "credentials", "db", "--dir", filepath.Join(dir, "db-credentials"))
	token := p.ok("token", "create", "prometheus", "--role", "reader").stdout
	require.NoError(p.t, os.WriteFile(filepath.Join(dir, "caravan-token"), []byte(token), 0o600))
	config := strings.NewReplacer(
		"127.0.0.1:7170", strings.TrimPrefix(p.status().APIURL, "http://"),
		"  # - job_name: caravan-db", "  - job_name: caravan-db\n    scrape_interval: 2s", "  #   ", "    ",
		"scrape_interval: 15s", "scrape_interval: 2s",
	).Replace(readFile(p.t, dir, "prometheus.yml"))
	require.NoError(p.t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))

	server := prometheus{t: p.t, address: testkit.Ports(p.t).API()}
	testkit.Run(p.t, server.address, func() *exec.Cmd {
		return exec.Command(program, "--config.file", filepath.Join(dir, "prometheus.yml"),
			"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", server.address)
	}, func() bool { return len(server.labels("up", "job")) > 0 })
	return server
}

// labels lists the values of a label among the series that a query gives.
func (p prometheus) labels(query, label string) (values []string) {
	response, err := http.Get("http://" + p.address + "/api/v1/query?query=" + url.QueryEscape(query))
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var answer struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	_ = json.NewDecoder(response.Body).Decode(&answer)
	for _, series := range answer.Data.Result {
		values = append(values, series.Metric[label])
	}
	slices.Sort(values)
	return values
}

func (p prometheus) await(query, label string, want ...string) {
	p.t.Helper()
	if !wait.Until(p.t.Context(), time.Minute, func() bool { return slices.Equal(p.labels(query, label), want) }) {
		require.Equal(p.t, want, p.labels(query, label), "%s; the targets that are down: %v", query, p.labels("up == 0", "instance"))
	}
}

func TestALostQuorumTurnsTheListRedAndFiresTheShippedAlert(t *testing.T) {
	program := testkit.Program(t, "prometheus")
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 3, "cluster_configs: {etcd: {tls: true}}")+"---\n"+
		etcdFile("ported", 1, "cluster_configs: {etcd: {tls: true, metrics-port: 2381}}")+"---\n"+etcdFile("plain", 1, ""))
	require.Equal(t, map[string]string{"db": plugin.Green, "plain": plugin.Green, "ported": plugin.Green}, p.listedHealth())
	p.ok("cluster", "show", "db", "--check")
	view := p.show("db")
	lost := followers(view)
	p.writeToEtcd(view, p.clientTransport("db"))
	p.backUpCluster("db")
	receiver := testkit.NewReceiver(t)
	notification := p.file("ops.yaml", "{kind: Notification, name: ops, format: webhook, topics: [health], url: '"+receiver.URL+"'}")
	judge, err := standardwebhooks.NewWebhook(decode[[]wire.Applied](p, "apply", "-f", notification)[0].SigningSecret)
	require.NoError(t, err)

	server := p.startPrometheus(program)
	server.await("etcd_server_has_leader == 1", "node", "db-m-001", "db-m-002", "db-m-003", "plain-m-001", "ported-m-001")
	server.await(`caravan_node_disk_free_bytes{cluster="db", path="data/etcd"} > 0`, "node", "db-m-001", "db-m-002", "db-m-003")
	server.await(`caravan_certificate_expiry_timestamp_seconds{node="db-m-001"} > time()`, "holder", "agent", "node")
	server.await(`time() - caravan_cluster_last_backup_timestamp_seconds < 600`, "cluster", "db")
	const ofClusters = `ALERTS{alertname=~"CaravanCluster.*"}`
	require.Empty(t, server.labels(ofClusters, "alertname"))

	destroyed := time.Now()
	for _, node := range lost {
		p.destroyNode(view, node)
	}
	server.await(`ALERTS{alertname="CaravanClusterRed", alertstate="firing"}`, "cluster", "db")
	assert.Equal(t, map[string]string{"db": plugin.Red, "plain": plugin.Green, "ported": plugin.Green}, p.listedHealth())
	t.Logf("the alert fired after %s", time.Since(destroyed))

	server.await("caravan_node_up == 0", "node", lost...)
	assert.Equal(t, []string{plugin.Green, plugin.Red}, p.colours("db"))
	testkit.Await(t, "the receiver is told", func() bool { return len(receiver.Calls()) > 0 })
	assert.Contains(t, string(receiver.Calls()[0].Body), `"type":"health.red"`)
	assert.NoError(t, judge.Verify(receiver.Calls()[0].Body, receiver.Calls()[0].Header))
	assert.Len(t, decode[[]wire.NoticeDelivery](p, "notification", "deliveries", "ops"), 1)
	assert.Regexp(t, `green +red +.*quorum: `, p.ok("cluster", "health", "db").stdout)
	assert.Contains(t, p.exits(1, "cluster", "show", "db", "--check").stdout, "Health: red")
	assert.Contains(t, p.exits(1, "doctor").stdout, "it has been listed as red since")

	p.ok("cluster", "recover", "db", "--yes")
	p.requireHealthy("db", 3)
	testkit.Await(t, "the receiver hears of the recovery", func() bool { return len(receiver.Calls()) > 1 })
	assert.Equal(t, []string{plugin.Green, plugin.Red, plugin.Green}, p.colours("db"))
}

func TestTheShippedRulesPassTheirOwnTests(t *testing.T) {
	t.Parallel()
	promtool := testkit.Program(t, "promtool")
	for _, args := range [][]string{
		{"check", "config", "--syntax-only", checkout("deploy", "prometheus", "prometheus.yml")},
		{"check", "rules", "--lint-fatal", checkout("deploy", "prometheus", "alerts.yml")},
		{"test", "rules", filepath.Join("testdata", "alerts_test.yml")},
	} {
		output, err := exec.Command(promtool, args...).CombinedOutput()
		assert.NoError(t, err, "%s", output)
	}
}
