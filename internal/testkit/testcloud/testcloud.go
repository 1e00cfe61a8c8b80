// Package testcloud runs Debian's own Keystone, Placement, Glance, Neutron, Nova and Cinder in a test's network.
// Only the hypervisor and the storage are simulated: a server is a set of namespaces that runs its user data.
package testcloud

import (
	"bufio"
	"bytes"
	"embed"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
)

//go:embed services/*.py services/*.sh
var services embed.FS

// The addresses that services/up.sh and services/seed.py have too.
const (
	Keystone    = "http://127.0.0.1:15000"
	novaInFront = "127.0.0.1:15004"
	novaItself  = "http://127.0.0.1:15014"
)

// Cloud has the project and the user demo, the images guest and guest-2, and the networks private and public.
// Its flavors are small, medium, roomy with ephemeral disk and swap, and huge, which fits no host.
type Cloud struct {
	t testing.TB
	// SecureURL is Keystone's behind TLS, and CAFile has the certificate for that.
	SecureURL, CAFile string
	interceptor       atomic.Pointer[Interceptor]
}

// Interceptor stands in front of Nova's API, which it may call or not.
type Interceptor func(w http.ResponseWriter, r *http.Request, nova http.Handler)

// Start makes a new cloud, whose servers are in the network. Only the goroutine that has made that may call it.
func Start(t testing.TB, network *testnet.Network) *Cloud {
	root := os.Getenv("OPENSTACK_ROOT")
	if _, err := os.Stat(filepath.Join(root, "unpacked")); err != nil {
		testkit.Missing(t, "OpenStack, in OPENSTACK_ROOT,")
	}
	for _, program := range []string{"openstack", "curl", "losetup", "mkfs.ext4", "setpriv"} {
		testkit.Program(t, program)
	}
	c := &Cloud{t: t}
	c.startProxies(network.Dialer())
	c.startServices(root)
	return c
}

func (c *Cloud) startServices(root string) {
	t := c.t
	code := t.TempDir()
	files, err := fs.Sub(services, "services")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(code, files))
	// Not t.TempDir, whose name is too long for a socket.
	state, err := os.MkdirTemp("", "caravan-cloud")
	require.NoError(t, err)
	cmd := exec.Command("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--propagation", "private",
		"bash", filepath.Join(code, "up.sh"), root, state)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + state}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	mains, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop := func() {
		_ = mains.Close()
		_ = cmd.Wait()
		_ = os.Remove(state)
	}
	t.Cleanup(func() {
		if t.Failed() {
			errors, _ := exec.Command("sh", "-c", `grep -h ERROR "$0"/* | cut -c 1-300 | tail -n 15`,
				fmt.Sprintf("/proc/%d/root%s/log", cmd.Process.Pid, state)).Output()
			t.Logf("the cloud's last errors:\n%s", errors)
		}
		stop()
	})
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "up\n" {
		stop()
		t.Fatalf("the cloud does not start: %s", &stderr)
	}
}

func proxyTo(target string, dial testnet.Dial) *httputil.ReverseProxy {
	address, _ := url.Parse(target)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport = &http.Transport{DialContext: dial, DisableKeepAlives: true}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return proxy
}

func (c *Cloud) startProxies(dial testnet.Dial) {
	t := c.t
	secure := httptest.NewTLSServer(proxyTo(Keystone, dial))
	t.Cleanup(secure.Close)
	c.SecureURL = secure.URL
	c.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(c.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o644))

	nova := proxyTo(novaItself, dial)
	listener, err := net.Listen("tcp", novaInFront)
	require.NoError(t, err)
	front := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		intercept := c.interceptor.Load()
		if intercept == nil || !strings.Contains(r.UserAgent(), "caravan") {
			nova.ServeHTTP(w, r)
			return
		}
		(*intercept)(w, r, nova)
	})}
	go func() { _ = front.Serve(listener) }()
	t.Cleanup(func() { _ = front.Close() })
}

// Intercept takes Caravan's calls to Nova, until it is lifted. The openstack client gets through.
func (c *Cloud) Intercept(intercept Interceptor) (lift func()) {
	c.interceptor.Store(&intercept)
	return func() { c.interceptor.Store(nil) }
}

// Environment is the openrc of a user whose project has the same name.
func Environment(user string) []string {
	return []string{
		"OS_AUTH_URL=" + Keystone + "/v3", "OS_USERNAME=" + user, "OS_PASSWORD=secret", "OS_PROJECT_NAME=" + user, "OS_REGION_NAME=RegionOne",
		"OS_USER_DOMAIN_NAME=Default", "OS_PROJECT_DOMAIN_NAME=Default", "OS_IDENTITY_API_VERSION=3",
	}
}

// Client gives some command lines to the real openstack client, as the user demo. It takes seconds to start.
func (c *Cloud) Client(lines ...string) string {
	c.t.Helper()
	const script = `import shlex, sys
from openstackclient import shell
for line in sys.argv[1:]:
    if shell.main(shlex.split(line)):
        sys.exit(line + " has failed")`
	return c.python(script, lines...)
}

func (c *Cloud) python(script string, args ...string) string {
	c.t.Helper()
	cmd := exec.Command("/usr/bin/python3", append([]string{"-W", "ignore", "-c", script}, args...)...)
	cmd.Env = append(Environment("demo"), "HOME="+c.t.TempDir(), "OS_COMPUTE_API_VERSION=2.67")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	said, err := cmd.Output()
	require.NoError(c.t, err, stderr.String())
	return strings.TrimSpace(string(said))
}

// Holdings names all that the project has, but for its default security group.
func (c *Cloud) Holdings() []string {
	c.t.Helper()
	said := c.Client("server list -n -f value -c Name", "volume list -f value -c Name", "port list -f value -c ID",
		"server group list -f value -c Name", "security group list -f value -c Name", "floating ip list -f value -c ID")
	var names []string
	for name := range strings.FieldsSeq(said) {
		if name != "default" {
			names = append(names, name)
		}
	}
	return names
}

// Reserve gives a volume an attachment for a server that does not exist.
func (c *Cloud) Reserve(volumeID string) {
	c.t.Helper()
	const script = `import openstack, sys, uuid
attachment = {"volume_uuid": sys.argv[1], "instance_uuid": str(uuid.uuid4())}
openstack.connect().block_storage.post("/attachments", json={"attachment": attachment}, microversion="3.27").raise_for_status()`
	c.python(script, volumeID)
}
