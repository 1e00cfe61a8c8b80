package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/home"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func (p *plane) installPlugin(name, program string) {
	testkit.WriteProgram(p.t, filepath.Join(p.home.Path(home.PluginsDir), name), program)
}

func (p *plane) installRedis() {
	testkit.Program(p.t, "redis-server")
	testkit.Program(p.t, "python3")
	p.installPlugin("redis.py", readFile(p.t, checkout("examples", "plugins", "redis.py")))
}

func TestTheRedisExample(t *testing.T) {
	p := startPlane(t)
	p.installRedis()
	p.tryRedis(t)
}

func TestTheReleasedRedisPluginStillWorks(t *testing.T) {
	p := startPlane(t)
	p.installRedis()
	p.installPlugin("redis.py", readFile(t, checkout("promises", "plugins", "redis-0.1.py")))
	p.tryRedis(t)
	assert.Contains(t, p.exits(2, "cluster", "replace", "cache", "cache-primary-001", "--yes").text, "--allow-data-loss")
}

func TestRedisSwitchesOverForARestartAndForASuccessor(t *testing.T) {
	p := startPlane(t)
	p.installRedis()
	p.ok("apply", "-f", checkout("examples", "redis.yaml"))
	password := strings.TrimSpace(p.ok("cluster", "exec", "cache", "--", "printenv", "REDISCLI_AUTH").stdout)
	var servers atomic.Value
	follow := func() { servers.Store(strings.Split(p.show("cache").Endpoints["all"], ",")) }
	follow()
	redis := func(server string, args ...string) string {
		said, _ := exec.Command("redis-cli", append([]string{"--no-auth-warning", "-u", "redis://default:" + password + "@" + server}, args...)...).Output()
		return string(said)
	}
	var standInWrites atomic.Int64
	keepWriting(t, func(_ int, key string) bool {
		taker := slices.IndexFunc(servers.Load().([]string), func(server string) bool { return redis(server, "set", key, "x") == "OK\n" })
		standInWrites.Add(int64(max(taker, 0)))
		return taker >= 0
	}, func() []string { return strings.Fields(redis(servers.Load().([]string)[0], "keys", "key-*")) })

	lift := p.inject("cache", wire.PhaseVerify, "fail")
	p.apply(1, readFile(t, checkout("examples", "redis.yaml"))+"cluster_configs: {redis: {maxmemory-policy: allkeys-lru}}\n")
	lift()
	assert.Equal(t, "cache-primary-001", p.requireHealthy("cache", 3).Health.Leader)
	assert.Positive(t, standInWrites.Load())

	// One that has gone its own way must not take over.
	p.ok("cluster", "exec", "cache", "--node", "cache-replica-001", "--", "redis", "replicaof", "no", "one")
	refused := p.exits(1, "cluster", "restart", "cache", "--node", "cache-primary-001", "--ignore-check", "replication")
	assert.Contains(t, refused.text, "this node does not follow")
	p.requireHealthy("cache", 3)
	p.ok("cluster", "replace", "cache", "cache-primary-001", "--yes")
	follow()
	assert.Equal(t, "cache-primary-002", p.requireHealthy("cache", 3).Health.Leader)
}

func (p *plane) tryRedis(t *testing.T) {
	p.installPlugin("broken", "#!/bin/sh\necho oops >&2; exit 1")
	assert.Contains(t, p.ok("plugin", "list").stdout, "plugin broken, hook describe: exit status 1: oops")
	assert.NotContains(t, p.ok("plugin", "check", "redis").stdout, "yellow")

	require.NoError(t, os.CopyFS(filepath.Join(p.home.Path(home.PluginsDir), "redis.templates"), os.DirFS(checkout("examples", "plugins", "redis.templates"))))
	p.ok("template", "sync")
	p.ok("cluster", "create", "cache", "--template", "redis-default")
	file := readFile(t, checkout("examples", "redis.yaml"))
	p.ok("cluster", "exec", "cache", "--", "redis", "set", "k", "v")
	p.ok("cluster", "scale", "cache", "replica=3")
	view := p.requireHealthy("cache", 4)
	assert.Equal(t, "v\n", p.ok("cluster", "exec", "cache", "--node", "cache-replica-003", "--", "redis", "get", "k").stdout)

	text := p.apply(1, strings.Replace(file, "count: 2", "count: 3", 1)+"cluster_configs: {redis: {maxmemory-policy: wishful}}\n").text
	assert.Contains(t, text, "wishful")
	assert.Equal(t, servicePIDs(view)["cache-primary-001"], servicePIDs(p.requireHealthy("cache", 4))["cache-primary-001"])
	p.apply(0, file, "--yes")
	p.requireHealthy("cache", 3)
}

func TestAnEtcdConfigFileBecomesACluster(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	file := p.file("etcd.conf.yml", "\uFEFF"+strings.ReplaceAll(readFile(t, checkout("internal", "plugin", "builtin", "testdata", "etcd.conf.yml")), "\n", "\r\n"))
	create := []string{"cluster", "convert", "--plugin", "etcd", "--name", "db", file, "--create", "--flavor", "member=m1.tiny"}
	p.ok(create...)
	assert.Contains(t, p.requireHealthy("db", 3).Endpoints["client"], "https://")
	assert.Contains(t, p.exits(1, "cluster", "exec", "db", "--", "etcdctl", "put", "k", strings.Repeat("x", 5000)).text, "request is too large")
	assert.Contains(t, p.exits(2, create...).text, "already exists")
}

func TestAntiAffinityWarnsOnOneHost(t *testing.T) {
	p := startPlane(t)
	file := strings.Replace(bareFile("b", 2, ""), "count:", "anti_affinity_group: apart, count:", 1)
	for _, flags := range [][]string{{"--dry-run"}, nil} {
		assert.Contains(t, p.apply(0, file, flags...).text, "Warning: members of the anti-affinity group apart share a host")
	}
}
