package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/sys/wait"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func etcdFile(name string, members int, more string) string {
	return fmt.Sprintf("name: %s\nplugin_name: etcd\nplugin_version: 3.6\nnode_groups: [{name: m, node_processes: [etcd], count: %d}]\n%s\n", name, members, more)
}

func bareFile(name string, nodes int, more string) string {
	return fmt.Sprintf("name: %s\nplugin_name: bare\nplugin_version: 1\nnode_groups: [{name: n, count: %d}]\n%s\n", name, nodes, more)
}

func (p *plane) importEtcd() {
	p.ok("image", "import", checkout("bin", "etcd-image"), "--name", "etcd", "--tag", "etcd,3.6")
}

// importWrappedEtcd imports an image whose etcd runs some shell code before the real one.
func (p *plane) importWrappedEtcd(name, code string) {
	p.importWrappers(name, "if [ \"$1\" != --version ]; then\n"+code+"\nfi", "")
}

// importEtcdCalled imports an image whose etcd says that it is of some release.
func (p *plane) importEtcdCalled(release string) {
	p.importWrappers("etcd-"+release, `[ "$1" != --version ] || exec echo "etcd Version: `+release+`"`, "")
}

// importWrappers imports an image whose etcd and etcdctl each run some shell code before the program in $real.
func (p *plane) importWrappers(name, server, client string) {
	dir := p.t.TempDir()
	for program, code := range map[string]string{"etcd": server, "etcdctl": client} {
		script := fmt.Sprintf("#!/bin/sh\nreal='%s'\n%s\nexec \"$real\" \"$@\"\n", checkout("bin", "etcd-image", program), code)
		testkit.WriteProgram(p.t, filepath.Join(dir, program), script)
	}
	p.ok("image", "import", dir, "--name", name)
}

// startEtcd gives a plane with a healthy three-member cluster called db, under a writing client.
func startEtcd(t *testing.T) (*plane, wire.ClusterView) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 3, ""))
	view := p.requireHealthy("db", 3)
	p.writeToEtcd(view, http.DefaultTransport)
	return p, view
}

func (p *plane) etcdctl(name string, args ...string) string {
	p.t.Helper()
	return p.ok(append([]string{"cluster", "exec", name, "--", "etcdctl"}, args...)...).stdout
}

func (p *plane) members(name string) string { return p.etcdctl(name, "member", "list") }

func (p *plane) writeToEtcd(view wire.ClusterView, transport http.RoundTripper) (stop func()) {
	client := &http.Client{Transport: transport, Timeout: 2 * time.Second}
	endpoints := strings.Split(view.Endpoints["client"], ",")
	return keepWriting(p.t, func(i int, key string) bool {
		body, _ := json.Marshal(map[string][]byte{"key": []byte(key), "value": []byte("x")})
		response, err := client.Post(endpoints[i%len(endpoints)]+"/v3/kv/put", "application/json", bytes.NewReader(body))
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, func() []string {
		return strings.Fields(p.etcdctl(view.Name, "get", "key-", "--prefix", "--keys-only"))
	})
}

// keepWriting writes keys until it is stopped or the test ends, and then checks that every acknowledged one can be read.
func keepWriting(t testing.TB, write func(i int, key string) bool, readAll func() []string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var acknowledged []string
	first, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; wait.Sleep(ctx, 20*time.Millisecond); i++ {
			if key := fmt.Sprintf("key-%06d", i); write(i, key) {
				if acknowledged = append(acknowledged, key); len(acknowledged) == 1 {
					close(first)
				}
			}
		}
	}()
	testkit.Await(t, "a write is acknowledged", func() bool {
		select {
		case <-first:
			return true
		default:
			return false
		}
	})
	stop = sync.OnceFunc(func() {
		cancel()
		if <-stopped; !t.Failed() {
			require.Subset(t, readAll(), acknowledged, "an acknowledged write was lost")
			t.Logf("all %d acknowledged writes were read back", len(acknowledged))
		}
	})
	t.Cleanup(stop)
	return stop
}
