package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// waitingRun returns the id of the run in which a change waits.
func (p *plane) waitingRun(change wire.Change) (run string) {
	p.t.Helper()
	temporal := p.temporal()
	testkit.Await(p.t, "the change waits in its workflow", func() bool {
		described, err := temporal.DescribeWorkflowExecution(p.t.Context(), change.ID, "")
		info := described.GetWorkflowExecutionInfo()
		run = info.GetExecution().GetRunId()
		isHeld := strings.Contains(info.GetSearchAttributes().String(), wire.StatusHeld)
		return err == nil && isHeld && info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
	})
	return run
}

func TestAChangeWaitsForApprovalAndThenItsWindowAcrossACrash(t *testing.T) {
	p := startPlane(t)
	approver := p.as(wire.RoleMember)
	receiver := testkit.NewReceiver(t)
	p.apply(0, "{kind: Notification, name: ops, format: webhook, topics: [approval.requested], url: '"+receiver.URL+"'}")
	runs := filepath.Join(openDir(t), "runs")
	p.apply(0, bareFile("b", 1, ""))
	p.apply(0, scriptMap("post", "count", "echo ran >>"+runs)+configMap("post", `{"scriptName": "count"}`))
	// Cron counts in minutes, and the first crash has to be over by then.
	opening := time.Now().UTC().Add(2 * time.Minute).Truncate(time.Minute)
	window := fmt.Sprintf("{schedule: '%d %d * * *', duration: 1h}", opening.Minute(), opening.Hour())
	p.apply(0, bareFile("b", 1, "policy: {require_approval: true, windows: ["+window+"]}"))

	assert.Contains(t, p.ok("cluster", "scale", "b", "n=2", "--dry-run").stdout, "opens at "+wire.Moment(opening))
	change := *decode[wire.ChangeReply](p, "cluster", "scale", "b", "n=2", "--detach").Change
	run := p.waitingRun(change)
	testkit.Await(t, "the approvers are told", func() bool { return len(receiver.Calls()) > 0 })
	assert.Contains(t, string(receiver.Calls()[0].Body), "caravan change approve b --number 3")
	p.killWorker()
	p.up()

	assert.Contains(t, p.exits(2, "change", "approve", "b").text, "another must approve it")
	approved := approver.ok("change", "approve", "b").text
	assert.Contains(t, approved, "+ b-n-002 (add)")
	assert.Contains(t, approved, "waits for the maintenance window")
	p.killWorker()
	p.up()
	p.ok("cluster", "wait", "b", "--timeout", "4m")

	ended := p.lastChange("b")
	began := ended.Progress[slices.IndexFunc(ended.Progress, func(line wire.Progress) bool { return line.Phase != wire.PhaseHold })]
	assert.False(t, began.Time.Before(opening), "it began at %s", began.Time)
	assert.Equal(t, "ran\n", readFile(t, runs))
	p.requireHealthy("b", 2)
	waited := p.replay("held", change.ID, run)
	p.replayParent("lifecycle-hold", waited)
	p.replay("after-hold", change.ID, "")
}

func TestAHeldChangeLetsHealingByAndOutlivesItsWorkflow(t *testing.T) {
	p := startPlane(t)
	approver := p.as(wire.RoleMember)
	p.apply(0, bareFile("b", 3, "policy: {require_approval: true, exempt: [healing]}"))
	p.load(onTag(map[string]string{
		"heal": "runner.cmd func: cluster.replace_node, kwarg: {node: b-n-001}",
		"grow": "runner.cmd func: cluster.scale, kwarg: {name: b, count: 9}",
	}))
	change := *decode[wire.ChangeReply](p, "cluster", "scale", "b", "n=4", "--detach").Change
	require.NoError(t, p.temporal().TerminateWorkflow(t.Context(), change.ID, p.waitingRun(change), "a drill"))

	p.switchOff(p.show("b").UID, "b-n-001")
	p.fire("heal", wire.ActionSucceeded)
	assert.Contains(t, p.fire("grow", wire.ActionSkipped).Reason, "change 4 of cluster b waits for approval")
	assert.Contains(t, approver.exits(2, "change", "approve", "b").text, "choose one with --number")
	reactors := decode[[]wire.Change](p, "change", "list")[1]
	require.NoError(t, p.temporal().CancelWorkflow(t.Context(), reactors.ID, p.waitingRun(reactors)))
	testkit.Await(t, "the reactor's change has ended", func() bool { return len(decode[[]wire.Change](p, "change", "list")) == 1 })
	approver.ok("change", "approve", "b")
	p.ok("cluster", "wait", "b")
	p.requireHealthy("b", 4)
}

