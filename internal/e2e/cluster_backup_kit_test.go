package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/control/home"
	"caravan/internal/sys/proc"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func (p *plane) backUpCluster(name string) wire.ClusterBackup {
	p.t.Helper()
	return decode[wire.ClusterBackup](p, "cluster", "backup", name)
}

func (p *plane) backups(name string) []wire.ClusterBackup {
	p.t.Helper()
	return decode[[]wire.ClusterBackup](p, "cluster", "backups", name)
}

// awaitBackup waits until a backup is neither being taken nor verified.
func (p *plane) awaitBackup(of wire.ClusterBackup) (backup wire.ClusterBackup) {
	p.t.Helper()
	testkit.Await(p.t, "backup "+of.ID+" is at rest", func() bool {
		for _, backup = range p.backups(of.Cluster) {
			if backup.ID == of.ID {
				return !backup.IsBusy()
			}
		}
		return false
	})
	return backup
}

// backupFiles lists the files in the home's place for backups whose names match a pattern.
func (p *plane) backupFiles(pattern string) []string {
	dir := p.home.Path(home.BackupsDir)
	names, err := fs.Glob(os.DirFS(dir), pattern)
	require.NoError(p.t, err)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// destroyNode leaves nothing of a local node.
func (p *plane) destroyNode(view wire.ClusterView, node string) {
	p.switchOff(view.UID, node)
	testkit.Await(p.t, node+" is gone", func() bool { return os.RemoveAll(p.nodeRoot(view.UID, node)) == nil })
	// The worker may have started its agent again meanwhile.
	kill(p.t, proc.Marked(protocol.NodeIDVariable)[cluster.NodeID(view.UID, node)]...)
}

// killAtEach starts a command, and kills the worker in each phase in turn, when the work is done and not yet reported.
func (p *plane) killAtEach(name string, phases []wire.Phase, args ...string) result {
	p.t.Helper()
	var lifts []func()
	for _, phase := range phases {
		lifts = append(lifts, p.inject(name, phase, "hang"))
	}
	started := p.ok(append(args, "--detach")...)
	for i, phase := range phases {
		p.awaitHang(name, phase)
		p.killWorker()
		lifts[i]()
		p.up()
	}
	return started
}

// etcdClient is etcdctl with the credentials that a cluster had when they were saved.
type etcdClient struct {
	t    testing.TB
	dir  string
	args []string
}

func (p *plane) saveEtcdClient(name string) etcdClient {
	c := etcdClient{t: p.t, dir: p.t.TempDir()}
	p.ok("cluster", "credentials", name, "--dir", c.dir)
	login := strings.TrimSpace(readFile(p.t, c.dir, "root-login"))
	c.args = []string{"--cacert", "ca.pem", "--cert", "client.pem", "--key", "client-key.pem", "--user", login}
	return c
}

func (c etcdClient) command(view wire.ClusterView, args ...string) *exec.Cmd {
	all := slices.Concat(c.args, []string{"--endpoints", view.Endpoints["client"]}, args)
	command := exec.Command(checkout("bin", "etcd-image", "etcdctl"), all...)
	command.Dir = c.dir
	return command
}

func (c etcdClient) run(view wire.ClusterView, args ...string) string {
	c.t.Helper()
	output, err := c.command(view, args...).CombinedOutput()
	require.NoError(c.t, err, string(output))
	return strings.TrimSpace(string(output))
}

func (c etcdClient) keys(view wire.ClusterView) []string {
	c.t.Helper()
	return strings.Fields(c.run(view, "get", "", "--prefix", "--keys-only"))
}

func (c etcdClient) revision(view wire.ClusterView) int64 {
	var answer struct{ Header struct{ Revision int64 } }
	require.NoError(c.t, json.Unmarshal([]byte(c.run(view, "get", "/", "-w", "json")), &answer))
	return answer.Header.Revision
}

func (p *plane) etcdKeys(name string) []string {
	p.t.Helper()
	return strings.Fields(p.etcdctl(name, "get", "", "--prefix", "--keys-only"))
}

// clientTransport calls a cluster with the certificates that it gives its clients.
func (p *plane) clientTransport(name string) *http.Transport {
	dir := p.t.TempDir()
	p.ok("cluster", "credentials", name, "--dir", dir)
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "client.pem"), filepath.Join(dir, "client-key.pem"))
	require.NoError(p.t, err)
	roots := x509.NewCertPool()
	require.True(p.t, roots.AppendCertsFromPEM([]byte(readFile(p.t, dir, "ca.pem"))))
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}}
}
