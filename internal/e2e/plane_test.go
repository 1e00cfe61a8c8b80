package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"

	"caravan/internal/control/home"
	"caravan/internal/store"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

// plane is a control plane with a home of its own.
type plane struct {
	t      testing.TB
	home   home.Home
	faults string
	env    []string
	// programs is where they are, if not in this checkout's bin.
	programs string
	// user runs them, if that is not the test's own.
	user *syscall.Credential
	// database is set once the records are in PostgreSQL.
	database string
	// namespace is set if it is not the default one in Temporal.
	namespace string
	// dial is set if it is in a network of its own.
	dial testnet.Dial
}

func checkout(parts ...string) string {
	path, _ := filepath.Abs(filepath.Join("..", "..", filepath.Join(parts...)))
	return path
}

// startPlane runs the test in parallel with others, and checks at its end that nothing is left.
func startPlane(t testing.TB, env ...string) *plane {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	return newPlane(t, env...)
}

func newPlane(t testing.TB, env ...string) *plane {
	p := preparePlane(t, env...)
	p.up()
	return p
}

func preparePlane(t testing.TB, env ...string) *plane {
	require.FileExists(t, checkout("bin", "caravan"), "run these tests with make test")
	// The name has what breaks careless shell lines and database URLs.
	p := &plane{t: t, home: home.Home(filepath.Join(t.TempDir(), "my home%20#1")), faults: t.TempDir()}
	p.env = append([]string{"CARAVAN_HOME=" + string(p.home), "CARAVAN_FAULTS=" + p.faults}, env...)
	t.Cleanup(p.destroy)
	return p
}

func (p *plane) up() { p.ok("up", "--detach", "--port", "0") }

func (p *plane) destroy() {
	if p.t.Failed() {
		log, _ := os.ReadFile(p.home.Path(home.LogFile))
		p.t.Logf("the worker's log ends:\n%s", log[max(0, len(log)-3000):])
	}
	_ = os.RemoveAll(p.faults)
	owners, _ := os.ReadDir(p.home.Path(home.NodesDir))
	down := []string{"down", "--destroy", "--yes"}
	if p.database != "" {
		down = down[:1]
	}
	done := p.run(down...)
	assert.Zero(p.t, done.code, done.text)
	if running, up := p.home.Running(); !assert.False(p.t, up) {
		running.Process.Signal(syscall.SIGKILL)
	}
	for _, owner := range owners {
		for _, process := range processesOf(owner.Name()) {
			command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", process.PID))
			p.t.Errorf("process %d of %s is left: %q", process.PID, owner.Name(), command)
			process.Signal(syscall.SIGKILL)
		}
	}
}

type result struct {
	code   int
	stdout string
	// text is standard error followed by standard output.
	text string
}

// environment leaves out the developer's own settings, which may name real servers.
// Rolls do not soak unless a cluster asks for it: a fixed wait would slow the tests, and hide what benchmarks measure.
func (p *plane) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(assignment string) bool {
		return slices.ContainsFunc([]string{"CARAVAN_", "TEMPORAL_", "PG", "AWS_"}, func(prefix string) bool {
			return strings.HasPrefix(assignment, prefix)
		})
	})
	// Images that wrap etcd need the real one, even in a checkout that is closed to the services' account.
	own := []string{"TEMPORAL_CONFIG_FILE=" + os.DevNull, "CARAVAN_SOAK_SECONDS=0", "WRAPPED_HOME=" + checkout("bin", "etcd-image")}
	return slices.Concat(inherited, own, p.env)
}

func (p *plane) run(args ...string) result {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(cmp.Or(p.programs, checkout("bin")), "caravan"), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.environment(), &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.user}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return result{code: -1, text: err.Error()}
	}
	return result{code: cmd.ProcessState.ExitCode(), stdout: stdout.String(), text: stderr.String() + stdout.String()}
}

