package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// onTag makes a formula in which each action fires on the event whose tag is its ID.
func onTag(actions map[string]string) (formula string) {
	for id, action := range actions {
		function, arguments, _ := strings.Cut(action, " ")
		formula += fmt.Sprintf("%s:\n  check.event: []\n  %s: [%s, require: [check: %[1]s]]\n", id, function, arguments)
	}
	return formula
}

func (p *plane) fire(id, status string, data ...string) wire.Action {
	p.t.Helper()
	p.ok(append([]string{"event", "send", id}, data...)...)
	action := p.awaitAction(id)
	require.Equal(p.t, status, action.Status, "%s: %s", id, action.Reason)
	return action
}

func TestEveryFuncActsAndItsOutcomeComesBack(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 1, "")+"---\n"+bareFile("b", 1, ""))
	p.apply(0, scriptMap("pre", "hello", "echo hello")+configMap("pre", `{"scriptName": "hello"}`))
	posted := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- r.Header.Get("Idempotency-Key") + " " + string(body)
	}))
	defer hook.Close()
	loaded := p.load(onTag(map[string]string{
		"quote":   `local.cmd tgt: 'b-*', func: cmd.run, kwarg: {cmd: 'printf "%s " "$TEXT"; cat', stdin: {$event: data.text}, env: {TEXT: {$event: data.text}}}`,
		"exit":    `local.cmd tgt: 'G@plugin:bare and not E@db', tgt_type: compound, func: cmd.run, arg: [exit 3]`,
		"echo":    `local.cmd tgt: 127.0.0.0/8, tgt_type: ipcidr, func: test.echo, arg: [hi]`,
		"nobody":  `local.cmd tgt: nobody, func: test.ping`,
		"unknown": `local.cmd tgt: '*', func: pkg.install`,
		"stop":    `local.cmd tgt: 'process:etcd', tgt_type: grain, func: service.stop, arg: [etcd]`,
		"status":  `local.cmd tgt: [db-m-001], tgt_type: list, func: service.status, arg: [etcd]`,
		"bounce":  `local.cmd tgt: db, func: service.restart, arg: [etcd]`,
		"grow":    `runner.cmd func: cluster.scale, kwarg: {name: b, by: 5, max: 2}`,
		"bound":   `runner.cmd func: cluster.scale, kwarg: {name: b, by: 1, max: 2}`,
		"size":    `runner.cmd func: cluster.scale, arg: [b, n, 1]`,
		"roll":    `runner.cmd func: cluster.restart, arg: [db]`,
		"scripts": `runner.cmd func: hook.run, arg: [b, pre]`,
		"alive":   `runner.cmd func: cluster.replace_node, arg: [b-n-001]`,
		"outcast": `runner.cmd func: cluster.replace_node, kwarg: {node: b-n-001, max_dead: 1}`,
		"up":      `runner.cmd func: manage.up`,
		"relay":   `runner.cmd func: event.send, kwarg: {tag: post, data: {from: relay}}`,
		"post":    `runner.cmd func: webhook, kwarg: {name: chat, data: {$event: data.from}}`,
		"reject":  `wheel.cmd fun: key.reject, match: 'b-*'`,
		"shut":    `local.cmd tgt: 'b-*', func: test.ping`,
		"accept":  `wheel.cmd fun: key.accept, kwarg: {node: {$event: data.id}}`,
		"held":    `local.cmd tgt: '*', func: test.ping`,
	})+"outcomes: {reg.list: [add: 'fun,status', match: caravan/action/*]}\nreturns: {reg.set: [add: retcode, match: salt/job/*]}\nseen: {reg.set: [add: n, match: held]}",
		"--webhook", "chat="+hook.URL+"/secret-path", "--interval", "50ms", "--beacon-interval", "300ms")
	assert.Equal(t, 1, strings.Count(loaded.text, "Warning"), loaded.text)
	assert.Contains(t, p.exits(2, "reactor", "load", p.formulas(onTag(map[string]string{"x": `wheel.cmd fun: key.delete, kwarg: {match: {$event: data.id}}`}))).text, "every key")

	const hostile = `$(touch pwned); 'x' ${NODE_IP}`
	assert.Equal(t, hostile+" "+hostile, p.fire("quote", wire.ActionSucceeded, fmt.Sprintf(`{"text": %q}`, hostile)).Nodes[0].Return.Text())
	assert.Equal(t, 3, p.fire("exit", wire.ActionFailed).Nodes[0].Retcode)
	p.awaitRegister("returns", "[0,3]")
	p.awaitRegister("outcomes", `{"fun":"cmd.run","status":"failed"}`)
	assert.Len(t, p.fire("echo", wire.ActionSucceeded).Nodes, 2)
	p.fire("nobody", wire.ActionSkipped)
	assert.Contains(t, p.fire("unknown", wire.ActionFailed).Reason, "no func")

	p.fire("stop", wire.ActionSucceeded)
	assert.Equal(t, "false", p.fire("status", wire.ActionSucceeded).Nodes[0].Return.Text())
	p.fire("bounce", wire.ActionSucceeded)
	p.requireHealthy("db", 1)
	p.fire("roll", wire.ActionSucceeded)
	p.fire("grow", wire.ActionSucceeded)
	p.requireHealthy("b", 2)
	p.fire("bound", wire.ActionSkipped)
	p.fire("size", wire.ActionSucceeded)
	p.fire("scripts", wire.ActionSucceeded)
	assert.Equal(t, "reactor", p.lastChange("b").Actor)
	assert.Contains(t, p.fire("alive", wire.ActionSkipped).Reason, "answers")
	assert.Regexp(t, `^\["b-n-001\.\w+","db-m-001\.\w+"]$`, string(p.fire("up", wire.ActionSucceeded).Return))
	p.fire("relay", wire.ActionSucceeded)
	assert.Regexp(t, "^"+p.awaitAction("post").ID+` .*"data":"relay"`, <-posted)
	for _, pattern := range []string{"caravan/cluster/b/phase/spawn", "caravan/cluster/db/state/succeeded", "caravan/hook/b-n-001.*/hello/succeeded", "caravan/service/db-m-001.*/etcd/stopped"} {
		testkit.Await(t, "there is an event "+pattern, func() bool { return len(p.tags(pattern)) > 0 })
	}

	p.fire("reject", wire.ActionSucceeded)
	p.fire("shut", wire.ActionSkipped)
	assert.Contains(t, p.fire("outcast", wire.ActionSkipped).Reason, "its key is rejected")
	p.fire("accept", wire.ActionSucceeded, `{"id": "b-n-001"}`)
	p.requireHealthy("b", 1)

	p.ok("reactor", "pause")
	before := p.reactorStatus()
	p.ok("event", "send", "held", `{"n": 1}`)
	p.awaitRegister("seen", "[1]")
	assert.Equal(t, wire.ReactorPaused, before.State)
	assert.Equal(t, before.Actions, p.reactorStatus().Actions)
	p.ok("reactor", "resume")
	p.fire("held", wire.ActionSucceeded)
	history := p.history(before.WorkflowID, "").String()
	assert.Contains(t, history, "quote|local.cmd")
	assert.NotRegexp(t, "secret-path|exit 3", history)
}

