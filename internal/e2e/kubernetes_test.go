package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/sys/wait"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

const readyField = `{.status.conditions[?(@.type=="Ready")].status}`

// kubernetesSite is a site whose cluster k runs testdata/web.yaml on two workers.
type kubernetesSite struct {
	*site
	t   *testing.T
	k   kubeClient
	web string
}

// clusterFile has a control-plane node and two workers, whose labels are in workerConfigs.
func (s *kubernetesSite) clusterFile(version, kubelet, workerConfigs string) string {
	groups := "{name: c, node_processes: [etcd, control-plane], count: 1, host_labels: {group/kube_control_plane: 'true'}}, " +
		"{name: w, node_processes: [worker], count: 2, node_configs: {" + workerConfigs + "}}"
	return kubernetesFile(version, groups, kubelet, "drain: {timeout: 120}") + s.web
}

const blueWorkers = "labels: {colour: blue}, taints: {slow: PreferNoSchedule}"

// The steps share one cluster, which takes too long to make for each.
func TestKubernetesFromAnInventoryToCleanHosts(t *testing.T) {
	t.Parallel()
	network, hosts := kubernetesHosts(t, 3)
	s := &kubernetesSite{site: siteOf(t, network, hosts), t: t}
	s.web = fmt.Sprintf("addons: [{name: web, kind: manifests, block: true, content: %s}]\n", document.ValueOf(readFile(t, "testdata", "web.yaml")))
	s.logKubernetesOnFailure()
	kernel := kernelFootprint(hosts[1])

	for _, step := range []func(){
		s.checkHostsAndCreate, s.requirePodsReachEachOther, s.rollBackABadKubelet, s.failToDrain, s.upgradeThroughACrash,
		s.restoreANamespace, s.stopAndStart, s.giveANodesRangeToAnother,
	} {
		step()
	}

	// A volume of the user's is mounted where the kubelet mounts them.
	hosts[1].Run(`mkdir -p /srv/volume "/var/lib/kubelet/plugins/a disk"; touch /srv/volume/data; mount --bind /srv/volume "/var/lib/kubelet/plugins/a disk"`)
	s.ok("cluster", "delete", "k", "--yes")
	hosts[1].Run("test -e /srv/volume/data")
	s.requireClean("h1", "h2", "h3")
	assert.Equal(t, kernel, kernelFootprint(hosts[1]))
	s.apply(0, scriptMap("post", "late", "kubectl get nodes"))
	s.followThePage()
}

// followThePage makes a cluster from the default template, on hosts that have had one before.
func (s *kubernetesSite) followThePage() {
	r := s.newReader()
	_, testSettings, _ := strings.Cut(kubernetesFile("1.34", "", "", ""), "cluster_configs:\n")
	r.replace("cluster_configs:\n", "cluster_configs:\n"+strings.TrimRight(testSettings, " \n")+"\n")
	r.replace("etcd-v3.6.17-linux-amd64.tar.gz", "bin/etcd-image")
	r.replace("kubernetes-server-linux-amd64.tar.gz", kubernetesImage(s.t, "1.34"))
	r.replace("docker.io/library/nginx:1.27", "caravan.test/pause:1")
	r.replace("kubectl ", filepath.Join(kubernetesRelease(s.t, "1.34"), "kubectl")+" ")
	r.follow(howTo("kubernetes"))
}

