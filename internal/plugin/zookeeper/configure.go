package zookeeper

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/properties"
	"caravan/internal/secret"
)

//go:embed zk.sh
var script string

const (
	dataDisk    = "data/zookeeper"
	whitelist   = "4lw.commands.whitelist"
	superDigest = "DigestAuthenticationProvider.superDigest"
	superUser   = "super"
	serverProbe = "srvr"
	configProbe = "conf"

	// Without a config file, the logger in ZooKeeper's release tarball logs at DEBUG.
	logback = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%d %p %c{0} %m%n</pattern></encoder></appender>
  <root level="${org.slf4j.simpleLogger.defaultLogLevel}"><appender-ref ref="out"/></root>
</configuration>
`
)

func superLogin() string { return superUser + ":" + secret.Password(superUser) }

func clientAddress(call *plugin.Call, node cluster.Node) string {
	return net.JoinHostPort(node.IP, call.ClusterSettings(name).Text("clientPort"))
}

// serverLine is a node's entry in the ensemble's configuration.
func serverLine(call *plugin.Call, node cluster.Node) string {
	settings := call.SettingsOf(node.Group, name)
	return fmt.Sprintf("server.%d=%s:%s:%s;%s", node.Number, net.JoinHostPort(node.IP, settings.Text("quorumPort")),
		settings.Text("electionPort"), settings.Text("peerType"), clientAddress(call, node))
}

// ConfigureCluster implements plugin.Plugin.
func (Plugin) ConfigureCluster(_ context.Context, call *plugin.Call) (plugin.Layout, error) {
	servers := call.Cluster.Running(name)
	var clients, lines []string
	for _, old := range call.Origin.Old() {
		lines = append(lines, old.Peer+"\n")
	}
	for _, server := range servers {
		clients = append(clients, clientAddress(call, server))
		lines = append(lines, serverLine(call, server)+"\n")
	}
	layout := plugin.Layout{
		Nodes:       map[string]plugin.NodeState{},
		Endpoints:   map[string]string{"client": strings.Join(clients, ",")},
		Try:         []string{"zk", "ls", "/"},
		Credentials: map[string]string{"super-login": superLogin() + "\n"},
	}
	hasTLS := call.ClusterSettings(name).Bool(tlsSetting)
	if hasTLS {
		layout.Credentials["ca.pem"] = secret.CA
		layout.Credentials["client.pem"] = secret.ClientKey + secret.ClientCert
	}
	for _, server := range servers {
		state := serverState(call, server, strings.Join(lines, ""))
		if hasTLS {
			state.Files = withTLS(state.Files)
		}
		for _, old := range call.Origin.Old() {
			state.Probes[old.Name] = protocol.Probe{TCP: old.Client, Send: serverProbe, Expect: servingLine.String(), Keep: `^Mode: `}
		}
		layout.Nodes[server.Name] = state
	}
	return layout, nil
}

func serverState(call *plugin.Call, server cluster.Node, members string) plugin.NodeState {
	// Mode is missing from the answer until the server is part of a quorum; ruok would say yes without one.
	ready := protocol.Probe{
		TCP:    clientAddress(call, server),
		Send:   serverProbe,
		Expect: `Mode: (leader|follower|observer)`,
	}
	mode := ready
	mode.Keep = `^Mode: `
	heapMiB := call.Flavors[server.Group.Flavor].RAMMiB / 2
	return plugin.NodeState{
		Voter: votes(call, server.Group),
		Disks: []string{dataDisk},
		Env: protocol.Environment{
			Vars: map[string]string{"ZK_SERVERS": clientAddress(call, server)},
			Path: append(searchPath(), plugin.Java().Path...),
		},
		Files: []plugin.File{
			// A newer Caravan's script waits for the server's next start.
			plugin.NewFile("bin/zk", script).Executable().With(plugin.Nothing),
			plugin.NewFile("etc/zookeeper/settings.cfg", properties.Format(serverSettings(call, server))).Private(),
			plugin.NewFile("etc/zookeeper/logback.xml", logback),
			plugin.NewFile("etc/zookeeper/super-login", superLogin()).Private().With(plugin.Nothing),
			plugin.NewFile("etc/zookeeper/first-members.cfg", members).With(plugin.Once),
			plugin.NewFile(dataDisk+"/myid", fmt.Sprintln(server.Number)).With(plugin.Once),
		},
		Services: []protocol.Service{{
			Name:  name,
			Args:  []string{"zk", "serve", fmt.Sprintf("-Xmx%dm", heapMiB)},
			Ready: &ready,
		}},
		Position: position(),
		Probes: map[string]protocol.Probe{
			serverProbe: mode,
			configProbe: {TCP: ready.TCP, Send: configProbe, Expect: `\nversion=`},
		},
		Metrics: metricsPages(call.SettingsOf(server.Group, name)),
	}
}

func serverSettings(call *plugin.Call, server cluster.Node) plugin.Settings {
	settings := call.SettingsOf(server.Group, name).Without("clientPort", "quorumPort", "electionPort", tlsSetting, oldUser, oldPassword)
	if call.ClusterSettings(name).Bool(tlsSetting) {
		addTLS(settings)
	}
	settings.Set("dataDir", "./"+dataDisk)
	settings.Set("reconfigEnabled", true)
	settings.Set("standaloneEnabled", false)
	settings.Set("admin.serverAddress", server.IP)
	settings.Set(superDigest, superUser+":"+secret.Digest(superUser))
	if settings.Text("secureClientPort") != "" {
		settings.Set("secureClientPortAddress", server.IP)
	}
	if settings.Text("metricsProvider.className") != "" {
		settings.Set("metricsProvider.httpHost", server.IP)
	}
	if allowed := settings.Text(whitelist); allowed != "*" {
		settings.Set(whitelist, serverProbe+","+configProbe+","+allowed)
	}
	return settings
}
