package builtin_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/builtin"
	"caravan/internal/plugin/conformance"
	"caravan/internal/plugin/properties"
)

func TestBuiltInPluginsConform(t *testing.T) {
	for _, p := range builtin.All() {
		for _, check := range conformance.Run(t.Context(), plugin.Guard(p)) {
			assert.Equal(t, plugin.Green, check.Status, "%s: %s: %s", p.Describe().Name, check.Name, check.Detail)
		}
	}
}

func convert(t *testing.T, name, text string) (cluster.Cluster, []string) {
	hooks, err := plugin.NewRegistry(nil, builtin.All()...).Get(t.Context(), name)
	require.NoError(t, err)
	call := &plugin.Call{File: text, Cluster: cluster.Cluster{Name: "c", PluginName: name, PluginVersion: hooks.Versions[0]}}
	notes, err := hooks.Convert(t.Context(), call)
	require.NoError(t, err)
	require.Empty(t, hooks.Check(&call.Cluster))
	var replaced []string
	for _, note := range notes {
		replaced = append(replaced, note.Setting)
	}
	return call.Cluster, replaced
}

func TestConvertEtcd(t *testing.T) {
	text, err := os.ReadFile("testdata/etcd.conf.yml")
	require.NoError(t, err)
	c, replaced := convert(t, "etcd", string(text))
	assert.Equal(t, 3, c.NodeGroups[0].Count)
	assert.Equal(t, cluster.Configs{
		"etcd": {"tls": "true", "client-port": "12379", "peer-port": "12380", "max-request-bytes": "4096", "quota-backend-bytes": "0", "auto-compaction-retention": `"1"`},
		"etcd.unlisted": {
			"grpc-keepalive-min-time": `"7000000000ns"`,
			"cipher-suites":           `"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"`,
		},
	}, c.ClusterConfigs)
	assert.ElementsMatch(t, []string{
		"name", "data-dir", "wal-dir", "listen-client-urls", "listen-peer-urls", "advertise-client-urls", "initial-cluster", "initial-cluster-state",
		"log-outputs", "proxy", "client-transport-security", "peer-transport-security",
	}, replaced)
}

func TestConvertZooKeeper(t *testing.T) {
	c, replaced := convert(t, "zookeeper", "! note\nsyncLimit : 9\npeerType=observer\nforceSync=no\n"+
		"server.1=[::1]:2889:3889:participant;0.0.0.0:2182\nserver.2=b:2889:3889|c:1:2;2182\nserver.3=c:2889:3889:observer\n")
	assert.Equal(t, []int{2, 1}, []int{c.NodeGroups[0].Count, c.NodeGroups[1].Count})
	assert.Equal(t, cluster.Configs{
		"zookeeper":          {"syncLimit": "9", "clientPort": "2182", "quorumPort": "2889", "electionPort": "3889"},
		"zookeeper.unlisted": {"forceSync": `"no"`},
	}, c.ClusterConfigs)
	assert.ElementsMatch(t, []string{"peerType", "server.1", "server.2", "server.3"}, replaced)
}

func TestNoSettingOfAPropertiesFileIsLostSilently(t *testing.T) {
	names := []string{"spark.master", "spark.local.dir", "spark.authenticate.secret", "spark.driver.memory", "spark.x", "dataDir", "4lw.commands.whitelist"}
	rapid.Check(t, func(r *rapid.T) {
		value := rapid.Map(rapid.StringMatching(`[a-z][ -~é]{0,12}`), strings.TrimSpace)
		settings := plugin.Settings{}
		for name, text := range rapid.MapOf(rapid.SampledFrom(names), value).Draw(r, "settings") {
			settings.Set(name, text)
		}
		target := rapid.SampledFrom([]string{"spark", "zookeeper"}).Draw(r, "plugin")
		c, replaced := convert(t, target, properties.Format(settings))
		for name, want := range settings {
			carried := c.ClusterConfigs[target][name] == want || c.ClusterConfigs[target+".unlisted"][name] == want
			require.NotEqual(r, carried, slices.Contains(replaced, name), "%s=%s", name, want)
		}
	})
}

func TestSparkAddsAMasterOnlyWhenThereIsNone(t *testing.T) {
	hooks, err := plugin.NewRegistry(nil, builtin.All()...).Get(t.Context(), "spark")
	require.NoError(t, err)
	for process, want := range map[string][]string{"worker": {"spark-master", "master"}, "master": {"master"}} {
		call := &plugin.Call{TaggedImage: "system", Cluster: cluster.Cluster{
			Name: "c", PluginName: "spark", PluginVersion: "4.1", NodeGroups: []cluster.NodeGroup{{Name: "master", NodeProcesses: []string{process}, Count: 1}},
		}}
		require.NoError(t, hooks.UpdateInfra(t.Context(), call))
		assert.Equal(t, want, call.Cluster.GroupNames())
	}
}