func (s *kubernetesSite) checkHostsAndCreate() {
	t := s.t
	inventory := s.file("hosts", fmt.Sprintf(`
[kube_control_plane]
h1 ansible_host=10.77.0.11
[kube_node]
h2 ansible_host=10.77.0.12
h3 ansible_host=10.77.0.13
[all:vars]
ansible_user=%s
ansible_become=true
ansible_ssh_private_key_file=%s
`, testnet.User, s.Key))
	s.ok("host", "import", inventory, "--known-hosts", s.KnownHosts)
	s.importEtcd()
	s.importKubernetes("1.33")
	file := s.clusterFile("1.33", "", blueWorkers)
	s.hosts["h3"].Run("ip route add 10.244.7.0/24 dev eth0")
	assert.Contains(t, s.exits(1, "host", "check", "h3", "--plugin", "kubernetes").text, "overlaps 10.244.7.0/24")
	assert.Contains(t, s.apply(2, file, "--dry-run").text, "host h3: kubernetes.pod-cidr, 10.244.0.0/16, overlaps")
	s.hosts["h3"].Run("ip route delete 10.244.7.0/24")

	s.apply(0, scriptMap("pre", "early", "test ! -e /var/lib/kubelet && echo no kubelet yet")+configMap("pre", `{"scriptName": "early"}`))
	const onControlPlane = `{"scriptName": "late", "target": {"processes": ["control-plane"]}}`
	s.apply(0, scriptMap("post", "late", "kubectl get deployment web -n shop -o jsonpath={.status.readyReplicas}")+configMap("post", onControlPlane))
	s.apply(0, file)
	outcomes := strings.Join(s.outcomes("k", "k-c-001"), "\n")
	assert.Regexp(t, `(?s)^early succeeded no kubelet yet\ninstall addon web succeeded .*\nlate succeeded 2$`, outcomes)
	s.k = s.kubeClient("k")
	assert.Equal(t, []string{"k-c-001 True  node-role.kubernetes.io/control-plane", "k-w-001 True blue slow", "k-w-002 True blue slow"}, s.nodes())
	s.awaitGreen("k")
}

func (s *kubernetesSite) nodes() []string {
	return s.k.get("{.metadata.name} "+readyField+" {.metadata.labels.colour} {.spec.taints[*].key}", "nodes")
}

func (s *kubernetesSite) webPods() []string {
	return s.k.get("{.metadata.name} {.status.podIP} {.spec.nodeName} {.status.containerStatuses[0].restartCount}", "pods", "-n", "shop")
}

func (s *kubernetesSite) requirePodsReachEachOther() {
	t := s.t
	pods := s.webPods()
	one, other := strings.Fields(pods[0]), strings.Fields(pods[1])
	require.NotEqual(t, one[2], other[2])
	fetch := []string{"exec", "-n", "shop", one[0], "--", "wget", "-qO-"}
	assert.Equal(t, other[0], s.k.run(append(fetch, other[1])...))
	s.k.await(other[0], append(fetch, s.k.run("get", "service", "web", "-n", "shop", "-o", "jsonpath={.spec.clusterIP}"))...)
	s.k.await(other[0], append(fetch, "web.shop.svc.cluster.local")...)
	assert.Equal(t, "serving", s.k.run("logs", "-n", "shop", one[0]))
	assert.Equal(t, "Unauthorized", s.hosts["h1"].Run("curl -sk https://10.77.0.12:10250/pods"))
	const asKubelet = "kubectl --kubeconfig etc/kubernetes/kubelet/kubeconfig label node k-w-002 stolen=yes"
	assert.Contains(t, s.exits(1, "cluster", "exec", "k", "--node", "k-w-001", "--", "sh", "-c", asKubelet).text, "Forbidden")
}

func (s *kubernetesSite) rollBackABadKubelet() {
	t := s.t
	pods, nodes := s.webPods(), s.nodes()
	assert.Contains(t, s.apply(2, s.clusterFile("1.33", "maxPod: 5", blueWorkers)).text, `did you mean "maxPods"`)
	assert.Contains(t, s.apply(1, s.clusterFile("1.33", "maxPods: -5", blueWorkers)).text, "maxPods")
	lift := s.inject("k", wire.PhaseVerify, "fail")
	s.apply(1, s.clusterFile("1.33", "", "labels: {colour: red}, taints: {fast: 'very:PreferNoSchedule'}"))
	lift()
	assert.Equal(t, nodes, s.nodes())
	s.ok("cluster", "restart", "k", "--node", "k-w-001")
	assert.Equal(t, pods, s.webPods(), "the pods have outlasted all of that")
}

