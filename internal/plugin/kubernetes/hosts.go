package kubernetes

import "caravan/internal/plugin"

// hostChecks leave out the ports that have a setting, which Caravan checks for any plugin.
func hostChecks() []plugin.HostCheck {
	check := func(name, file string, settings ...string) plugin.HostCheck {
		return plugin.HostCheck{Name: name, Process: kubelet, Script: scriptText("checks/" + file), Settings: settings}
	}
	ports := func(process, numbers string) plugin.HostCheck {
		return plugin.HostCheck{Name: process + "-ports", Process: process, Script: "set -- " + numbers + "\n" + scriptText("checks/ports.sh")}
	}
	return []plugin.HostCheck{
		check("swap", "swap.sh", "kubelet.failSwapOn"),
		check("cgroups", "cgroups.sh", "containerd.cgroup-driver"),
		check("kernel", "kernel.sh", "kubernetes.network"),
		check("other-kubelet", "other-kubelet.sh"),
		check("ranges", "ranges.sh", "kubernetes.pod-cidr", "kubernetes.service-cidr"),
		check("resolver", "resolver.sh", "dns.enabled", "dns.upstream"),
		ports(controlPlane, "10257 10259"),
		ports(kubelet, "10248 10249 10250 10256 8472/udp"),
	}
}
