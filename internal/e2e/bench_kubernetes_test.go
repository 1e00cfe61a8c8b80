package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
)

// contest is three new hosts that have Kubernetes' programs. The first is for the control plane.
type contest struct {
	b       *testing.B
	network *testnet.Network
	hosts   []*testnet.Host
}

func newContest(b *testing.B, images string) contest {
	c := contest{b: b}
	c.network, c.hosts = kubernetesHosts(b, 3)
	for _, h := range c.hosts {
		programs := h.Path("/usr/local/bin")
		copyPrograms(b, kubernetesRelease(b, "1.34"), programs, slices.Concat(controlPlanePrograms, workerPrograms, []string{"kubeadm"})...)
		copyPrograms(b, checkout("bin", "etcd-image"), programs, "etcd")
		copyPrograms(b, "testdata", programs, "kubernetes-peers.sh")
		require.NoError(b, os.CopyFS(h.Path("/opt/images"), os.DirFS(images)))
	}
	return c
}

// saveKubeadmImages packs the same programs for kubeadm, which runs them in containers.
func saveKubeadmImages(b *testing.B, dir string) {
	const loader = "/lib64/ld-linux-x86-64.so.2"
	release := kubernetesRelease(b, "1.34")
	tag, err := exec.Command(filepath.Join(release, "kubeadm"), "version", "-o", "short").Output()
	require.NoError(b, err)
	save := func(from, program, tag string) {
		files := map[string]string{"usr/local/bin/" + program: filepath.Join(from, program), loader[1:]: loader}
		testkit.ContainerImage{Name: "caravan.test/" + program + ":" + tag, Files: files}.Save(b, filepath.Join(dir, program+".tar"))
	}
	for _, program := range append(controlPlanePrograms, "kube-proxy") {
		save(release, program, strings.TrimSpace(string(tag)))
	}
	save(checkout("bin", "etcd-image"), "etcd", "3.6.0-0")
}

func (c contest) step(host int, args ...string) (string, error) {
	return c.hosts[host].Try(`bash /usr/local/bin/kubernetes-peers.sh "$@"`, append([]string{fmt.Sprint(host), c.hosts[0].Address}, args...)...)
}

func (c contest) onEach(hosts []int, args ...string) {
	var steps sync.WaitGroup
	for _, host := range hosts {
		steps.Go(func() {
			_, err := c.step(host, args...)
			assert.NoError(c.b, err)
		})
	}
	steps.Wait()
}

// awaitReady asks with curl, which takes less from the others than kubectl would.
func (c contest) awaitReady(identity string) {
	c.hosts[0].Run(`for _ in $(seq 1000); do
			[ "$(curl -sk --cert "$1" "https://$2:6443/api/v1/nodes" | grep -c '"reason": "KubeletReady"')" != 3 ] || exit 0
			sleep 0.2
		done; exit 1`, identity, c.hosts[0].Address)
}

func BenchmarkKubernetes(b *testing.B) {
	const runs = 3
	images := b.TempDir()
	saveContainerImages(b, images)
	saveKubeadmImages(b, images)
	var ready, whole, plain, kubeadm, loading samples
	for range runs {
		b.Run("caravan", func(b *testing.B) {
			c := newContest(b, images)
			s := siteOf(b, c.network, c.hosts)
			s.addAll("h1", "h2", "h3")
			s.importEtcd()
			s.importContainerImages("1.34")
			whole.time(func() {
				ready.time(func() {
					s.apply(0, kubernetesFile("1.34", "", "", "")+"template: kubernetes-default", "--detach")
					c.awaitReady(protocol.HostRoot + "/etc/kubernetes/admin/admin.pem")
				})
				s.ok("cluster", "wait", "k")
			})
		})
		b.Run("script", func(b *testing.B) {
			c := newContest(b, images)
			plain.time(func() {
				c.onEach([]int{0}, "plain_api", "h1", "h2", "h3")
				for _, h := range c.hosts[1:] {
					require.NoError(b, os.CopyFS(h.Path("/opt/pki"), os.DirFS(c.hosts[0].Path("/opt/pki"))))
				}
				c.onEach([]int{0, 1, 2}, "plain_node")
				c.awaitReady("/opt/admin.pem")
			})
		})
		b.Run("kubeadm", func(b *testing.B) {
			c := newContest(b, images)
			kubeadm.time(func() {
				loading.time(func() { c.onEach([]int{0, 1, 2}, "kubeadm_node") })
				said, err := c.step(0, "kubeadm_init")
				require.NoError(b, err)
				c.onEach([]int{1, 2}, strings.Fields(said[strings.LastIndex(said, "kubeadm join"):])...)
				c.awaitReady("/opt/admin.pem")
			})
		})
	}
	require.False(b, b.Failed())
	b.Run("results", func(b *testing.B) {
		ready.report(b, "Caravan, to three Ready nodes", "s")
		whole.report(b, "Caravan, to its end, with DNS", "s")
		plain.report(b, "a plain script", "s")
		kubeadm.report(b, "kubeadm", "s")
		loading.report(b, "of which its images take", "s")
		kubeadm.against(ready, ratio).report(b, "kubeadm against Caravan", "times")
		ready.against(plain, ratio).report(b, "Caravan against the script", "times")
	})
}
