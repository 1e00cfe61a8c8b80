package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// maxLabelValue bounds a node's name too, which is the value of a label.
const maxLabelValue = 63

const maxAPINames = 50

const domainPattern = `[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?){0,9}`

var (
	domainName = regexp.MustCompile(`^` + domainPattern + `$`)
	flagName   = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	imageName  = regexp.MustCompile(`^[a-zA-Z0-9][\w./:@-]*$`)
)

// ValidateCluster implements plugin.Validator.
func (Plugin) ValidateCluster(ctx context.Context, call *plugin.Call) (problems problem.List, err error) {
	if call.Cluster.Count(etcd.Name) > 0 {
		problems, err = store().Validate(ctx, call)
	}
	return slices.Concat(problems, checkStore(call), checkGroups(call), checkRanges(call), checkPorts(call), checkSettings(call)), err
}

func checkStore(call *plugin.Call) problem.List {
	problems := etcd.CheckStore(call, "the API server")
	linked, isLinked := call.Links[etcd.Name]
	if isLinked && etcd.StoreOf(call).Login != "" {
		problems.Add("links.etcd", "cluster "+linked.Cluster+" asks for a login, which an API server cannot give",
			"use one with tls and without auth")
	}
	if isLinked && call.Cluster.Backup != nil {
		problems.Add("backup", "the data is in cluster "+linked.Cluster, "give that one the schedule")
	}
	return problems
}

func checkGroups(call *plugin.Call) (problems problem.List) {
	if call.Cluster.Count(controlPlane) == 0 {
		problems.Add("node_groups", "no node runs the process control-plane", "use 1, or 3 to outlast the loss of one")
	}
	for i, group := range call.Cluster.NodeGroups {
		if isLocal(call) && group.Count > 0 && (group.Runs(worker) || group.Runs(kubelet)) {
			problems.Add(cluster.GroupPath(i),
				"a worker needs a machine of its own: it changes the kernel's settings, firewall and mounts, as root",
				"use the provider ssh, or keep the control plane alone with a count of 0")
		}
		if getsKubelet(call, &group) && len(call.Cluster.Name+"-"+group.Name+"-0000") > maxLabelValue {
			problems.Add(cluster.GroupPath(i)+".name", "the nodes' names would be too long for Kubernetes", "use a shorter one")
		}
	}
	return problems
}

func checkRanges(call *plugin.Call) (problems problem.List) {
	const at = "cluster_configs.kubernetes."
	settings := call.ClusterSettings(name)
	parse := func(setting string, shortest, longest int) netip.Prefix {
		prefix, err := netip.ParsePrefix(settings.Text(setting))
		switch {
		case err != nil || !prefix.Addr().Is4():
			problems.Add(at+setting, "this is no range of IPv4 addresses", "write it as in 10.200.0.0/16")
		case prefix != prefix.Masked():
			problems.Add(at+setting, "the address is not the first of its range", "write "+prefix.Masked().String())
		case prefix.Bits() < shortest || prefix.Bits() > longest:
			problems.Add(at+setting, "the range is too large or too small", fmt.Sprintf("use /%d to /%d", shortest, longest))
		default:
			return prefix
		}
		return netip.Prefix{}
	}
	// The controller manager divides a range in at most this many steps.
	const maxHalvings = 16
	nodeBits := int(settings.Int("node-prefix"))
	pods := parse("pod-cidr", nodeBits-maxHalvings, nodeBits)
	services := parse("service-cidr", 12, 28)
	if pods.Overlaps(services) {
		problems.Add(at+"service-cidr", "it overlaps pod-cidr, "+pods.String(), "choose another range")
	}
	kubelets := 0
	for _, group := range call.Cluster.NodeGroups {
		if getsKubelet(call, &group) {
			kubelets += group.Count
		}
	}
	if pods.IsValid() && kubelets >= 1<<(nodeBits-pods.Bits()) {
		problems.Add(at+"pod-cidr", fmt.Sprintf("it has no /%d for each of %d nodes, and one more for a successor", nodeBits, kubelets),
			"use a larger range, or a longer node-prefix")
	}
	return problems
}

