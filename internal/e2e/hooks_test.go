package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/document"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func scriptMap(stage, name, text string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: user-system, labels: {bke.%sprocess.script: \"true\"}}\ndata: {%[1]s: %[3]s}\n---\n",
		name, stage, document.ValueOf(text))
}

func configMap(stage string, entries ...string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %sprocess-all-config, namespace: user-system}\ndata: {config.json: %s}\n---\n",
		stage, document.ValueOf(`{"scripts": [`+strings.Join(entries, ",")+`]}`))
}

// outcomes lists how the last scripts went on a node, as "script status output".
func (p *plane) outcomes(name, node string) (lines []string) {
	for _, log := range decode[[]wire.ScriptLog](p, "hook", "logs", name, "--node", node) {
		lines = append(lines, strings.TrimSpace(log.Script+" "+log.Status+" "+log.Output))
	}
	return lines
}

func TestScriptsAndAddonsRunAtTheirMoments(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	const moment = "#!/bin/bash\n[[ -e etc/etcd/flags ]] && echo -n 'configured '\n[[ -e bin/prefixes ]] && echo -n 'addon '\necho \"${NODE_IP} ${REPO} ${UNKNOWN:-x} $NODE_GROUP\"\nsleep 600 &\n"
	entry := `{"scriptName": "%s.sh", "order": 10, "params": {"REPO": "http://repo.local"}}`
	p.ok("apply", "-f", p.file("deal.yaml", scriptMap("pre", "init.sh", moment)+scriptMap("post", "clean.sh", strings.ReplaceAll(moment, "\n", "\r\n"))),
		"-f", p.file("cfg.yaml", configMap("pre", fmt.Sprintf(entry, "init"))+configMap("post", fmt.Sprintf(entry, "clean"))))
	example := checkout("examples", "addons", "etcd-prefixes.yaml")
	assert.Contains(t, p.ok("apply", "-f", example, "--dry-run").stdout, "pre: init.sh\n      addons: install addon prefixes\n      post: clean.sh")
	p.ok("apply", "-f", example)
	view := p.requireHealthy("counted", 3)
	for node := range view.Nodes() {
		ran, rest := p.outcomes("counted", node.Name), node.IP+" http://repo.local x member"
		require.Len(t, ran, 3)
		assert.Equal(t, []string{"init.sh succeeded " + rest, "clean.sh succeeded configured addon " + rest}, []string{ran[0], ran[2]})
		rendered := decode[[]wire.RenderedScript](p, "hook", "render", "counted", "pre", "--node", node.Name)
		assert.Equal(t, rendered[0].Text, readFile(t, node.Root, "etc/bkeagent/scripts/init.sh"))
	}
	id := p.lastChange("counted").ID
	p.replay("create-with-scripts", id, "")
	p.replay("hook-run", id+"/pre", "")

	for _, key := range []string{"/registry/pods/a", "/registry/pods/b/c", "lock"} {
		p.ok("cluster", "exec", "counted", "--", "etcdctl", "put", key, "value")
	}
	counts := p.ok("cluster", "exec", "counted", "--", "prefixes").stdout
	assert.Equal(t, []string{"2", "/registry/pods/", "1", "lock"}, strings.Fields(counts))
	without, _, _ := strings.Cut(readFile(t, example), "addons:")
	p.apply(0, without)
	p.exits(127, "cluster", "exec", "counted", "--", "prefixes")
}

func TestEachScriptRunsOncePerNodeWhoeverIsKilled(t *testing.T) {
	p, shared := startPlane(t), t.TempDir()
	record := fmt.Sprintf(`echo "${NODE_NAME} ${WORD}" >>'%s/ran'`, shared)
	hold := fmt.Sprintf("%s\nuntil [ -e '%s/go' ]; do sleep 0.1; done\n%[1]s", record, shared)
	p.apply(0, scriptMap("pre", "record", record)+scriptMap("pre", "hold", hold)+configMap("pre",
		`{"scriptName": "record", "order": 3, "params": {"WORD": "last"}}`, `{"scriptName": "record", "params": {"WORD": "first"}}`, `{"scriptName": "hold", "params": {"WORD": "held"}}`))
	ran := func(node string) (words []string) {
		text, _ := os.ReadFile(filepath.Join(shared, "ran"))
		for line := range strings.Lines(string(text)) {
			if word, ok := strings.CutPrefix(line, node+" "); ok {
				words = append(words, strings.TrimSpace(word))
			}
		}
		return words
	}
	p.apply(0, bareFile("b", 2, ""), "--detach")
	testkit.Await(t, "both nodes are in mid-script", func() bool { return len(ran("b-n-001"))+len(ran("b-n-002")) == 4 })
	uid := p.show("b").UID
	p.killWorker()
	kill(t, p.recorded(uid, "b-n-001", protocol.AgentRecord))
	p.up()
	kill(t, p.recorded(uid, "b-n-002", protocol.AgentRecord))
	require.NoError(t, os.WriteFile(filepath.Join(shared, "go"), nil, 0o600))
	p.ok("cluster", "wait", "b")
	p.ok("cluster", "scale", "b", "n=3")
	p.ok("cluster", "replace", "b", "b-n-001", "--yes")
	for i := range 4 {
		assert.Equal(t, []string{"first", "held", "held", "last"}, ran(fmt.Sprint("b-n-00", i+1)))
	}
}

