package kubernetes

import (
	"net/netip"

	"caravan/internal/plugin"
)

// The config targets that are not called as a service.
const (
	dnsTarget          = "dns"
	drainTarget        = "drain"
	mirrorsTarget      = "mirrors"
	labelsTarget       = "labels"
	taintsTarget       = "taints"
	kubeletFlagsTarget = "kubelet-flags"
)

// The choices of some settings.
const (
	builtinNetwork = "builtin"
	drainOff       = "off"
	hostUpstream   = "host"
	noUpstream     = "none"
)

// The ports that are the same in every cluster.
const (
	kubeletHealthPort     = 10248
	kubeletPort           = 10250
	proxyHealthPort       = 10256
	controllerManagerPort = 10257
	schedulerPort         = 10259
)

func configKeys() []plugin.ConfigKey {
	fixed := func(key plugin.ConfigKey) plugin.ConfigKey {
		key.Fixed = true
		return key
	}
	nodePrefix := plugin.Number(name, "node-prefix", 24, 16, "Length of the prefix of each node's share of pod-cidr")
	nodePrefix.Max = new(int64(28))
	drainTime := plugin.Number(drainTarget, "timeout", 300, 1, "Seconds that a node's pods have to leave it")
	drainTime.Max = new(int64(24 * 60 * 60))
	return []plugin.ConfigKey{
		fixed(plugin.Text(name, "pod-cidr", "10.244.0.0/16", "The pods' addresses").ClusterWide()),
		fixed(nodePrefix.ClusterWide()),
		fixed(plugin.Text(name, "service-cidr", "10.96.0.0/16", "The Services' addresses").ClusterWide()),
		fixed(plugin.Text(name, "domain", "cluster.local", "The domain of the cluster's own names").ClusterWide()),
		fixed(plugin.Choice(name, "network", "The pods' network; with none, an addon brings it", builtinNetwork, "none").ClusterWide()),
		fixed(plugin.Switch(name, "proxy", true, "Run kube-proxy").ClusterWide()),
		plugin.Port(name, "port", 6443, "Port of the API"),
		plugin.Port(name, "local-port", 6444, "Port at which each kubelet's own host leads to a living API server"),
		plugin.Text(name, "endpoint", "", "HOST or HOST:PORT of your own load balancer, for the kubeconfig").ClusterWide(),
		plugin.Text(name, "names", "", "More names and addresses for the API's certificate, with commas between").ClusterWide(),

		plugin.Switch(dnsTarget, "enabled", true, "Run CoreDNS").ClusterWide(),
		plugin.Text(dnsTarget, "image", "registry.k8s.io/coredns/coredns:v1.12.1", "CoreDNS's container image").ClusterWide(),
		plugin.Number(dnsTarget, "replicas", 2, 1, "How many of its pods run").ClusterWide(),
		plugin.Text(dnsTarget, "upstream", hostUpstream, "Who is asked for other names: host, none, or addresses with commas between").ClusterWide(),

		plugin.Text(containerd, "pause-image", "registry.k8s.io/pause:3.10", "The container image that holds a pod's namespaces"),
		fixed(plugin.Choice(containerd, "cgroup-driver", "Who makes the pods' cgroups", "systemd", "cgroupfs")),
		plugin.Switch(containerd, "restrict-oom-score-adj", false, "For hosts that are containers, and lack CAP_SYS_RESOURCE"),
		plugin.Switch(kubelet, "failSwapOn", true, "Refuse to start on a host with swap"),

		plugin.Choice(drainTarget, "mode", "How pods leave a node; force ignores budgets, and also ends pods that nothing would make again",
			"evict", "force", drainOff).ClusterWide().With(plugin.Nothing),
		drainTime.ClusterWide().With(plugin.Nothing),
	}
}

func targets() []plugin.Target {
	serving := []string{"secure-port", "tls-cert-file", "tls-private-key-file", "kubeconfig", "master", "config", "help", "version"}
	return []plugin.Target{
		{Name: apiServer, Open: true, Reserved: append([]string{
			"etcd-servers*", "etcd-prefix", "etcd-*file", "advertise-address", "service-cluster-ip-range", "client-ca-file",
			"service-account-*key-file", "encryption-provider-config", "kubelet-c*", "proxy-client-*", "requestheader-*",
		}, serving...)},
		{Name: controllerManager, Open: true, Reserved: append([]string{
			"*-kubeconfig", "cluster-cidr", "node-cidr-mask-size*", "allocate-node-cidrs", "service-cluster-ip-range",
			"root-ca-file", "service-account-private-key-file", "cluster-signing-*-file",
		}, serving...)},
		{Name: scheduler, Open: true, Reserved: append([]string{"*-kubeconfig"}, serving...)},
		{Name: proxy, Open: true, Reserved: append([]string{"hostname-override", "cluster-cidr", "healthz-bind-address", "cleanup"}, serving...)},
		{Name: kubeletFlagsTarget, Open: true, Reserved: append([]string{
			"hostname-override", "node-ip", "node-labels", "register-*", "root-dir", "cgroup-*", "container-runtime-endpoint", "*port",
		}, serving...)},
		{Name: kubelet, Open: true, Reserved: []string{
			"tlsCertFile", "tlsPrivateKeyFile", "rotateCertificates", "serverTLSBootstrap", "authentication*", "authorization*",
			"port", "healthz*", "cgroupDriver", "cgroupRoot", "cgroupsPerQOS", "clusterDomain", "podCIDR", "register[NW]*",
			"containerRuntimeEndpoint", "imageServiceEndpoint",
		}},
		{Name: labelsTarget, Open: true, Reserved: []string{groupLabel}},
		{Name: taintsTarget, Open: true},
		{Name: mirrorsTarget, Open: true},
	}
}

func hasBuiltinNetwork(call *plugin.Call) bool {
	return call.ClusterSettings(name).Text("network") == builtinNetwork
}

// hasDNS is false where no pod could run.
func hasDNS(call *plugin.Call) bool {
	return call.ClusterSettings(dnsTarget).Bool("enabled") && call.Cluster.Count(kubelet) > 0
}

// By custom, these are the first and the tenth of the Services' addresses.
const (
	apiServiceNumber = 1
	dnsServiceNumber = 10
)

func serviceAddress(call *plugin.Call, number int) string {
	services, _ := netip.ParsePrefix(call.ClusterSettings(name).Text("service-cidr"))
	address := services.Addr()
	for range number {
		address = address.Next()
	}
	return address.String()
}