// exits runs a command that must end with a code.
func (p *plane) exits(code int, args ...string) result {
	p.t.Helper()
	done := p.run(args...)
	require.Equal(p.t, code, done.code, "caravan %s\n%s", strings.Join(args, " "), done.text)
	return done
}

func (p *plane) ok(args ...string) result {
	p.t.Helper()
	return p.exits(0, args...)
}

func decode[T any](p *plane, args ...string) (value T) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.ok(append([]string{"-o", "json"}, args...)...).stdout), &value))
	return value
}

func (p *plane) show(name string) wire.ClusterView {
	p.t.Helper()
	return decode[wire.ClusterView](p, "cluster", "show", name)
}

func (p *plane) lastChange(name string) wire.ChangeProgress {
	p.t.Helper()
	return decode[wire.ChangeProgress](p, "change", "show", name)
}

func (p *plane) status() wire.ServerStatus { return decode[wire.ServerStatus](p, "status") }

// as returns the plane as someone with a role sees it.
func (p *plane) as(role string) *plane {
	token := strings.TrimSpace(p.ok("token", "create", role, "--role", role).stdout)
	return &plane{t: p.t, env: []string{"CARAVAN_URL=" + p.status().APIURL, "CARAVAN_TOKEN=" + token}}
}

// file writes a file in a new directory and returns its path.
func (p *plane) file(name, content string) string {
	dir := p.t.TempDir()
	if p.user != nil {
		dir = openDir(p.t)
	}
	path := filepath.Join(dir, name)
	testkit.WriteProgram(p.t, path, content)
	return path
}

// openDir makes a directory that the services' account can write to.
func openDir(t testing.TB) string {
	dir, err := os.MkdirTemp("/tmp", "caravan-open")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}

func (p *plane) apply(code int, content string, flags ...string) result {
	p.t.Helper()
	return p.exits(code, append([]string{"apply", "-f", p.file("cluster.yaml", content)}, flags...)...)
}

// inject makes a phase "fail" or "hang", and returns what ends that.
func (p *plane) inject(name string, phase wire.Phase, fault string) (lift func()) {
	path := filepath.Join(p.faults, name+"."+string(phase))
	_ = os.Remove(path + ".reached")
	require.NoError(p.t, os.WriteFile(path, []byte(fault), 0o644))
	return func() { require.NoError(p.t, os.Remove(path)) }
}

func (p *plane) awaitHang(name string, phase wire.Phase) {
	p.t.Helper()
	testkit.Await(p.t, name+" hangs in "+string(phase), func() bool {
		_, err := os.Stat(filepath.Join(p.faults, name+"."+string(phase)+".reached"))
		return err == nil
	})
}

func (p *plane) killWorker() {
	running, up := p.home.Running()
	require.True(p.t, up)
	kill(p.t, running.Process)
}

func (p *plane) store() *store.Store {
	key, err := hex.DecodeString(strings.TrimSpace(readFile(p.t, p.home.Path(home.SecretKey))))
	require.NoError(p.t, err)
	records, err := store.Open(p.t.Context(), cmp.Or(p.database, p.home.Path(home.Database)), key)
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = records.Close() })
	return records
}

func (p *plane) temporal() client.Client { return p.dialTemporal(p.status().TemporalAddress) }

func (p *plane) dialTemporal(address string) client.Client {
	options := client.Options{HostPort: address, Namespace: p.namespace, Identity: "test", Logger: quiet{}}
	if p.dial != nil {
		dial := func(ctx context.Context, address string) (net.Conn, error) { return p.dial(ctx, "tcp", address) }
		options.ConnectionOptions.DialOptions = []grpc.DialOption{grpc.WithContextDialer(dial)}
	}
	temporal, err := client.Dial(options)
	require.NoError(p.t, err)
	p.t.Cleanup(temporal.Close)
	return temporal
}

type quiet struct{}

func (quiet) Debug(string, ...any) {}
func (quiet) Info(string, ...any)  {}
func (quiet) Warn(string, ...any)  {}
func (quiet) Error(string, ...any) {}

func readFile(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}
