package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/plugin/kubernetes"
)

func software() plugin.Guarded { return plugin.Guard(kubernetes.Plugin{}) }

type settings = map[string]map[string]any

// callWith has the control-plane node c and the workers w1 and w2, all healthy.
func callWith(given settings) *plugin.Call {
	configs := cluster.Configs{}
	for target, values := range given {
		configs[target] = map[string]document.Value{}
		for name, value := range values {
			configs[target][name] = document.ValueOf(value)
		}
	}
	groups := []cluster.NodeGroup{
		{Name: "c", NodeProcesses: []string{"etcd", "control-plane", "kubelet"}, Count: 1, Instances: []cluster.Instance{{Name: "c", IP: "10.0.0.1"}}},
		{Name: "w", NodeProcesses: []string{"worker", "kubelet"}, Count: 2, Instances: []cluster.Instance{
			{Name: "w1", IP: "10.0.0.2"}, {Name: "w2", IP: "10.0.0.3"},
		}},
	}
	return &plugin.Call{
		Cluster: cluster.Cluster{Name: "k", PluginName: "kubernetes", PluginVersion: "1.34", Provider: "ssh", ClusterConfigs: configs, NodeGroups: groups},
		Healthy: []string{"c", "w1", "w2"},
	}
}

func TestAllThatIsWrongWithAFileIsToldAtOnce(t *testing.T) {
	wrong := settings{
		"kubernetes": {
			"pod-cidr": "10.244.0.0/23", "service-cidr": "10.244.1.0/24", "port": 2379, "domain": "a b", "endpoint": "https://a", "names": "a,B!",
		},
		"dns":            {"upstream": "google", "image": "a b"},
		"kube-apiserver": {"etcd_servers": "x", "oidc-client-id": "{{caravan:secret:s}}"},
		"kubelet":        {"maxPod": 5, "clusterDNS": "[1.1.1.1]"},
		"labels":         {"a/b/c": "x", "a": "x y"},
		"taints":         {"a": "Never"},
		"mirrors":        {"docker.io": "mirror.example.com", "a/..": "https://a"},
	}
	problems, err := software().Validate(t.Context(), callWith(wrong))
	require.NoError(t, err)
	var wanted, found []string
	for target, values := range wrong {
		for name := range values {
			wanted = append(wanted, "cluster_configs."+target+"."+name)
		}
	}
	for _, each := range problems {
		found = append(found, each.Path)
	}
	assert.ElementsMatch(t, wanted, found)
}

func fileOn(t *testing.T, call *plugin.Call, node, path string) string {
	layout, err := software().Configure(t.Context(), call)
	require.NoError(t, err)
	file, exists := layout.Nodes[node].File("etc/kubernetes/" + path)
	require.True(t, exists, path)
	return file.Content
}

func TestSettingsReachThePrograms(t *testing.T) {
	call := callWith(settings{
		"kubelet": {
			"evictionHard.memory.available": "1Gi", "kubeReserved.cpu": 1, "featureGates.A": true, "logging.options.json.splitStream": true,
			"clusterDNS": `["1.1.1.1"]`, "maxPods": 5,
		},
		"kube-apiserver": {"enable-admission-plugins": "AlwaysPullImages"},
		"kubernetes":     {"endpoint": "api.example.com", "names": "other.example.com"},
		"mirrors":        {"registry.example.com_5000": "https://mirror.example.com"},
	})
	assert.Contains(t, fileOn(t, call, "w1", "containerd/registries/registry.example.com:5000/hosts.toml"), "https://mirror.example.com")
	var config map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(fileOn(t, call, "w1", "kubelet/config.yaml")), &config))
	for field, value := range map[string]string{
		"evictionHard": `{"memory.available": "1Gi"}`, "kubeReserved": `{"cpu": "1"}`, "featureGates": `{"A": true}`,
		"logging": `{"options": {"json": {"splitStream": true}}}`, "clusterDNS": `["1.1.1.1"]`, "maxPods": "5",
	} {
		assert.JSONEq(t, value, string(config[field]), field)
	}
	assert.Contains(t, fileOn(t, call, "c", "kube-apiserver/flags"), "--enable-admission-plugins=NodeRestriction,AlwaysPullImages\n")
	layout, err := software().Configure(t.Context(), call)
	require.NoError(t, err)
	assert.Equal(t, "https://api.example.com:6443", layout.Endpoints["api"])
	assert.Subset(t, layout.Certificates["api"].Names, []string{"api.example.com", "other.example.com", "10.96.0.1"})
}

