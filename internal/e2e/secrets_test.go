package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/home"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// feed runs a command with text on its standard input.
func (p *plane) feed(code int, input string, args ...string) string {
	p.t.Helper()
	cmd := exec.Command(filepath.Join(cmp.Or(p.programs, checkout("bin")), "caravan"), args...)
	cmd.Env, cmd.Stdin = p.environment(), strings.NewReader(input)
	output, _ := cmd.CombinedOutput()
	require.Equal(p.t, code, cmd.ProcessState.ExitCode(), "caravan %s\n%s", strings.Join(args, " "), output)
	return string(output)
}

// watchCommandLines reads those of all processes again and again. The function that it returns stops, and lists those with a word.
func watchCommandLines(t *testing.T, word string) func() []string {
	var found []string
	var watching sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	watching.Go(func() {
		for wait.Sleep(ctx, 20*time.Millisecond) {
			paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, path := range paths {
				if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(word)) {
					found = append(found, string(line))
				}
			}
		}
	})
	return func() []string {
		stop()
		watching.Wait()
		return found
	}
}

func TestASecretReachesItsNodesAndAppearsNowhereElse(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	// Every value has this word in it.
	word := "hush" + rand.Text()
	first, second := word+`-1-'"$(id)\é`, word+"-2"
	key := "-----BEGIN TEST-----\n" + word + "-line\n-----END TEST-----\n"
	commandLines := watchCommandLines(t, word)
	var said []string
	say := func(text string) string {
		said = append(said, text)
		return text
	}

	const script = `printf %s "${KEY}" >key; echo "got $KEY"; echo "$KEY" | sed -n 2p >&2`
	file := scriptMap("post", "keep", script) + configMap("post", `{"scriptName": "keep", "params": {"KEY": "{{caravan:secret:key}}"}}`) +
		etcdFile("db", 2, `cluster_configs:
  etcd: {auth: true, root-password: "{{caravan:secret:root}}"}
  etcd.unlisted: {cors: "http://{{caravan:secret:origin}}:80"}
addons: [{name: a, block: true, script: 'echo "$ROOT"; ! rm fail', undo: "echo undone", params: {ROOT: "{{caravan:secret:root}}"}}]`)
	assert.Contains(t, p.apply(2, file, "--dry-run").text, "the project has no secret root")
	assert.Contains(t, p.apply(2, etcdFile("db", 1, "description: {{caravan:secret:root}}")).text, "in quotes")
	assert.Contains(t, say(p.feed(0, "two "+word+" \n", "secret", "set", "root")), "ends with white space")
	say(p.feed(0, key, "secret", "set", "key"))
	say(p.feed(0, word, "secret", "set", "origin"))
	assert.Contains(t, say(p.apply(2, file, "--dry-run").text), "it holds white space")
	say(p.feed(0, "\uFEFF"+first+"\r\n", "secret", "set", "root"))
	say(p.apply(0, file, "--dry-run").text)
	say(p.apply(0, file).text)
	view := p.requireHealthy("db", 2)
	root := p.nodeRoot(view.UID, "db-m-001")
	assert.Equal(t, key, readFile(t, root, "key"))
	assert.Contains(t, readFile(t, root, "var", "log", "etcd.log"), "http://"+word, "etcd has taken the setting, and logs it")
	assert.Contains(t, say(p.ok("hook", "logs", "db").text), "got ********")
	assert.Contains(t, p.exits(2, "secret", "delete", "root").text, "used by cluster db")
	assert.Contains(t, p.exits(2, "cluster", "credentials", "db", "--dir", t.TempDir()).text, "never shown")
	backup := p.backUpCluster("db")

	assert.Contains(t, say(p.feed(0, second, "secret", "set", "root")), "Cluster db keeps generation 2")
	assert.Contains(t, say(p.apply(0, file, "--dry-run").text), `secret root: "generation 2" -> "generation 3"`)
	say(p.apply(0, file, "--dry-run", "-o", "json").text)
	require.NoError(t, os.WriteFile(filepath.Join(root, "fail"), nil, 0o600))
	say(p.apply(1, file).text)
	assert.Equal(t, wire.StateRolledBack, p.lastChange("db").State)
	takes := func(password string) bool {
		put := exec.Command(checkout("bin", "etcd-image", "etcdctl"), "put", "k", "v", "--endpoints", view.Endpoints["client"], "--user", "root")
		put.Env = []string{"ETCDCTL_PASSWORD=" + password}
		return put.Run() == nil
	}
	assert.True(t, takes(first), "the rollback has put the old value back")
	assert.False(t, takes(second))
	say(p.apply(0, file).text)
	assert.True(t, takes(second))
	assert.False(t, takes(first))
	say(p.ok("cluster", "restore", "db", "--from", backup.ID, "--yes").text)
	assert.True(t, takes(second), "the backup's data had the first")

	for _, command := range []string{"secret list", "hook logs db", "hook render db post", "hook list", "cluster backups", "cluster health db"} {
		say(p.ok(strings.Fields(command)...).text)
		say(p.ok(strings.Fields(command + " -o json")...).text)
	}
	assert.NotContains(t, strings.Join(said, "\n"), word)
	p.requireHidden(p, "db", word)
	assert.Empty(t, commandLines())
	var stored []string
	for _, pattern := range []string{home.Database + "*", home.TemporalDir + "/*.db*"} {
		found, err := fs.Glob(os.DirFS(string(p.home)), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found, pattern)
		stored = append(stored, found...)
	}
	for _, name := range stored {
		assert.False(t, strings.Contains(readFile(t, string(p.home), name), word), "the value is in %s", name)
	}
}