func checkPorts(call *plugin.Call) problem.List {
	problems := call.DistinctPorts(name, "port", "local-port")
	taken := []int64{kubeletHealthPort, kubeletPort, proxyHealthPort, controllerManagerPort, schedulerPort}
	if ofStore := call.ClusterSettings(etcd.Name); call.Cluster.Count(etcd.Name) > 0 {
		taken = append(taken, ofStore.Int("client-port"), ofStore.Int("peer-port"), ofStore.Int("metrics-port"))
	}
	for _, setting := range []string{"port", "local-port"} {
		if slices.Contains(taken, call.ClusterSettings(name).Int(setting)) {
			problems.Add("cluster_configs.kubernetes."+setting, "another of the cluster's services has this port", "choose another")
		}
	}
	return problems
}

// checkSettings looks at each setting where the user has written it.
func checkSettings(call *plugin.Call) (problems problem.List) {
	check := func(at string, configs cluster.Configs) {
		for _, target := range slices.Sorted(maps.Keys(configs)) {
			for _, setting := range slices.Sorted(maps.Keys(configs[target])) {
				if cause, fix := checkSetting(target, setting, configs[target][setting]); cause != "" {
					problems.Add(at+"."+target+"."+setting, cause, fix)
				}
			}
		}
	}
	check("cluster_configs", call.Cluster.ClusterConfigs)
	for i, group := range call.Cluster.NodeGroups {
		check(cluster.GroupPath(i)+".node_configs", group.NodeConfigs)
	}
	return problems
}

func checkSetting(target, setting string, value document.Value) (cause, fix string) {
	text := value.Text()
	if secret.HasReference(text) && !strings.HasPrefix(target, etcd.Name) {
		return "a secret would show here, on a command line or in the API", "have a pre-process script write it to a file, and name that"
	}
	switch target {
	case apiServer, controllerManager, scheduler, proxy, kubeletFlagsTarget:
		if !flagName.MatchString(setting) {
			return "this is not the name of a flag", "use lower-case letters, digits and hyphens"
		}
	case kubelet:
		return checkKubeletSetting(setting, text)
	case labelsTarget:
		return checkLabel(setting, text)
	case taintsTarget:
		return checkTaint(setting, text)
	case mirrorsTarget:
		return checkMirror(setting, text)
	}
	return checkListed(target+"."+setting, text)
}

func checkListed(setting, text string) (cause, fix string) {
	switch setting {
	case "kubernetes.domain":
		if !domainName.MatchString(text) {
			return "this is no domain name", "write it as in cluster.local"
		}
	case "kubernetes.endpoint":
		if parsed, err := url.Parse("https://" + text); text != "" && (err != nil || parsed.Host != text || !isHost(parsed.Hostname())) {
			return "this is no HOST or HOST:PORT", "write it as in api.example.com:6443"
		}
	case "kubernetes.names":
		names := listOf(text)
		if len(names) > maxAPINames || slices.ContainsFunc(names, func(name string) bool { return !isHost(strings.TrimPrefix(name, "*.")) }) {
			return fmt.Sprintf("expected up to %d domain names in lower case, or addresses", maxAPINames), "write commas between them"
		}
	case "dns.upstream":
		servers := listOf(text)
		areAddresses := len(servers) > 0 && !slices.ContainsFunc(servers, func(server string) bool { return !isAddress(server) })
		if text != hostUpstream && text != noUpstream && !areAddresses {
			return "expected host, none, or the addresses of name servers", "write commas between them"
		}
	case "dns.image", "containerd.pause-image":
		if !imageName.MatchString(text) {
			return "this is not the name of a container image", "write it as in registry.example.com/NAME:TAG"
		}
	}
	return "", ""
}

// portMark stands for the colon before a registry's port, which the name of a setting cannot have.
const portMark = "_"

func checkMirror(registry, mirror string) (cause, fix string) {
	parsed, err := url.Parse(mirror)
	host, port, hasPort := strings.Cut(registry, portMark)
	_, portErr := strconv.ParseUint(port, 10, 16)
	switch {
	case !domainName.MatchString(host) || hasPort && portErr != nil:
		return "this is not the name of a registry", "write it as in docker.io or, with a port, registry.example.com_5000"
	case err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "https" && parsed.Scheme != "http":
		return "expected a URL without a login", "write it as in https://mirror.example.com"
	}
	return "", ""
}

func listOf(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func isAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Zone() == ""
}

func isHost(text string) bool { return isAddress(text) || domainName.MatchString(text) }