func TestBadValuesSkipTheirScriptLoudly(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, ""))
	var entries, want []string
	for _, value := range []string{"a;b", "$(id)", "`id`", `"`, "'", "a\nid", "a\tb", strings.Repeat("x", 4097)} {
		entries, want = append(entries, fmt.Sprintf(`{"scriptName": "s", "params": {"V": %s}}`, document.ValueOf(value))), append(want, "s skipped")
	}
	entries = append(entries, `{"scriptName": "absent"}`, `{"scriptName": "s", "target": {"groups": ["other"]}}`,
		fmt.Sprintf(`{"scriptName": "s", "params": {"V": "%s"}, "target": {"clusters": ["b"]}}`, strings.Repeat("x", 4096)))
	files := scriptMap("post", "s", "printf %s '${V}' | wc -c") + configMap("post", entries...)
	assert.Contains(t, p.apply(2, files, "--strict").text, `s would be skipped: the value of V holds ";"`)
	assert.Equal(t, "[]\n", p.ok("hook", "list", "-o", "json").stdout)
	for _, said := range []string{p.apply(0, files).text, p.ok("hook", "run", "b", "post", "--dry-run").text, p.ok("hook", "run", "b", "post").text, p.ok("hook", "list").text} {
		assert.Contains(t, said, "skipped: the value of V has 4097 bytes")
	}
	assert.Equal(t, append(want, "absent skipped", "s succeeded 4096"), p.outcomes("b", "b-n-001"))
	p.exits(2, "hook", "run", "b", "post", "--strict")
	p.ok("hook", "delete", "postprocess-all-config")
	assert.Contains(t, p.ok("hook", "run", "b", "post").text, "no post-process script")
}

func TestAFailingScriptRollsBackAndNamesWhatStays(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, ""))
	scripts := scriptMap("pre", "mark", "touch mark") + scriptMap("pre", "unmark", "rm mark; echo gone") + scriptMap("pre", "hang", "sleep 600") +
		scriptMap("pre", "flaky", "echo >>tries; [ $(wc -l <tries) -ge 2 ]") + scriptMap("pre", "fail", "echo no luck; exit 4")
	p.apply(0, scripts+configMap("pre", `{"scriptName": "mark", "undo": "unmark"}`, `{"scriptName": "flaky", "retries": 1}`,
		`{"scriptName": "hang", "timeout": 0.2, "onFailure": "continue"}`, `{"scriptName": "fail"}`, `{"scriptName": "mark"}`))
	want := []string{"mark succeeded", "flaky succeeded", "hang failed", "fail failed no luck", "mark not_run", "undo mark succeeded gone"}

	assert.Contains(t, p.exits(1, "cluster", "scale", "b", "n=2").text, "b-n-002: fail: exit status 4\n  | no luck")
	view := p.requireHealthy("b", 1)
	assert.Equal(t, want, p.outcomes("b", "b-n-002"))

	assert.Contains(t, p.exits(3, "hook", "run", "b", "pre").text, "b-n-001: not undone: flaky ran, and has no undo")
	assert.Equal(t, want, p.outcomes("b", "b-n-001"))
	assert.NoFileExists(t, filepath.Join(p.nodeRoot(view.UID, "b-n-001"), "mark"))
	assert.Equal(t, 1, p.requireHealthy("b", 1).Revision)

	p.apply(0, configMap("pre", `{"scriptName": "hang"}`))
	p.ok("cluster", "scale", "b", "n=2", "--detach")
	testkit.Await(t, "the script runs", func() bool { return p.lastChange("b").Phase == wire.PhasePre })
	p.ok("change", "cancel", "b")
	p.requireHealthy("b", 1)
}

func TestImageAddonsAndBlocking(t *testing.T) {
	p := startPlane(t)
	dir := filepath.Dir(p.file("install", "#!/bin/sh\necho \"install $V\" >>log\n"))
	testkit.WriteProgram(t, filepath.Join(dir, "uninstall"), "#!/bin/sh\necho \"uninstall $V\" >>log\n")
	p.ok("image", "import", dir, "--name", "tool")
	file := func(version int, more string) string {
		return bareFile("b", 1, fmt.Sprintf("addons: [{name: tool, image: tool, params: {V: %d}, groups: [n]}, {name: bad, script: exit 1}, %s]", version, more))
	}
	assert.Contains(t, p.apply(0, file(1, "")).text, "install addon bad failed, which it may")
	assert.Contains(t, p.apply(0, file(1, "")).text, "unchanged")
	p.apply(1, file(2, "{name: worse, script: exit 1, undo: exit 0, block: true}"))
	assert.Equal(t, "install 1\nuninstall 1\ninstall 2\nuninstall 2\ninstall 1\n", p.ok("cluster", "exec", "b", "--", "cat", "log").stdout)
	assert.Contains(t, p.exits(2, "image", "delete", "tool", "--yes").text, "used by cluster b")
}