func TestAPlanThatChangesAfterItsApprovalGoesBackToWaiting(t *testing.T) {
	p := startPlane(t)
	approver := p.as(wire.RoleMember)
	p.importEtcd()
	const policy = "policy: {require_approval: true}\n"
	both := func(count int) string {
		return etcdFile("store", count, policy) + "---\n" + bareFile("b", count, policy+"extra: {store: '{{caravan:link:store:endpoint:client}}'}")
	}
	p.apply(0, both(1))
	p.apply(0, both(2), "--detach")
	assert.Contains(t, approver.ok("change", "approve", "b").text, "waits for cluster store")
	first := p.waitingRun(p.lastChange("b").Change)

	p.apply(0, scriptMap("post", "late", "true")+configMap("post", `{"scriptName": "late", "target": {"clusters": ["b"]}}`))
	approver.ok("change", "approve", "store")
	testkit.Await(t, "it asks again", func() bool {
		waiting := p.lastChange("b").Waiting
		return waiting != nil && waiting.For == wire.WaitApproval
	})
	assert.Contains(t, p.ok("change", "show", "b").stdout, "these differ: ConfigMap late")
	var second string
	testkit.Await(t, "another run waits", func() bool {
		second = p.waitingRun(p.lastChange("b").Change)
		return second != first
	})
	p.requireHealthy("store", 2)
	p.requireNodes(p.show("b").UID, "b-n-001")

	approver.ok("change", "approve", "b")
	p.ok("cluster", "wait", "b")
	p.requireHealthy("b", 2)
	p.replayParent("lifecycle-hold-again", p.history(p.lastChange("b").ID, second))
}

func TestExecObeysApprovalsAndIsOnRecord(t *testing.T) {
	p := startPlane(t)
	approver, reader := p.as(wire.RoleMember), p.as(wire.RoleReader)
	p.apply(0, bareFile("b", 1, "policy: {require_approval: true}"))

	assert.Contains(t, p.exits(2, "cluster", "exec", "b", "--", "echo", "first").text, "--as-change")
	p.ok("cluster", "exec", "b", "--as-change", "--detach", "--", "echo", "second")
	assert.Contains(t, approver.ok("change", "approve", "b").text, "The command is: echo second")
	assert.Contains(t, p.ok("cluster", "wait", "b").stdout, "b-n-001: second")
	p.ok("cluster", "exec", "b", "--override", "an outage", "--", "echo", "--password", "hunter22")
	p.exits(2, "cluster", "credentials", "b", "--dir", t.TempDir())
	reader.exits(2, "cluster", "delete", "b", "--yes")

	var told []string
	for _, entry := range decode[[]wire.AuditEntry](p, "audit", "--target", "b") {
		told = append(told, strings.Join(strings.Fields(fmt.Sprintln(entry.Actor, entry.Action, entry.Outcome, entry.Command, entry.Override)), " "))
	}
	assert.Equal(t, []string{
		"admin apply done",
		"admin exec refused echo first",
		"admin request-change done echo second",
		"member approve-change done",
		"admin exec done echo --password '********' an outage",
		"admin get-cluster-credentials refused",
		"reader request-change refused",
	}, told)
	assert.NotContains(t, reader.ok("audit").stdout, "second")
}
