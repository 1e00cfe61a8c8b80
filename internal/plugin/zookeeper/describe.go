// Package zookeeper runs Apache ZooKeeper, and resizes it by dynamic reconfiguration.
package zookeeper

import (
	"context"
	"fmt"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// name is the plugin, its process, its service and its config target.
const name = "zookeeper"

const (
	participant = "participant"
	observer    = "observer"
	usualVoters = 3
	maxVoters   = 9
)

// Settings of the plugin's own, which do not go into ZooKeeper's.
const (
	tlsSetting  = "tls"
	oldUser     = "adopted-user"
	oldPassword = "adopted-password"
)

// Plugin is the ZooKeeper plugin.
type Plugin struct{}

func searchPath() []string { return []string{"$ZOOKEEPER_HOME/bin", "/usr/share/zookeeper/bin"} }

// Describe implements plugin.Plugin.
func (Plugin) Describe() plugin.Description {
	role := plugin.Choice(name, "peerType", "Whether the group's nodes vote", participant, observer)
	role.Fixed = true
	tls := plugin.Switch(name, tlsSetting, false, "Mutual TLS between the servers, and at any secureClientPort").ClusterWide()
	tls.Fixed = true
	return plugin.Description{
		Name: name, Title: "Apache ZooKeeper, a coordination service",
		Jobs:     []plugin.JobKind{plugin.ShellJob("")},
		Account:  name,
		Versions: []string{"3.8"}, Processes: []string{name},
		Example: []cluster.NodeGroup{{Name: "server", NodeProcesses: []string{name}, Count: usualVoters}},
		Needs: []plugin.Need{plugin.Java(), {
			Program: "zkServer.sh", Path: searchPath(),
			Fix: "install the zookeeper package, or import the release tarball with " +
				"`caravan image import FILE --name N --tag zookeeper --tag 3.8`",
		}},
		Operations: operations(),
		Data:       []plugin.Data{{Process: name, Holds: plugin.SharedData, Paths: []string{dataDisk + "/version-2"}}},
		Targets: []plugin.Target{{Name: name, Reserved: []string{
			"dataDir", "dataLogDir", "server.*", "group.*", "weight.*", "dynamicConfigFile",
			"clientPortAddress", "secureClientPortAddress", "quorumListenOnAllIPs", "reconfigEnabled",
			"standaloneEnabled", "admin.serverAddress", "metricsProvider.httpHost", superDigest,
		}}},
		Configs: []plugin.ConfigKey{
			role,
			tls,
			plugin.Text(name, oldUser, "super", "Who may reconfigure an ensemble that is adopted").ClusterWide(),
			plugin.Text(name, oldPassword, "", "That user's password").ClusterWide(),
			plugin.Port(name, "clientPort", 2181, "Port for clients"),
			plugin.Port(name, "quorumPort", 2888, "Port at which followers reach the leader"),
			plugin.Port(name, "electionPort", 3888, "Port for elections"),
			plugin.Number(name, "tickTime", 2000, 1, "Milliseconds in a tick, the unit of the time-outs").ClusterWide(),
			plugin.Number(name, "initLimit", 10, 1, "Ticks for a follower to connect and catch up").ClusterWide(),
			plugin.Number(name, "syncLimit", 5, 1, "Ticks for a follower to answer the leader").ClusterWide(),
			plugin.Number(name, "maxClientCnxns", 60, 0, "Most connections from one address; 0 means no limit"),
			plugin.Number(name, "snapCount", 100000, 2, "Transactions between snapshots"),
			plugin.Number(name, "autopurge.snapRetainCount", 3, 3, "Snapshots that a purge keeps"),
			plugin.Number(name, "autopurge.purgeInterval", 0, 0, "Hours between purges; 0 means never"),
			plugin.Switch(name, "admin.enableServer", false, "Serve the admin commands over HTTP, on port 8080"),
			plugin.Text(name, whitelist, "mntr,ruok", "Four-letter commands to allow, beside srvr and conf"),
		},
	}
}

func votes(call *plugin.Call, group *cluster.NodeGroup) bool {
	return group.Runs(name) && call.SettingsOf(group, name).Text("peerType") == participant
}

// ValidateCluster implements plugin.Validator.
func (Plugin) ValidateCluster(_ context.Context, call *plugin.Call) (problems problem.List, _ error) {
	voters := 0
	for _, group := range call.Cluster.NodeGroups {
		if votes(call, &group) {
			voters += group.Count
		}
	}
	if voters < 1 || voters > maxVoters {
		problems.Add("node_groups", fmt.Sprintf("%d nodes run the process zookeeper as participants", voters),
			fmt.Sprintf("use 1 to %d, and make any further ones observers", maxVoters))
	}
	if strings.ContainsAny(call.ClusterSettings(name).Text(oldPassword), ` "'`) {
		problems.Add("cluster_configs.zookeeper."+oldPassword, "ZooKeeper's client cannot give one with a space or a quote", "leave it out")
	}
	return append(problems, call.DistinctPorts(name, "clientPort", "quorumPort", "electionPort")...), nil
}

// StartCluster implements plugin.Plugin. The voters start together, and the observers once there is a leader.
func (Plugin) StartCluster(_ context.Context, call *plugin.Call) ([][]string, error) {
	var voters []string
	for node := range call.Cluster.Nodes() {
		if votes(call, node.Group) {
			voters = append(voters, node.Name)
		}
	}
	return [][]string{voters}, nil
}
