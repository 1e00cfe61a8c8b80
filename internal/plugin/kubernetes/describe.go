// Package kubernetes runs Kubernetes: its control plane as plain services, and kubelets with containerd.
package kubernetes

import (
	"context"
	"embed"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
)

// name is the plugin, its account, and the config target of what concerns the whole cluster.
const name = "kubernetes"

// The processes, beside etcd. The plugin adds kubelet by itself.
const (
	controlPlane = "control-plane"
	worker       = "worker"
	kubelet      = "kubelet"
)

// The services. Those of Kubernetes' own are also programs and config targets, as is kubelet.
const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	proxy             = "kube-proxy"
	containerd        = "containerd"
	forwarder         = "api-forwarder"
	podNetwork        = "pod-network"
)

// The sets, in the order that the version-skew policy demands. The last is called as the process worker.
const (
	apiSet         = "api"
	controllersSet = "controllers"
)

// Plugin is the kubernetes plugin.
type Plugin struct{}

func store() etcd.Part { return etcd.Part{HoldsData: true} }

// releaseDirs are where upstream's tarballs have their programs.
func releaseDirs() []string { return []string{"image/server/bin", "image/node/bin"} }

// Describe implements plugin.Plugin.
func (Plugin) Describe() plugin.Description {
	d := plugin.Description{
		Name: name, Title: "Kubernetes, with containerd",
		Jobs:     []plugin.JobKind{plugin.ShellJob("")},
		Versions: []string{"1.33", "1.34"}, Processes: []string{controlPlane, worker, kubelet}, Account: name, Batches: true,
		// A kubelet may not be newer than an API server, and cannot go back under its pods.
		Upgrades:     []plugin.Upgrade{{From: "1.33", To: "1.34", NoReturn: plugin.FirstNode, Set: worker}},
		WhyNoUpgrade: "Kubernetes goes up one minor version at a time, and never down",
		Example: []cluster.NodeGroup{
			{Name: "control", NodeProcesses: []string{etcd.Name, controlPlane}, Count: 3},
			{Name: worker, NodeProcesses: []string{worker}, Count: 2},
		},
		Needs:      needs(),
		HostChecks: hostChecks(),
		Addons:     addonKinds(),
		Links:      []plugin.Link{{Name: etcd.Name, Plugin: etcd.Name, Description: "Where the API's objects are kept, if no node runs etcd"}},
		Operations: []plugin.Operation{{Name: plugin.Verify, Description: "Read the namespaces and every Secret through the API"}},
		Targets:    targets(),
		Configs:    configKeys(),
	}
	store().Describe(&d)
	return d
}

func needs() (needs []plugin.Need) {
	const release = "install it, or import upstream's server tarball with `caravan image import FILE --name N --tag kubernetes --tag VERSION`"
	for _, program := range []string{apiServer, controllerManager, scheduler, "kubectl"} {
		needs = append(needs, plugin.Need{Program: program, Process: controlPlane, FromHost: true, Path: releaseDirs(), Fix: release})
	}
	for _, program := range []string{kubelet, proxy, "kubectl"} {
		needs = append(needs, plugin.Need{Program: program, Process: kubelet, FromHost: true, Path: releaseDirs(), Fix: release})
	}
	inPackage := func(program, debian string, dirs ...string) plugin.Need {
		return plugin.Need{Program: program, Process: kubelet, FromHost: true, Path: dirs, Fix: "install the package " + debian}
	}
	return append(needs,
		inPackage(containerd, containerd),
		inPackage("ctr", containerd),
		inPackage("runc", "runc", "/usr/sbin", "/sbin"),
		inPackage("iptables", "iptables", "/usr/sbin", "/sbin"),
		inPackage("ip", "iproute2", "/usr/sbin", "/sbin"),
		inPackage("host-local", "containernetworking-plugins", cniDirs()...),
	)
}

// cniDirs are where the standard plugins for pod networks may be.
func cniDirs() []string {
	return []string{"image/cni/bin", "/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"}
}

func isLocal(call *plugin.Call) bool { return call.Cluster.Provider == "local" }

// UpdateInfra implements plugin.InfraUpdater. An API server needs its node in the pods' network, to call webhooks there.
func (Plugin) UpdateInfra(_ context.Context, call *plugin.Call) error {
	call.FillImages()
	for i := range call.Cluster.NodeGroups {
		group := &call.Cluster.NodeGroups[i]
		if getsKubelet(call, group) && !group.Runs(kubelet) {
			group.NodeProcesses = append(slices.Clone(group.NodeProcesses), kubelet)
		}
	}
	return nil
}

func getsKubelet(call *plugin.Call, group *cluster.NodeGroup) bool {
	return !isLocal(call) && (group.Runs(kubelet) || group.Runs(worker) || group.Runs(controlPlane))
}

//go:embed templates
var templates embed.FS

// Templates implements plugin.Bundler.
func (Plugin) Templates() embed.FS { return templates }