func TestARunningNodeKeepsItsKubelet(t *testing.T) {
	call := callWith(nil)
	_, err := software().Configure(t.Context(), call)
	require.NoError(t, err)
	call.Cluster.NodeGroups[1].NodeProcesses = []string{"etcd"}
	_, err = software().Configure(t.Context(), call)
	assert.ErrorContains(t, err, "cannot give up their kubelet")
}

func TestANodeIsDrainedOnlyWhenItsPodsWouldEnd(t *testing.T) {
	for _, c := range []struct {
		set, reason, from, mode string
		workers                 int
		drains                  bool
	}{
		{"worker", plugin.ForRestart, "1.34", "evict", 2, false},
		{"worker", plugin.ForUpgrade, "1.34", "evict", 2, false},
		{"worker", plugin.ForUpgrade, "1.33", "evict", 2, true},
		{"", plugin.ForReboot, "1.34", "evict", 2, true},
		{"", plugin.ForReboot, "1.34", "off", 2, false},
		{"", plugin.ForReboot, "1.34", "evict", 1, false},
		{"", plugin.ForLeave, "1.34", "evict", 1, true},
	} {
		call := callWith(settings{"drain": {"mode": c.mode}})
		workers := &call.Cluster.NodeGroups[1]
		workers.Count, workers.Instances = c.workers, workers.Instances[:c.workers]
		call.Set, call.Reason, call.Nodes = c.set, c.reason, []string{"w1"}
		call.Previous = &plugin.Previous{PluginVersion: c.from}
		around, err := software().AroundStop(t.Context(), call)
		require.NoError(t, err)
		assert.Equal(t, c.drains, slices.ContainsFunc(around["w1"].Before, func(step plugin.Step) bool { return step.Summary == "drain w1" }), "%+v", c)
	}
}

func TestHealthFollowsWhatTheAPISays(t *testing.T) {
	const control, first = "Node,c,v1.34.3,True,\n", "Node,w1,v1.34.3,True,true\n"
	for _, c := range []struct{ answer, check, want string }{
		{control + first + "Node,w2,v1.34.3,True,\nend\n", "kubelets", "green"},
		{control + first + "Node,w2,v1.34.3,Unknown,\nend\n", "kubelets", "yellow: 1 of 3 nodes are not Ready: w2"},
		{"end\n", "kubelets", "red"},
		{control, "api", "red"},
		{"Deployment,1\nend\n", "dns", "yellow: 1 of 2"},
		{"Deployment,2\nend\n", "dns", "green"},
		{"ConfigMap,other\nend\n", "settings", "yellow"},
	} {
		call := callWith(nil)
		call.Observations = map[string]plugin.Observation{"c": {Ready: true, Probes: map[string]string{"status": c.answer}}}
		facts, err := software().Observe(t.Context(), call)
		require.NoError(t, err)
		verdicts := map[string]string{}
		for _, check := range facts.Checks {
			verdicts[check.Name] = check.Status + ": " + check.Detail
		}
		assert.Contains(t, verdicts[c.check], c.want)
	}
}

func TestTheCheckOfRangesFindsExactlyTheRoutesThatOverlap(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ip"), []byte("#!/bin/sh\necho default via 192.0.2.1\necho $ROUTE dev eth0\n"), 0o755))
	checks := software().HostChecks
	script := checks[slices.IndexFunc(checks, func(check plugin.HostCheck) bool { return check.Name == "ranges" })].Script
	prefix := rapid.Custom(func(r *rapid.T) netip.Prefix {
		octet := rapid.SampledFrom([]byte{0, 1, 128, 255})
		address := netip.AddrFrom4([4]byte{172, octet.Draw(r, "second"), octet.Draw(r, "third"), octet.Draw(r, "fourth")})
		return netip.PrefixFrom(address, rapid.IntRange(8, 32).Draw(r, "bits")).Masked()
	})
	rapid.Check(t, func(r *rapid.T) {
		pods, route := prefix.Draw(r, "pods"), prefix.Draw(r, "route")
		cmd := exec.Command("sh", "-c", script, "ranges", pods.String(), "10.96.0.0/16")
		cmd.Env = []string{fmt.Sprintf("PATH=%s:%s", dir, os.Getenv("PATH")), "CARAVAN_NODE_IP=192.0.2.2", "ROUTE=" + strings.TrimSuffix(route.String(), "/32")}
		said, err := cmd.CombinedOutput()
		require.Equal(r, pods.Overlaps(route), err != nil, string(said))
	})
}
