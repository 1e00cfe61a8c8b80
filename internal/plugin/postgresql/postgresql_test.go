package postgresql_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/postgresql"
)

func software() plugin.Guarded { return plugin.Guard(postgresql.Plugin{}) }

func callWith(configs cluster.Configs) *plugin.Call {
	group := cluster.NodeGroup{Name: "m", NodeProcesses: []string{"postgresql", "etcd"}, Count: 3, Instances: []cluster.Instance{
		{Name: "a", IP: "10.0.0.1"}, {Name: "b", IP: "10.0.0.2"}, {Name: "c", IP: "10.0.0.3"},
	}}
	return &plugin.Call{Cluster: cluster.Cluster{
		Name: "db", PluginName: "postgresql", PluginVersion: "15", ClusterConfigs: configs, NodeGroups: []cluster.NodeGroup{group},
	}}
}

func TestAllThatIsWrongWithAFileIsToldAtOnce(t *testing.T) {
	text := document.ValueOf
	problems, err := software().Validate(t.Context(), callWith(cluster.Configs{
		"users":               {"caravan": text("login"), "Ada": text("login"), "app": text("createdbs")},
		"passwords":           {"app": text("in the open"), "ap": text("{{caravan:secret:s}}")},
		"databases":           {"shop": text("nobody"), "template1": text("app")},
		"access":              {"a": text("local all all trust")},
		"patroni":             {"retry_timeout": text(20), "port": text(2379)},
		"postgresql":          {"wal_keep_size": text("1MB"), "max_wal_senders": text(3)},
		"postgresql.unlisted": {"Listen_Addresses": text("*")},
	}))
	require.NoError(t, err)
	var paths []string
	for _, found := range problems {
		paths = append(paths, strings.TrimPrefix(found.Path, "cluster_configs"))
	}
	assert.ElementsMatch(t, []string{
		".users.caravan", ".users.Ada", ".users.app", ".passwords.app", ".passwords.ap", ".databases.shop", ".databases.template1",
		".access.a", ".patroni.ttl", "", ".postgresql.wal_keep_size", ".postgresql.max_wal_senders", ".postgresql.unlisted.Listen_Addresses",
	}, paths)
}

func TestHealthFollowsWhatTheServersSay(t *testing.T) {
	const primary = "role primary\nuser postgres\nstandby b streaming sync 0\nstandby c streaming async 0\n"
	const replica = "role replica\nfollows 10.0.0.1\n"
	for _, c := range []struct{ a, b, mode, check, want string }{
		{primary, replica, "on", "primary", "green: a is the primary"},
		{primary, "role primary", "on", "primary", "red: a and b are each a primary"},
		{"", replica, "on", "primary", "red: a is the primary, and lets no client in"},
		{"silent", replica, "on", "primary", "yellow: a replica follows a"},
		{"role replica", "role replica", "on", "primary", "red: no node is the primary"},
		{strings.Replace(primary, "async 0", "async 128", 1), replica, "on", "replication", "yellow: c lags by more than 128 MiB"},
		{"role primary", replica, "on", "synchronous", "yellow: no replica confirms"},
		{"role primary", replica, "strict", "synchronous", "red: no replica confirms"},
		{primary + "setting synchronous_commit local", replica, "strict", "synchronous", "yellow: commits do not wait for b"},
		{primary + "setting default_transaction_read_only on", replica, "on", "primary", "yellow: a is the primary, and takes no writes"},
		{primary, replica, "on", "failover", "yellow: Patroni cannot reach etcd from a, b"},
		{"role primary", replica, "off", "synchronous", "green"},
		{primary + "slot old false reserved 3", replica, "on", "slots", "yellow: slot old is idle"},
		{primary + "archiver failing", replica, "on", "archiver", "yellow"},
		{primary, replica + "setting max_connections 200", "on", "settings", "yellow: b needs a restart for max_connections"},
		{primary, replica + "setting max_connections 100", "on", "settings", "green"},
	} {
		call := callWith(cluster.Configs{"patroni": {"synchronous": document.ValueOf(c.mode)}})
		call.Observations = map[string]plugin.Observation{}
		for node, answer := range map[string]string{"a": c.a, "b": c.b} {
			if answer != "silent" {
				call.Observations[node] = plugin.Observation{Ready: true, Probes: map[string]string{"status": answer}}
			}
		}
		facts, err := software().Observe(t.Context(), call)
		require.NoError(t, err)
		verdicts := map[string]string{}
		for _, check := range facts.Checks {
			verdicts[check.Name] = check.Status + ": " + check.Detail
		}
		assert.Contains(t, verdicts[c.check], c.want)
	}
}

func TestAValueThatIsWrittenToTheConfigFileIsReadBackTheSame(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		value := rapid.StringMatching(`[a-z0-9 '"#=\\é]{0,12}`).Draw(r, "value")
		configs := cluster.Configs{"postgresql.unlisted": {"log_line_prefix": document.ValueOf(value)}}
		layout, err := software().Configure(t.Context(), callWith(configs))
		require.NoError(r, err)
		file, _ := layout.Nodes["a"].File("etc/postgresql/reload.conf")
		converted := &plugin.Call{File: file.Content}
		_, err = software().Convert(t.Context(), converted)
		require.NoError(r, err)
		require.Equal(r, value, converted.Cluster.ClusterConfigs["postgresql.unlisted"]["log_line_prefix"].Text())
	})
}

func TestConvertWarnsOfWhatEndangersTheData(t *testing.T) {
	call := &plugin.Call{File: `data_directory = '/var/lib/postgresql/15/main'
synchronous_commit = local
fsync = off
full_page_writes = on
default_transaction_read_only = on
`}
	call.Cluster.PluginVersion = "18"
	notes, err := software().Convert(t.Context(), call)
	require.NoError(t, err)
	var warned []string
	for _, note := range notes {
		if note.Kind == plugin.NoteWarning {
			warned = append(warned, note.Setting)
		}
	}
	assert.ElementsMatch(t, []string{"data_directory", "synchronous_commit", "fsync", "default_transaction_read_only"}, warned)
}
