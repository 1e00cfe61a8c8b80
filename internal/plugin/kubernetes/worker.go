package kubernetes

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/secret"
)

// runDir holds what ends with a boot. It is apart from that of any containerd which the host runs for itself.
const runDir = "/run/caravan-kubernetes"

const runtimeSocket = runDir + "/containerd.sock"

func asRoot() protocol.Environment { return protocol.Environment{Account: protocol.Root} }

func forwarderAddress(call *plugin.Call) string {
	return net.JoinHostPort("127.0.0.1", call.ClusterSettings(name).Text("local-port"))
}

func forwarding(call *plugin.Call) string {
	config := protocol.Forwarding{Listen: forwarderAddress(call)}
	for _, server := range serverURLs(call) {
		target := protocol.ForwardTarget{Address: strings.TrimPrefix(server, "https://"), Ready: probeAs(kubelet, server+"/readyz")}
		config.Targets = append(config.Targets, target)
	}
	return indented(config)
}

func (m *member) addWorker() {
	m.addScripts("await-node.sh", "containerd.sh", "host.sh", "kill-pods.sh", "kubelet.sh", "network.sh", "proxy.sh", "stop-pods.sh")
	maps.Copy(m.state.Env.Vars, map[string]string{"CONTAINERD_ADDRESS": runtimeSocket, "CONTAINERD_NAMESPACE": "k8s.io"})
	m.state.AfterStop = &protocol.Command{Args: script("stop-pods.sh"), Env: asRoot(), TimeoutSeconds: 120}
	m.state.Teardown = scriptText("node/host.sh") + scriptText("node/kill-pods.sh") + scriptText("node/teardown.sh")

	// The forwarder reads its targets anew.
	targets := m.add(plugin.NewFile(fileOf(forwarder, "targets.json"), m.forwarding).With(plugin.Nothing))
	m.addRootService(forwarder, []string{protocol.ForwardTool, targets}, protocol.Probe{TCP: forwarderAddress(m.call)})
	m.addContainerd()
	if hasBuiltinNetwork(m.call) {
		m.addNetwork()
	}
	m.addKubelet()
	if m.settings(name).Bool("proxy") {
		m.addProxy()
	}
}

func (m *member) addRootService(service string, args []string, ready protocol.Probe, onceArgs ...string) {
	m.state.Services = append(m.state.Services, protocol.Service{
		Name: service, Args: args, OnceArgs: onceArgs, Env: asRoot(), Ready: &ready, StartSeconds: startSeconds,
	})
}

const containerdConfig = `version = 2
root = %q
state = "` + runDir + `/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]

[grpc]
address = "` + runtimeSocket + `"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = %t
netns_mounts_under_state_dir = true
cni = {bin_dir = %q, conf_dir = %q}
registry = {config_path = %q}

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = %t, Root = "` + runDir + `/runc"}
`

func (m *member) addContainerd() {
	settings := m.settings(containerd)
	// Others' networks install themselves in the usual places.
	programs, networks := "/opt/cni/bin", "/etc/cni/net.d"
	if hasBuiltinNetwork(m.call) {
		programs, networks = runDir+"/cni", runDir+"/net.d"
	}
	m.addFile(containerd, "config.toml", fmt.Sprintf(containerdConfig,
		m.inRoot("data/containerd"), settings.Text("pause-image"), settings.Bool("restrict-oom-score-adj"),
		programs, networks, m.inRoot(fileOf(containerd, "registries")), settings.Text("cgroup-driver") == "systemd"))
	mirrors := m.settings(mirrorsTarget)
	for _, registry := range slices.Sorted(maps.Keys(mirrors)) {
		hosts := fmt.Sprintf("[host.%q]\ncapabilities = [\"pull\", \"resolve\"]\n", mirrors.Text(registry))
		dir := "registries/" + strings.Replace(registry, portMark, ":", 1)
		// It is read for each pull.
		m.add(plugin.NewFile(fileOf(containerd, dir+"/hosts.toml"), hosts).With(plugin.Nothing))
	}
	args := script("containerd.sh", programs, strings.Join(cniDirs(), ":"))
	m.addRootService(containerd, args, protocol.Probe{Exec: []string{"ctr", "--connect-timeout=2s", "version"}, TimeoutSeconds: 5})
}

// addNetwork reads the nodes' ranges as kube-proxy does, since a kubelet may see no node but its own.
func (m *member) addNetwork() {
	settings := m.settings(name)
	identity := m.addIdentity(podNetwork, proxy)
	config := componentKubeconfig("https://"+forwarderAddress(m.call), m.addFile(podNetwork, "ca.pem", secret.CA), identity)
	m.addFile(podNetwork, "kubeconfig", config)
	args := script("network.sh", settings.Text("pod-cidr"), settings.Text("service-cidr"))
	m.addRootService(podNetwork, args, protocol.Probe{Exec: []string{"test", "-e", runDir + "/net.d/caravan.conflist"}})
}

func (m *member) addKubelet() {
	serving := m.addIdentity(kubelet, otherServing)
	config := withKubeletSettings(object{
		"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
		"address": m.IP, "tlsCertFile": serving, "tlsPrivateKeyFile": serving,
		"authentication": object{
			"anonymous": object{"enabled": false},
			"webhook":   object{"enabled": true},
			"x509":      object{"clientCAFile": m.inRoot(fileOf(kubelet, "ca.pem"))},
		},
		"authorization":            object{"mode": "Webhook"},
		"containerRuntimeEndpoint": "unix://" + runtimeSocket,
		"cgroupDriver":             m.settings(containerd).Text("cgroup-driver"),
		"clusterDNS":               []string{serviceAddress(m.call, dnsServiceNumber)},
		"clusterDomain":            m.settings(name).Text("domain"),
		"resolvConf":               runDir + "/resolv.conf",
		"volumePluginDir":          "/var/lib/kubelet/volumeplugins",
	}, m.settings(kubelet))
	m.addFlags(kubelet, object{
		"config":            m.addFile(kubelet, "config.yaml", indented(config)),
		"kubeconfig":        m.addKubeconfig(kubelet, "https://"+forwarderAddress(m.call)),
		"hostname-override": m.Name,
		"node-ip":           m.IP,
		"node-labels":       groupLabel + "=" + m.Group.Name,
	}, m.settings(kubeletFlagsTarget))
	// No pod may come before the taints do. Later ones need no restart, as system.sh sets them.
	var firstTaints []string
	for _, taint := range taintsOf(m.call, m.Group) {
		firstTaints = append(firstTaints, "--register-with-taints="+taint.add)
	}
	m.addRootService(kubelet, script("kubelet.sh"), healthAt(kubeletHealthPort), firstTaints...)
	m.state.Metrics = append(m.state.Metrics, plugin.MetricsPage{Service: kubelet, Port: kubeletPort, TLS: true})
}

func (m *member) addProxy() {
	m.addFlags(proxy, object{
		"kubeconfig":        m.addKubeconfig(proxy, "https://"+forwarderAddress(m.call)),
		"hostname-override": m.Name,
		"bind-address":      m.IP,
		"cluster-cidr":      m.settings(name).Text("pod-cidr"),
		"proxy-mode":        "iptables",
	}, m.settings(proxy))
	// /healthz would fail while the node is being deleted.
	m.addRootService(proxy, script("proxy.sh"), protocol.Probe{HTTP: fmt.Sprintf("http://127.0.0.1:%d/livez", proxyHealthPort)})
}

func healthAt(port int) protocol.Probe {
	return protocol.Probe{HTTP: fmt.Sprintf("http://127.0.0.1:%d/healthz", port), TimeoutSeconds: 3}
}
