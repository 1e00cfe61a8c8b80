package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/plugin/etcd"
)

const statusProbe = "status"

// systemFinding is the digest that the API has on record. It is absent if no API server has answered.
const systemFinding = "system"

// status is what status.sh prints.
type status struct {
	isKnown bool
	nodes   []nodeStatus
	digest  string
	// dnsReady counts the pods of the cluster's DNS that serve.
	dnsReady int64
}

type nodeStatus struct {
	name, release       string
	isReady, isCordoned bool
}

func parseStatus(answer string) (s status) {
	for line := range strings.Lines(answer) {
		fields := strings.Split(strings.TrimSpace(line), ",")
		switch {
		case fields[0] == "Node" && len(fields) == 5:
			s.nodes = append(s.nodes, nodeStatus{
				name: fields[1], release: strings.TrimPrefix(fields[2], "v"), isReady: fields[3] == "True", isCordoned: fields[4] == "true",
			})
		case fields[0] == "ConfigMap" && len(fields) == 2:
			s.digest = fields[1]
		case fields[0] == "Deployment" && len(fields) == 2:
			s.dnsReady, _ = strconv.ParseInt(fields[1], 10, 64)
		case fields[0] == "end":
			s.isKnown = true
		}
	}
	return s
}

// Observe implements plugin.Observer.
func (Plugin) Observe(ctx context.Context, call *plugin.Call) (facts plugin.Facts, _ error) {
	var seen status
	var serving []string
	servers := cluster.Names(call.Cluster.Running(controlPlane))
	for _, node := range servers {
		if answer := parseStatus(call.Observations[node].Probes[statusProbe]); answer.isKnown {
			serving = append(serving, node)
			seen = answer
		}
	}
	facts.Checks = []plugin.Check{apiCheck(call, servers, serving)}
	facts.Roles = rolesOf(call, seen)
	if seen.isKnown {
		facts.Findings = map[string]string{systemFinding: seen.digest}
		facts.Members = membersOf(call, seen)
		facts.Checks = append(facts.Checks, systemCheck(call, seen))
		if call.Cluster.Count(kubelet) > 0 {
			facts.Checks = append(facts.Checks, kubeletsCheck(call, seen))
		}
		if hasDNS(call) {
			facts.Checks = append(facts.Checks, dnsCheck(call, seen))
		}
	}
	if call.Cluster.Count(etcd.Name) == 0 {
		return facts, nil
	}
	err := store().Observe(ctx, call, &facts)
	return facts, err
}

func rolesOf(call *plugin.Call, seen status) map[string]string {
	roles := map[string]string{}
	for node := range call.Cluster.Nodes() {
		own := slices.DeleteFunc([]string{controlPlane, worker}, func(process string) bool { return !node.Group.Runs(process) })
		if len(own) > 0 {
			roles[node.Name] = strings.Join(own, ", ")
		}
	}
	for _, node := range seen.nodes {
		if node.isCordoned && roles[node.name] != "" {
			roles[node.name] += ", cordoned"
		}
	}
	return roles
}

func membersOf(call *plugin.Call, seen status) (members []plugin.Member) {
	isOwn := map[string]bool{}
	for _, node := range call.Cluster.Running(kubelet) {
		isOwn[node.Name] = true
	}
	for _, node := range seen.nodes {
		member := plugin.Member{Name: node.name, Set: worker, InTouch: node.isReady, Release: node.release}
		if isOwn[node.name] {
			member.Node = node.name
		}
		members = append(members, member)
	}
	return members
}

func apiCheck(call *plugin.Call, servers, serving []string) plugin.Check {
	check := plugin.Check{Name: "api", Status: plugin.Yellow, Detail: fmt.Sprintf("%d of %d API servers answer", len(serving), len(servers))}
	isHeard := func(node string) bool {
		_, answered := call.Observations[node]
		return answered
	}
	switch {
	case len(serving) == len(servers):
		check.Status = plugin.Green
	case len(serving) == 0 && slices.ContainsFunc(servers, isHeard):
		check.Status = plugin.Red
	}
	return check
}

func kubeletsCheck(call *plugin.Call, seen status) plugin.Check {
	isReady := map[string]bool{}
	for _, node := range seen.nodes {
		isReady[node.name] = node.isReady
	}
	all := cluster.Names(call.Cluster.Running(kubelet))
	unready := slices.DeleteFunc(slices.Clone(all), func(node string) bool { return isReady[node] })
	if len(unready) == 0 {
		return plugin.Check{Name: "kubelets", Status: plugin.Green, Detail: fmt.Sprintf("%d of %d nodes are Ready", len(all), len(all))}
	}
	const named = 3
	detail := fmt.Sprintf("%d of %d nodes are not Ready: %s", len(unready), len(all), strings.Join(unready[:min(named, len(unready))], ", "))
	check := plugin.Check{Name: "kubelets", Status: plugin.Yellow, Detail: detail}
	// Red would stop the change that brings a network.
	if len(unready) == len(all) && hasBuiltinNetwork(call) {
		check.Status = plugin.Red
	}
	return check
}

func dnsCheck(call *plugin.Call, seen status) plugin.Check {
	wanted := call.ClusterSettings(dnsTarget).Int("replicas")
	check := plugin.Check{Name: "dns", Status: plugin.Green, Detail: fmt.Sprintf("%d of %d pods serve", seen.dnsReady, wanted)}
	if seen.dnsReady < wanted {
		check.Status = plugin.Yellow
	}
	return check
}

func systemCheck(call *plugin.Call, seen status) plugin.Check {
	if seen.digest != systemOf(call).digest() {
		return plugin.Check{Name: "settings", Status: plugin.Yellow, Detail: "other labels, taints or DNS were last set; apply the cluster's file"}
	}
	return plugin.Check{Name: "settings", Status: plugin.Green, Detail: "labels, taints and DNS were last set from this revision"}
}
