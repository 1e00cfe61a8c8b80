package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/wire"
)

func TestAPlannerSavesAPlanForLinkedClustersAndEachChangeMakesItStale(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	planner := p.as(wire.RolePlanner)
	const app = `{name: app, template: base, extra: {password: hunter22}, addons: [{name: register, block: true,
  script: 'env -i PATH="$PATH" etcdctl --endpoints "$URLS" put from-app "$WORD"',
  params: {URLS: "{{caravan:link:store:endpoint:client}}", WORD: "{{caravan:secret:word}}"}}]}`
	editScript := func(word string) {
		p.apply(0, scriptMap("post", "greet", "echo "+word)+configMap("post", `{"scriptName": "greet"}`))
	}
	editTemplate := func(description string) {
		p.apply(0, etcdFile("base", 1, "kind: ClusterTemplate\ndescription: "+description))
	}
	editScript("one")
	editTemplate("one")
	p.feed(0, "swordfish-one", "secret", "set", "word")
	p.apply(0, etcdFile("store", 1, ""))
	config := filepath.Join(p.nodeRoot(p.show("store").UID, "store-m-001"), "etc/etcd/flags")
	files := p.file("both.yaml", app+"\n---\n"+etcdFile("store", 3, ""))
	plan := filepath.Join(t.TempDir(), "plan")

	for reason, change := range map[string]func(){
		"ConfigMap greet":       func() { editScript("two") },
		"cluster template base": func() { editTemplate("two") },
		"secret word":           func() { p.feed(0, "swordfish-two", "secret", "set", "word") },
		"image etcd": func() {
			p.ok("image", "import", checkout("bin", "etcd-image"), "--name", "etcd-new", "--tag", "etcd,3.6")
		},
		"the drift on store-m-001 (etc/etcd/flags)": func() { require.NoError(t, os.WriteFile(config, []byte(readFile(t, config)+"\n\n"), 0o600)) },
	} {
		planner.ok("apply", "-f", files, "--dry-run", "--out", plan)
		planner.ok("apply", "--plan", plan, "--dry-run")
		change()
		_, differing, _ := strings.Cut(p.exits(2, "apply", "--plan", plan).text, "these differ: ")
		assert.Contains(t, differing, reason)
	}
	require.Len(t, decode[[]wire.Change](p, "cluster", "history", "store"), 1)

	markdown := planner.ok("apply", "-f", files, "--dry-run", "--out", plan, "-o", "markdown").stdout
	assert.Contains(t, markdown, "### Cluster app would be created.")
	assert.NotRegexp(t, "hunter22|swordfish", markdown+readFile(t, plan))
	assert.Contains(t, planner.exits(2, "apply", "--plan", plan).text, "needs the role member")
	assert.Contains(t, p.exits(2, "apply", "--plan", files).text, "not a whole plan")
	require.NoError(t, os.Remove(files))
	p.ok("apply", "--plan", plan)

	p.requireHealthy("store", 3)
	assert.Equal(t, "swordfish-two\n", p.ok("cluster", "exec", "store", "--", "etcdctl", "get", "from-app", "--print-value-only").stdout)
}

func TestAPruneAsksAndTrustsNoDirectoryThatItHasNotRead(t *testing.T) {
	p := startPlane(t)
	root := filepath.Dir(p.file("kept.yaml", bareFile("kept", 1, "")))
	nested := filepath.Join(root, "more", "gone.yaml")
	require.NoError(t, os.MkdirAll(filepath.Dir(nested), 0o755))
	require.NoError(t, os.WriteFile(nested, []byte(bareFile("gone", 1, "")), 0o644))
	prune := []string{"apply", "-f", root, "--set", "git", "--prune", "-R"}
	p.ok(prune...)
	uid := p.show("gone").UID

	assert.Contains(t, p.exits(2, "apply", "-f", root, "--set", "git", "--prune", "--yes").text, "pass -R")
	assert.Contains(t, p.exits(2, "apply", "-f", t.TempDir(), "--set", "git", "--prune", "--yes").text, "holds no")
	require.NoError(t, os.RemoveAll(filepath.Dir(nested)))
	require.NoError(t, os.Symlink("not-mounted", filepath.Dir(nested)))
	assert.Contains(t, p.exits(2, append(prune, "--yes")...).text, "no such file")
	require.NoError(t, os.Remove(filepath.Dir(nested)))
	assert.Contains(t, p.exits(4, append(prune, "--dry-run", "--check")...).text, "Cluster gone would be deleted")
	assert.Contains(t, p.exits(2, prune...).text, "pass --yes")
	p.requireHealthy("gone", 1)

	require.NoError(t, os.WriteFile(filepath.Join(root, "kept.yaml"), []byte(bareFile("kept", 2, "")), 0o644))
	question, answer := p.asked(prune...)
	assert.Contains(t, question, "delete cluster gone with 1 node and all their data")
	require.Zero(t, answer("y").code)
	p.requireNodes(uid)
	p.requireHealthy("kept", 2)
}