func TestActionsOfOnePassMakeOneChangeAndHastyTimeOutsSpareLiveNodes(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, ""))
	lift := p.inject("b", wire.PhaseValidate, "hang")
	loaded := p.load("forget: {key.timeout: [delete: 1]}\n" + onTag(map[string]string{"roll": `runner.cmd func: cluster.restart, kwarg: {name: {$event: data.name}}`}))
	assert.Contains(t, loaded.text, "--beacon-interval")
	roll := wire.Event{Tag: "roll", Data: []byte(`{"name": "b"}`)}
	require.NoError(t, post(t.Context(), p.apiClient(), wire.EventBatch{Events: []wire.Event{roll, roll, roll}}))
	testkit.Await(t, "two are skipped", func() bool { return len(p.tags("caravan/action/roll/skipped")) == 2 })
	lift()
	p.ok("cluster", "wait", "b")
	assert.Equal(t, 2, p.lastChange("b").Number)
	assert.Contains(t, p.awaitAction("forget").Reason, "answers")
}

func TestANodeWithoutAnAcceptedKeyIsNeitherHeardNorCalled(t *testing.T) {
	p := startPlane(t)
	p.load("beacons: status.reg", "--beacon-interval", "200ms")
	p.apply(0, bareFile("b", 1, ""))
	speak := func() error {
		tools, _ := filepath.Glob(filepath.Join(strings.NewReplacer("[", `\[`).Replace(p.nodeRoot(p.show("b").UID, "b-n-001")), "*", "bin", "caravan-event"))
		require.Len(t, tools, 1)
		return exec.Command(tools[0], "hello").Run()
	}
	require.NoError(t, speak())
	assert.Contains(t, p.exits(2, "key", "reject", "b-*").text, "--yes")
	for verb, state := range map[string]string{"reject": "rejected", "delete": "pending"} {
		p.ok("key", verb, "b-*", "--yes")
		heard := len(p.tags("hello"))
		require.Error(t, speak())
		assert.Equal(t, state, p.keyStates()["b-n-001"])
		assert.NotZero(t, p.run("cluster", "exec", "b", "--", "true").code)
		assert.Len(t, p.tags("hello"), heard)
		p.ok("key", "accept", "b-n-001")
		require.NoError(t, speak())
		p.ok("cluster", "exec", "b", "--", "true")
	}
}
