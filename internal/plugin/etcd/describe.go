// Package etcd runs etcd.
package etcd

import (
	"context"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// name is the plugin, its process, its service and its config target.
const name = "etcd"

const maxMembers = 9

// Plugin is the etcd plugin.
type Plugin struct{}

// Describe implements plugin.Plugin.
func (Plugin) Describe() plugin.Description {
	const fix = "import etcd's release tarball with `caravan image import FILE --name N --tag etcd --tag VERSION`"
	return plugin.Description{
		Name: name, Title: "etcd, a consistent key-value store",
		Versions: []string{"3.5", "3.6"}, Processes: []string{name},
		Needs: []plugin.Need{{Program: "etcd", Fix: fix}, {Program: "etcdctl", Fix: fix}},
		// etcd raises its cluster version, for good, once every member runs the new one.
		Upgrades: []plugin.Upgrade{{From: "3.5", To: "3.6", NoReturn: plugin.LastNode}},
		Targets: []plugin.Target{{Name: name, Reserved: []string{
			"name", "data-dir", "wal-dir", "config-file", "force-new-cluster", "discovery*",
			"listen-client-urls", "listen-client-http-urls", "listen-peer-urls", "listen-metrics-urls",
			"advertise-client-urls", "initial-advertise-peer-urls", "initial-cluster*",
			"*cert-file", "*key-file", "*trusted-ca-file", "*client-cert-auth", "*auto-tls",
		}}},
		Configs: []plugin.ConfigKey{
			{Target: name, Name: "tls", Type: plugin.Bool, Scope: plugin.ClusterScope, Default: "false", Fixed: true,
				Description: "Mutual TLS for peers and clients, with certificates that Caravan issues"},
			plugin.Port(name, "client-port", 2379, "Port for clients"),
			plugin.Port(name, "peer-port", 2380, "Port for the other members"),
			number("heartbeat-interval", plugin.ClusterScope, 100, 1, "Milliseconds between a leader's heartbeats"),
			number("election-timeout", plugin.ClusterScope, 1000, 1, "Milliseconds of silence before an election"),
			number("snapshot-count", plugin.NodeScope, 10000, 1, "Transactions between snapshots"),
			number("quota-backend-bytes", plugin.NodeScope, 2<<30, 0, "Largest size of the database"),
			number("max-request-bytes", plugin.NodeScope, 1536<<10, 1, "Largest client request"),
			number("max-txn-ops", plugin.NodeScope, 128, 1, "Most operations in one transaction"),
			choice("auto-compaction-mode", "Whether the retention counts time or revisions", "periodic", "revision"),
			{Target: name, Name: "auto-compaction-retention", Type: plugin.String, Scope: plugin.NodeScope, Default: `"0"`,
				Description: "History to keep, such as 1h or 1000; 0 keeps all"},
			choice("log-level", "Least severe messages to log", "info", "debug", "warn", "error", "panic", "fatal"),
			choice("metrics", "Detail of the exported metrics", "basic", "extensive"),
		},
	}
}

func number(key, scope string, standard, least int64, description string) plugin.ConfigKey {
	return plugin.ConfigKey{Target: name, Name: key, Type: plugin.Int, Scope: scope, Default: document.ValueOf(standard), Min: &least, Description: description}
}

func choice(key, description string, choices ...string) plugin.ConfigKey {
	return plugin.ConfigKey{Target: name, Name: key, Type: plugin.String, Scope: plugin.NodeScope, Default: document.ValueOf(choices[0]), Choices: choices, Description: description}
}

// ValidateCluster implements plugin.Validator.
func (Plugin) ValidateCluster(_ context.Context, call *plugin.Call) (problems problem.List, _ error) {
	if members := call.Cluster.Count(name); members < 1 || members > maxMembers {
		problems.Add("node_groups", fmt.Sprintf("%d nodes run the process etcd", members), fmt.Sprintf("use 1 to %d; 3 and 5 are usual", maxMembers))
	}
	const maxElection, heartbeatsPerElection = 50_000, 5
	settings, at := call.ClusterSettings(name), "cluster_configs.etcd."
	heartbeat, election := settings.Int("heartbeat-interval"), settings.Int("election-timeout")
	if election/heartbeatsPerElection < heartbeat || election > maxElection {
		problems.Add(at+"election-timeout", fmt.Sprintf("%d ms does not fit a heartbeat-interval of %d ms", election, heartbeat),
			fmt.Sprintf("etcd needs at least %d heartbeats per election-timeout, and at most %d ms", heartbeatsPerElection, maxElection))
	}
	if settings.Int("client-port") == settings.Int("peer-port") {
		problems.Add(at+"peer-port", "it is the same as client-port", "choose another port")
	}
	return problems, nil
}

// StartCluster implements plugin.Plugin. The founders start together, because none is ready without a quorum.
func (Plugin) StartCluster(_ context.Context, call *plugin.Call) ([][]string, error) {
	return [][]string{cluster.Names(call.Cluster.Running(name))}, nil
}
