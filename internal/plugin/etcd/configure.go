package etcd

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"path"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/secret"
)

const (
	flagsFile = "etc/etcd/flags"
	dataDisk  = "data/etcd"
	caFile    = "etc/etcd/ca.pem"
	certFile  = "etc/etcd/node.pem"
	keyFile   = "etc/etcd/node-key.pem"

	versionCheck = `found=$(etcd --version 2>&1 | sed -n 's/^etcd Version: //p')
case $found in
3.5.[0-9] | 3.5.10) echo "the node has etcd $found, and the oldest release that works is ` + firstWithReadyz + `"; exit 1 ;;
"$1".* | "") ;;
*) echo "plugin_version is $1, but the node has etcd $found"; exit 1 ;;
esac`
)

//go:embed launch.sh
var launch string

// topology knows the addresses of a cluster's members.
type topology struct {
	settings plugin.Settings
	members  []cluster.Node
	// old has the members that an adopted cluster had before.
	old []plugin.OldMember
}

func topologyOf(call *plugin.Call) topology {
	return topology{settings: call.ClusterSettings(name), members: call.Cluster.Running(name), old: call.Origin.Old()}
}

func (t topology) scheme() string {
	if t.settings.Bool("tls") {
		return "https://"
	}
	return "http://"
}

func (t topology) url(node cluster.Node, port string) string {
	return t.scheme() + net.JoinHostPort(node.IP, t.settings.Text(port))
}

func (t topology) clientURL(node cluster.Node) string { return t.url(node, "client-port") }

func (t topology) peerURL(node cluster.Node) string { return t.url(node, "peer-port") }

func (t topology) probe(node cluster.Node, route string) *protocol.Probe {
	probe := &protocol.Probe{HTTP: t.clientURL(node) + route, TimeoutSeconds: 1}
	if t.settings.Bool("tls") {
		probe.TLS = &protocol.ProbeTLS{CA: caFile, Cert: certFile, Key: keyFile}
	}
	return probe
}

// ConfigureCluster implements plugin.Plugin.
func (Plugin) ConfigureCluster(_ context.Context, call *plugin.Call) (plugin.Layout, error) {
	t := topologyOf(call)
	var clients, peers []string
	for _, member := range t.members {
		clients = append(clients, t.clientURL(member))
		peers = append(peers, member.Name+"="+t.peerURL(member))
	}
	// A joiner finds the members by their peer URLs. Their names need only differ.
	for i, old := range t.old {
		for peer := range strings.SplitSeq(old.Peer, ",") {
			peers = append(peers, fmt.Sprintf("old.%d=%s", i, peer))
		}
	}
	state := "existing"
	if call.Founding {
		state = "new"
	}
	bootstrap := []string{"--initial-cluster=" + strings.Join(peers, ","), "--initial-cluster-state=" + state}
	layout := plugin.Layout{
		Nodes:     map[string]plugin.NodeState{},
		Endpoints: map[string]string{"client": strings.Join(clients, ",")},
		Try:       []string{"etcdctl", "endpoint", "status", "--cluster"},
	}
	for _, member := range t.members {
		layout.Nodes[member.Name] = t.memberState(call, member, bootstrap)
	}
	layout.Credentials = map[string]string{}
	if t.settings.Bool("tls") {
		layout.Credentials["ca.pem"] = secret.CA
		layout.Credentials["client.pem"] = secret.ClientCert
		layout.Credentials["client-key.pem"] = secret.ClientKey
	}
	if password := rootPassword(t.settings); password != "" {
		layout.Credentials["root-login"] = "root:" + password + "\n"
		if t.settings.Bool("tls") {
			addgatewayCredentials(&layout)
		}
	}
	return layout, nil
}

// The credentials for etcd's HTTP gateway, which turns a certificate with a name away while authentication is on.
const (
	gatewayCredential    = "gateway.pem"
	gatewayKeyCredential = "gateway-key.pem"
)

func addgatewayCredentials(layout *plugin.Layout) {
	const certificate = "gateway"
	layout.Certificates = map[string]secret.Certificate{certificate: {Nameless: true, Usage: secret.ClientUsage}}
	layout.Credentials[gatewayCredential] = secret.Named(secret.ClientCert, certificate)
	layout.Credentials[gatewayKeyCredential] = secret.Named(secret.ClientKey, certificate)
}

func (t topology) memberState(call *plugin.Call, member cluster.Node, bootstrap []string) plugin.NodeState {
	notFlags := []string{"tls", "client-port", "peer-port", "metrics-port", authSetting, passwordSetting}
	flags := call.SettingsOf(member.Group, name).Without(notFlags...)
	flags.Set("name", member.Name)
	flags.Set("data-dir", dataDisk)
	flags.Set("listen-client-urls", t.clientURL(member))
	flags.Set("advertise-client-urls", t.clientURL(member))
	flags.Set("listen-peer-urls", t.peerURL(member))
	flags.Set("initial-advertise-peer-urls", t.peerURL(member))
	if t.settings.Int("metrics-port") > 0 {
		flags.Set("listen-metrics-urls", "http://"+net.JoinHostPort(member.IP, t.settings.Text("metrics-port")))
	}
	state := plugin.NodeState{
		Voter:     true,
		Disks:     []string{dataDisk},
		Env:       protocol.Environment{Vars: map[string]string{"ETCDCTL_ENDPOINTS": t.clientURL(member)}},
		Preflight: &protocol.Command{Args: []string{"sh", "-c", versionCheck, name, call.Cluster.PluginVersion}},
		Probes:    t.probes(member),
		Position:  t.position(member),
		Metrics:   []plugin.MetricsPage{t.metricsPage()},
		Services: []protocol.Service{{
			Name:     name,
			Args:     []string{"sh", "-c", launch, name},
			OnceArgs: bootstrap,
			Ready:    t.probe(member, "/readyz"),
		}},
	}
	if t.settings.Bool("tls") {
		addTLS(&state, flags, member.Root)
	}
	state.Services[0].Env.Vars = takeSecretFlags(flags)
	state.Files = append(state.Files, plugin.NewFile(flagsFile, flags.Lines("--%s=%s")))
	state.Files = append(state.Files, loginFiles(t.settings)...)
	return state
}

// takeSecretFlags turns the flags with a secret into the variables that etcd reads in their place, off its command line.
func takeSecretFlags(flags plugin.Settings) map[string]string {
	vars := map[string]string{}
	for flag, value := range flags {
		if secret.HasReference(value.Text()) {
			vars["ETCD_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))] = value.Text()
			delete(flags, flag)
		}
	}
	if len(vars) == 0 {
		return nil
	}
	return vars
}

func addTLS(state *plugin.NodeState, flags plugin.Settings, root string) {
	for _, side := range []string{"", "peer-"} {
		flags.Set(side+"trusted-ca-file", caFile)
		flags.Set(side+"cert-file", certFile)
		flags.Set(side+"key-file", keyFile)
		flags.Set(side+"client-cert-auth", true)
	}
	state.Files = append(state.Files,
		plugin.NewFile(caFile, secret.CA),
		// etcd reads these two for each new connection, and the CA only when it starts.
		plugin.NewFile(certFile, secret.NodeCert).With(plugin.Nothing),
		plugin.NewFile(keyFile, secret.NodeKey).Private().With(plugin.Nothing),
	)
	state.Env.Vars["ETCDCTL_CACERT"] = path.Join(root, caFile)
	state.Env.Vars["ETCDCTL_CERT"] = path.Join(root, certFile)
	state.Env.Vars["ETCDCTL_KEY"] = path.Join(root, keyFile)
}
