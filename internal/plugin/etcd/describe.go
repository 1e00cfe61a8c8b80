// Package etcd runs etcd.
package etcd

import (
	"context"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// name is the plugin, its process, its service and its config target.
const name = "etcd"

const (
	usualMembers = 3
	maxMembers   = 9
)

const firstWithReadyz = "3.5.11"

const quotaSetting = "quota-backend-bytes"

// Plugin is the etcd plugin.
type Plugin struct{}

// Describe implements plugin.Plugin.
func (Plugin) Describe() plugin.Description {
	const fix = "import etcd's release tarball with `caravan image import FILE --name N --tag etcd --tag VERSION`"
	return plugin.Description{
		Name: name, Title: "etcd, a consistent key-value store",
		Jobs:     []plugin.JobKind{plugin.ShellJob("")},
		Account:  name,
		Versions: []string{"3.5", "3.6"}, Processes: []string{name},
		Example: []cluster.NodeGroup{{Name: "member", NodeProcesses: []string{name}, Count: usualMembers}},
		Needs:   []plugin.Need{{Program: "etcd", Fix: fix}, {Program: "etcdctl", Fix: fix}},
		// etcd raises its cluster version, for good, once every member runs the new one.
		// Before 3.5.20 promoted members come back as learners in 3.6, and before 3.5.26 removed ones may come back.
		Upgrades: []plugin.Upgrade{{
			From:     "3.5",
			To:       "3.6",
			NoReturn: plugin.LastNode,
			Least:    "3.5.20",
			Advised:  "3.5.26",
		}},
		Releases: &plugin.Releases{
			// The first mark is in the list of modules that Go puts in a program,
			// and the second in what a wrapper prints.
			Program: "etcd", Marks: []string{"dep\tgo.etcd.io/etcd/api/v3\tv", "etcd Version: "},
			Oldest: map[string]string{"3.5": firstWithReadyz},
		},
		Data: []plugin.Data{{
			Process: name,
			Holds:   plugin.SharedData,
			Paths:   []string{dataDisk + "/member/wal", dataDisk + "/member/snap"},
		}},
		Operations: operations(),
		Targets: []plugin.Target{{Name: name, Reserved: []string{
			"name", "data-dir", "wal-dir", "config-file", "force-new-cluster", "discovery*", "log-outputs",
			"listen-client-urls", "listen-client-http-urls", "listen-peer-urls", "listen-metrics-urls",
			"advertise-client-urls", "initial-advertise-peer-urls", "initial-cluster*",
			"*cert-file", "*key-file", "*trusted-ca-file", "*client-cert-auth", "*auto-tls",
		}}},
		Configs: []plugin.ConfigKey{
			{Target: name, Name: "tls", Type: plugin.Bool, Scope: plugin.ClusterScope, Default: "false", Fixed: true,
				Description: "Mutual TLS for peers and clients, with certificates that Caravan issues"},
			plugin.Switch(name, authSetting, false,
				"Turn etcd's own authentication on, with a login for root").ClusterWide(),
			plugin.Text(name, passwordSetting, "",
				"Root's password, if you have chosen it; with auth alone, Caravan makes one").ClusterWide(),
			plugin.Port(name, "client-port", 2379, "Port for clients"),
			plugin.Port(name, "peer-port", 2380, "Port for the other members"),
			{Target: name, Name: "metrics-port", Type: plugin.Int, Scope: plugin.ClusterScope, Default: "0",
				Min: new(int64(0)), Max: new(int64(65535)),
				Description: "Port that serves /metrics and /health over plain HTTP; 0 leaves them on the client port alone"},
			plugin.Number(name, "heartbeat-interval", 100, 1,
				"Milliseconds between a leader's heartbeats").ClusterWide(),
			plugin.Number(name, "election-timeout", 1000, 1,
				"Milliseconds of silence before an election").ClusterWide(),
			plugin.Number(name, "snapshot-count", 10000, 1, "Transactions between snapshots"),
			plugin.Number(name, quotaSetting, 2<<30, 0, "Largest size of the database"),
			plugin.Number(name, "max-request-bytes", 1536<<10, 1, "Largest client request"),
			plugin.Number(name, "max-txn-ops", 128, 1, "Most operations in one transaction"),
			plugin.Choice(name, "auto-compaction-mode", "Whether the retention counts time or revisions",
				"periodic", "revision"),
			plugin.Text(name, "auto-compaction-retention", "0", "History to keep, such as 1h or 1000; 0 keeps all"),
			plugin.Choice(name, "log-level", "Least severe messages to log",
				"info", "debug", "warn", "error", "panic", "fatal"),
			plugin.Choice(name, "metrics", "Detail of the exported metrics", "basic", "extensive"),
		},
	}
}

// ValidateCluster implements plugin.Validator.
func (Plugin) ValidateCluster(_ context.Context, call *plugin.Call) (problems problem.List, _ error) {
	if members := call.Cluster.Count(name); members < 1 || members > maxMembers {
		problems.Add("node_groups", fmt.Sprintf("%d nodes run the process etcd", members),
			fmt.Sprintf("use 1 to %d; 3 and 5 are usual", maxMembers))
	}
	const maxElection, heartbeatsPerElection = 50_000, 5
	settings := call.ClusterSettings(name)
	heartbeat, election := settings.Int("heartbeat-interval"), settings.Int("election-timeout")
	if election/heartbeatsPerElection < heartbeat || election > maxElection {
		problems.Add("cluster_configs.etcd.election-timeout",
			fmt.Sprintf("%d ms does not fit a heartbeat-interval of %d ms", election, heartbeat),
			fmt.Sprintf("etcd needs at least %d heartbeats per election-timeout, and at most %d ms",
				heartbeatsPerElection, maxElection))
	}
	problems = append(problems, passwordProblems(settings)...)
	return append(problems, call.DistinctPorts(name, "client-port", "peer-port", "metrics-port")...), nil
}

// StartCluster implements plugin.Plugin. The founders start together, because none is ready without a quorum.
func (Plugin) StartCluster(_ context.Context, call *plugin.Call) ([][]string, error) {
	return [][]string{cluster.Names(call.Cluster.Running(name))}, nil
}