func (s *kubernetesSite) failToDrain() {
	t := s.t
	pods := s.webPods()
	s.k.run("create", "pdb", "strict", "-n", "kube-public", "--selector", "app=stubborn", "--min-available", "1")
	s.k.run("create", "deployment", "stubborn", "-n", "kube-public", "--image", "caravan.test/pause:1")
	s.k.run("rollout", "status", "deployment/stubborn", "-n", "kube-public")
	stubborn := strings.Fields(s.k.get("{.metadata.name} {.spec.nodeName}", "pods", "-n", "kube-public")[0])
	s.apply(0, strings.Replace(s.clusterFile("1.33", "", blueWorkers), "timeout: 120", "timeout: 8", 1))
	assert.Contains(t, s.exits(1, "cluster", "scale", "k", "--remove", stubborn[1], "--yes").text, stubborn[0])
	assert.Equal(t, []string{"k-c-001", "k-w-001", "k-w-002"}, s.k.get("{.metadata.name}{.spec.unschedulable}", "nodes"))
	s.k.run("delete", "deployment/stubborn", "pdb/strict", "-n", "kube-public")
	s.k.run("rollout", "status", "deployment/web", "-n", "shop")
	assert.NotEqual(t, pods, s.webPods(), "one was evicted")
}

// keepCalling counts the rounds in which none of some quick tries at a URL was answered.
func (s *site) keepCalling(transport *http.Transport, url string) (stop func() (rounds, failed int)) {
	const tries = 20
	transport.DialContext, transport.DisableKeepAlives = s.dial, true
	client := &http.Client{Transport: transport, Timeout: 2 * time.Second}
	answers := func(int) bool {
		response, err := client.Get(url)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var calling sync.WaitGroup
	var rounds, failed int
	calling.Go(func() {
		for ; wait.Sleep(ctx, 100*time.Millisecond); rounds++ {
			if !slices.ContainsFunc(make([]int, tries), answers) {
				failed++
			}
		}
	})
	return func() (int, int) {
		cancel()
		calling.Wait()
		return rounds, failed
	}
}

func (s *kubernetesSite) upgradeThroughACrash() {
	t := s.t
	s.importKubernetes("1.34")
	file := s.file("cluster.yaml", s.clusterFile("1.34", "", blueWorkers))
	preview := s.ok("apply", "-f", file, "--dry-run").text
	assert.Regexp(t, `(?s)restart api on.*restart controllers on.*drain k-.*start version 1.34`, preview)
	stop := s.keepCalling(new(http.Transport), "http://10.77.0.11:30080")
	s.ok("apply", "-f", file, "--yes", "--detach")
	s.k.await("SchedulingDisabled", "get", "node", "k-w-001")
	s.killWorker()
	s.up()
	s.ok("cluster", "wait", "k")
	rounds, failed := stop()
	t.Logf("the Deployment answered in %d rounds during the upgrade", rounds)
	assert.Zero(t, failed)
	assert.Equal(t, []string{"v1.34.3", "v1.34.3", "v1.34.3"}, s.k.get("{.status.nodeInfo.kubeletVersion}{.spec.unschedulable}", "nodes"))
	assert.Contains(t, s.k.run("version"), "Server Version: v1.34")
	assert.Contains(t, s.apply(2, s.clusterFile("1.33", "", blueWorkers)).text, "never down")
}

func (s *kubernetesSite) awaitServing() {
	testkit.Await(s.t, "the Deployment serves", func() bool {
		_, err := s.k.try("exec", "-n", "shop", "deployment/web", "--", "wget", "-qO-", "web.shop")
		return err == nil
	})
}

func (s *kubernetesSite) restoreANamespace() {
	s.backUpCluster("k")
	s.k.run("delete", "namespace", "shop")
	s.ok("cluster", "restore", "k", "--from", "latest", "--yes")
	s.awaitServing()
}

func (s *kubernetesSite) stopAndStart() {
	s.ok("cluster", "stop", "k", "--yes")
	for _, h := range s.hosts {
		assert.NotRegexp(s.t, "httpd|coredns|containerd|kube", h.Run("cat /proc/[0-9]*/comm 2>/dev/null || true"))
	}
	// As after a restore, in which a node gets the range that it has known as another's.
	s.hosts["h2"].Run(`set -- $(ip -4 route show dev caravan-pods); ip route prepend "$1" dev caravan-vxlan`)
	s.ok("cluster", "start", "k")
	s.awaitServing()
	assert.NotContains(s.t, s.hosts["h2"].Run(`set -- $(ip -4 route show dev caravan-pods); ip route show "$1"`), "caravan-vxlan")
}

// That happens when a node is newer than the backup that is restored.
func (s *kubernetesSite) giveANodesRangeToAnother() {
	name := strings.Fields(s.webPods()[0])[2]
	oldRange := s.k.run("get", "node", name, "-o", "jsonpath={.spec.podCIDR}")
	s.k.run("delete", "node", name)
	s.k.run("create", "-f", s.file("node.yaml", fmt.Sprintf(`apiVersion: v1
kind: Node
metadata: {name: another}
spec: {podCIDR: %s}
status: {addresses: [{type: InternalIP, address: 10.77.0.99}]}`, oldRange)))
	view := s.show("k")
	node, _ := view.Node(name)
	killOn(s.hosts[node.Host], "service-kubelet")

	testkit.Await(s.t, "its pod has an address of the new range", func() bool {
		address, _ := s.k.try("get", "pods", "-n", "shop", "--field-selector", "spec.nodeName="+name, "-o", "jsonpath={.items[0].status.podIP}")
		pod, err := netip.ParseAddr(address)
		return err == nil && !netip.MustParsePrefix(oldRange).Contains(pod)
	})
	s.k.run("delete", "node", "another")
	s.awaitServing()
}

func TestKubernetesOutlastsAControlPlaneNodeAndReplacesIt(t *testing.T) {
	t.Parallel()
	release := kubernetesRelease(t, "1.34")
	network, hosts := kubernetesHosts(t, 5)
	for _, h := range hosts {
		copyPrograms(t, release, h.Path("/usr/local/bin"), slices.Concat(controlPlanePrograms, workerPrograms)...)
	}
	s := siteOf(t, network, hosts)
	s.logKubernetesOnFailure()
	s.addAll("h1", "h2", "h3", "h4", "h5")
	s.importEtcd()
	s.importContainerImages("1.34")
	s.apply(0, kubernetesFile("1.34", "{name: worker, count: 1}", "", "")+"template: kubernetes-ha")
	view := s.awaitGreen("k")
	workerNode, _ := view.Node("k-worker-001")
	worker := s.hosts[workerNode.Host]

	// The one that the worker uses is lost.
	used := worker.Run(`grep -o 'forwarding to [0-9.]*' "$1/var/log/api-forwarder.log" | tail -n 1 | cut -d ' ' -f 3`, protocol.HostRoot)
	var lost string
	var survivors []string
	for _, node := range view.Running("control-plane") {
		if node.IP == used {
			lost = node.Name
			s.hosts[node.Host].CutPower()
		} else {
			survivors = append(survivors, node.Name)
		}
	}
	require.NotEmpty(t, lost)
	k := s.kubeClient("k")
	k.run("config", "use-context", survivors[0])
	k.await("created", "create", "configmap", "after", "--request-timeout", "5s")
	testkit.Await(t, "the worker reaches another API server", func() bool {
		_, err := worker.Try("curl -fskm2 https://127.0.0.1:6444/readyz")
		return err == nil
	})
	assert.Contains(t, s.awaitCheck("k", "api", plugin.Yellow).Detail, "2 of 3")

	survivor, _ := view.Node(survivors[0])
	stop := s.keepCalling(s.clientTransport("k"), "https://"+survivor.IP+":6443/api/v1/namespaces/default/configmaps/after")
	s.ok("cluster", "replace", "k", lost, "--yes")
	rounds, failed := stop()
	t.Logf("the API answered in %d rounds during the replacement", rounds)
	assert.Zero(t, failed)
	assert.Equal(t, append(survivors, "k-control-004", "k-worker-001"), k.get("{.metadata.name}", "nodes"))
	// This exit is none of the restart's doing, which comes to the scheduler long after etcd.
	killOn(s.hosts[survivor.Host], "service-kube-scheduler")
	s.awaitGreen("k")
	s.ok("cluster", "restart", "k", "--node", survivor.Name)
	k.run("apply", "-f", filepath.Join("testdata", "web.yaml"))
	k.await("web-", "exec", "-n", "shop", "deployment/web", "--", "wget", "-qO-", "web.shop")
}
