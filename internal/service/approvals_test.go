package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/engine/changes"
	fake "caravan/internal/engine/enginetest"
	"caravan/internal/plugin"
	"caravan/internal/service"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const needsApproval = "policy: {require_approval: true}"

// shutWindow opens half a day from now.
func shutWindow() string {
	return fmt.Sprintf("windows: [{schedule: '0 %d * * *', duration: 1h}]", time.Now().UTC().Add(12*time.Hour).Hour())
}

func guardedFile(count int, policy string) string { return helpersFile("c", count, fake.Plain, policy) }

func (l linked) ask(asked wire.Request) wire.Change {
	l.t.Helper()
	return *request(l.t, l.Fixture, asked).Change
}

func (l linked) approve(who service.Caller, change wire.Change, approval wire.ApprovalRequest) error {
	_, err := l.Changes.Approve(l.t.Context(), who, service.ChangeRef{Cluster: change.Cluster, Number: change.Number}, approval)
	return err
}

// wakeDue does what a worker does every few seconds, until nothing is left to do.
func (l linked) wakeDue() {
	l.t.Helper()
	for range 10 {
		due, err := l.Engine.Holds.Due(l.t.Context())
		require.NoError(l.t, err)
		if len(due) == 0 {
			return
		}
		for _, ticket := range due {
			require.NoError(l.t, l.Queue.Wake(l.t.Context(), ticket))
		}
	}
	require.Fail(l.t, "changes stay due")
}

// alter edits a record as only time, or a race, would.
func (l linked) alter(id string, edit func(*changes.Update)) {
	require.NoError(l.t, l.Engine.Changes.Update(l.t.Context(), l.Change(id), func(u *changes.Update) error {
		edit(u)
		return nil
	}))
}

func (l linked) openWindow(id string) {
	l.alter(id, func(u *changes.Update) { u.Cluster.Policy.Windows[0].Duration = "24h" })
}

func TestEveryKindOfChangeWaitsForAnotherToken(t *testing.T) {
	for _, asked := range []wire.Request{
		fake.Scale(fake.Helper, 3),
		fake.Replace("c-helper-001"),
		{Kind: wire.KindRestart},
		{Kind: wire.KindStop},
		{Kind: wire.KindHook, Stage: "post"},
		{Kind: wire.KindRoll, Roll: &wire.Roll{Command: []string{"patch", "--all"}}},
		{Kind: wire.KindExec, Command: []string{"patch", "--all"}},
		{Kind: wire.KindDelete},
	} {
		t.Run(asked.Kind, func(t *testing.T) {
			l := newLinked(t, guardedFile(2, needsApproval))
			l.SetScript("true")
			l.World.TakeTrace()
			asked.AllowDataLoss = true

			change := l.ask(asked)
			l.wakeDue()
			require.Equal(t, wire.WaitApproval, l.Change(change.ID).Waiting.For)
			assert.Empty(t, l.World.TakeTrace())
			assert.Equal(t, service.Forbidden, reasonOf(l.approve(admin, change, wire.ApprovalRequest{})))

			require.NoError(t, l.approve(member, change, wire.ApprovalRequest{}))
			assert.Equal(t, wire.StateSucceeded, l.Change(change.ID).State, l.Change(change.ID).Reason())
			assert.NotEmpty(t, l.World.TakeTrace())
		})
	}
}

func TestTheApproverSeesTheWholeCommandAndAPlannerDoesNot(t *testing.T) {
	l := newLinked(t, guardedFile(1, needsApproval))
	change := l.ask(wire.Request{Kind: wire.KindExec, Command: []string{"rm", "-r", "my data"}})
	which := service.ChangeRef{Cluster: "c", Number: change.Number}

	pending, err := l.Changes.Plan(t.Context(), member, which)
	require.NoError(t, err)
	assert.Equal(t, []string{"The command is: rm -r 'my data'"}, pending.Terms)
	pending, err = l.Changes.Plan(t.Context(), planner, which)
	require.NoError(t, err)
	assert.Empty(t, pending.Terms)
}

func TestTheRequirementIsNotLiftedWithoutApproval(t *testing.T) {
	l := newLinked(t, guardedFile(1, "policy: {require_approval: true, approvers: [lead]}"))
	lead := member
	lead.Name = "lead"

	change := *l.apply(files(guardedFile(1, "")))[0].Change
	assert.ErrorContains(t, l.approve(member, change, wire.ApprovalRequest{}), "the approvers of cluster c are: lead")
	assert.True(t, l.Record().Policy.RequiresApproval())

	require.NoError(t, l.approve(lead, change, wire.ApprovalRequest{}))
	assert.Equal(t, wire.StateSucceeded, l.ask(fake.Scale(fake.Helper, 2)).State)
}

func TestAChangedPlanNeedsApprovalAgain(t *testing.T) {
	l := newLinked(t, guardedFile(1, "policy: {require_approval: true, "+shutWindow()+"}"))
	l.SetScript("echo one")
	change := l.ask(fake.Scale(fake.Helper, 2))
	assert.ErrorContains(t, l.approve(member, change, wire.ApprovalRequest{IfPlan: "another"}), "no longer the one that was shown")
	require.NoError(t, l.approve(member, change, wire.ApprovalRequest{}))
	require.Equal(t, wire.WaitWindow, l.Change(change.ID).Waiting.For)

	l.SetScript("echo two")
	l.openWindow(change.ID)
	l.wakeDue()

	require.Equal(t, wire.WaitApproval, l.Change(change.ID).Waiting.For)
	log, err := l.Store.Progress(t.Context(), change.ID, 0)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(log), "these differ: ConfigMap script")
	assert.Len(t, l.World.Nodes(), 1)
	require.NoError(t, l.approve(member, change, wire.ApprovalRequest{}))
	assert.Len(t, l.World.Nodes(), 2)
}

func TestARequestThatNamesItsPlanIsRefusedWhenThatChanges(t *testing.T) {
	l := newLinked(t, guardedFile(1, needsApproval))
	bound := files(guardedFile(2, needsApproval))
	bound.IfPlans = []string{l.preview(guardedFile(2, needsApproval))[0].Preview.Digest}
	change := *l.apply(bound)[0].Change
	l.SetScript("true")

	assert.ErrorContains(t, l.approve(member, change, wire.ApprovalRequest{}), "ConfigMap script")
	l.wakeDue()
	assert.Equal(t, wire.StateRefused, l.Change(change.ID).State)
}

func TestARequestEndsWhenItExpiresIsRejectedOrCancelledOrLosesItsCluster(t *testing.T) {
	l := newLinked(t, guardedFile(1, needsApproval))
	var asked []wire.Change
	for count := 2; count <= 5; count++ {
		asked = append(asked, l.ask(fake.Scale(fake.Helper, count)))
	}
	which := func(i int) service.ChangeRef { return service.ChangeRef{Cluster: "c", Number: asked[i].Number} }

	l.alter(asked[0].ID, func(u *changes.Update) { u.Change.AskedAt = time.Now().Add(-73 * time.Hour) })
	assert.ErrorContains(t, l.approve(member, asked[0], wire.ApprovalRequest{}), "has ended")
	_, err := l.Changes.Reject(t.Context(), member, which(1), wire.RejectionRequest{Reason: "not today"})
	require.NoError(t, err)
	_, err = l.Changes.Cancel(t.Context(), admin, which(2))
	require.NoError(t, err)
	l.wakeDue()
	assert.Len(t, l.World.Nodes(), 1)
	l.ask(wire.Request{Kind: wire.KindDelete, Override: "it has moved"})
	l.wakeDue()

	for i, want := range []string{
		"refused: nobody approved it", "refused: it was rejected by the-member: not today",
		"cancelled: it was withdrawn by the-admin", "refused: cluster c has been deleted",
	} {
		ended := l.Change(asked[i].ID)
		assert.Contains(t, ended.State+": "+ended.Reason(), want)
	}
}

func TestOnlyAnAdminOverridesAndThatIsOnRecord(t *testing.T) {
	l := newLinked(t, guardedFile(1, "policy: {require_approval: true, "+shutWindow()+"}"))
	change := l.ask(fake.Scale(fake.Helper, 2))

	assert.Equal(t, service.Forbidden, reasonOf(l.approve(member, change, wire.ApprovalRequest{Override: "outage"})))
	assert.ErrorContains(t, l.approve(admin, change, wire.ApprovalRequest{Override: " "}), "blank")
	require.NoError(t, l.approve(admin, change, wire.ApprovalRequest{Override: "outage"}))

	assert.Equal(t, wire.StateSucceeded, l.Change(change.ID).State)
	assert.Equal(t, "overridden by the-admin: outage", l.Change(change.ID).Decision.String())
}

func TestWhatIsNoChangeCannotPassApprovalBy(t *testing.T) {
	l := newLinked(t, guardedFile(1, needsApproval))

	_, err := l.Clusters.Exec(t.Context(), admin, "c", wire.ExecRequest{Args: []string{"true"}})
	assert.ErrorContains(t, err, "requires approval")
	_, err = l.Keys.Change(t.Context(), admin, wire.KeyChange{Match: "*", State: store.KeyRejected})
	assert.ErrorContains(t, err, "requires approval")
	remote, err := l.Engine.Fleets.Remote(t.Context(), wire.DefaultProject)
	require.NoError(t, err)
	_, err = remote.Run(t.Context(), remote.Nodes[0].ID, "key", protocol.Command{Args: []string{"true"}})
	assert.ErrorContains(t, err, "requires approval")
}

func TestTheReactorObeysUnlessItIsExempt(t *testing.T) {
	healing := fake.Replace("c-helper-001")
	healing.Heals, healing.AllowDataLoss = true, true
	for _, c := range []struct {
		policy   string
		asked    wire.Request
		waitsFor string
	}{
		{"require_approval: true", healing, wire.WaitApproval},
		{"require_approval: true, exempt: [healing], " + shutWindow(), healing, ""},
		{"require_approval: true, exempt: [healing]", fake.Scale(fake.Helper, 3), wire.WaitApproval},
		{"require_approval: true, exempt: [reactor], " + shutWindow(), fake.Scale(fake.Helper, 3), ""},
		{shutWindow(), healing, ""},
		{shutWindow(), fake.Scale(fake.Helper, 3), wire.WaitWindow},
	} {
		l := newLinked(t, guardedFile(2, "policy: {"+c.policy+"}"))
		impostor := admin
		impostor.Name = changes.ReactorActor
		reply, err := l.Changes.Request(t.Context(), impostor, "c", wire.ChangeRequest{Request: c.asked})
		require.NoError(t, err)
		require.NotNil(t, reply.Change.Waiting, "a token that is called like the reactor: %s", c.policy)

		change, err := service.OnBehalf{Changes: l.Changes, Actor: changes.ReactorActor}.Submit(t.Context(), l.Ref, c.asked, true)

		require.NoError(t, err, "the change that waits does not make the cluster busy")
		if c.waitsFor == "" {
			assert.Equal(t, wire.StateSucceeded, change.State, c.policy)
		} else {
			assert.Equal(t, c.waitsFor, change.Waiting.For, c.policy)
		}
	}
}

func TestAWindowGatesTheStartInOrderAndNeverTheWayOut(t *testing.T) {
	policy := "policy: {" + shutWindow() + "}"
	l := newLinked(t, guardedFile(1, policy))
	opening := l.preview(guardedFile(2, policy))[0].Preview.StartsAt
	assert.WithinDuration(t, time.Now().Add(12*time.Hour), opening, time.Hour)
	first, second := l.ask(fake.Scale(fake.Helper, 2)), l.ask(fake.Scale(fake.Helper, 3))
	assert.Equal(t, wire.Waiting{For: wire.WaitWindow, Until: opening}, *first.Waiting)
	assert.Contains(t, strings.Join(l.preview(guardedFile(1, policy))[0].Preview.Warnings, ""), "change 2 (scale helper=2) waits")

	l.openWindow(first.ID)
	require.NoError(t, l.Queue.Wake(t.Context(), wire.Ticket{ID: second.ID}))
	assert.Equal(t, wire.WaitTurn, l.Change(second.ID).Waiting.For)
	l.wakeDue()
	assert.Len(t, l.World.Nodes(), 2)
	assert.Equal(t, wire.WaitWindow, l.Change(second.ID).Waiting.For, "the first has put the file's window back, which is shut")

	l.World.FailAcquires()
	stuck := l.ask(wire.Request{Kind: wire.KindScale, Counts: map[string]int{fake.Helper: 4}, KeepFailed: true, Override: "a drill"})
	require.True(t, stuck.Stuck)
	assert.Equal(t, wire.StateSucceeded, l.ask(wire.Request{Kind: wire.KindRetry}).State)
}

func TestAChangeThatWasQueuedBeforeThePolicyObeysIt(t *testing.T) {
	l := newLinked(t, guardedFile(1, ""))
	l.Queue.Held = true
	first := *l.apply(files(guardedFile(1, needsApproval)))[0].Change
	second := l.ask(fake.Scale(fake.Helper, 2))

	l.RunAdmitted(changes.TicketOf(l.Change(first.ID)))
	held := l.RunAdmitted(changes.TicketOf(l.Change(second.ID)))

	assert.Equal(t, wire.WaitApproval, held.Waiting.For)
}

func TestAClusterThatUsesAHeldOneWaitsOutsideItsQueue(t *testing.T) {
	storeOf := func(count int) string { return helpersFile("store", count, fake.Secured, needsApproval) }
	app := helpersFile("app", 1, storeEndpoint, needsApproval)
	l := newLinked(t, storeOf(1), app)

	items := l.apply(files(storeOf(2), app))
	require.NoError(t, l.approve(member, *items[1].Change, wire.ApprovalRequest{}))
	assert.Equal(t, wire.WaitCluster, l.Change(items[1].Change.ID).Waiting.For)
	require.NoError(t, l.approve(member, *items[0].Change, wire.ApprovalRequest{}))
	l.wakeDue()

	assert.Equal(t, wire.StateSucceeded, l.Change(items[1].Change.ID).State)
	assert.Equal(t, plugin.Green, l.check("app").Status)
}

func TestTheApproverIsToldOfAScriptThatWasSwapped(t *testing.T) {
	l := newLinked(t, guardedFile(1, needsApproval))
	l.SetScript("echo good")
	which := service.ChangeRef{Cluster: "c", Number: l.ask(wire.Request{Kind: wire.KindHook, Stage: "post"}).Number}
	pending, err := l.Changes.Plan(t.Context(), member, which)
	require.NoError(t, err)
	require.Empty(t, pending.Terms)

	l.SetScript("echo bad")

	pending, err = l.Changes.Plan(t.Context(), member, which)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(pending.Terms, ""), "have changed since it was asked for")
}

func TestAPreviewWarnsOfAnApproverWhoCannotApprove(t *testing.T) {
	items := newLinked(t).preview(guardedFile(1, "policy: {require_approval: true, approvers: [nosuch]}"))
	assert.Contains(t, strings.Join(items[0].Preview.Warnings, ""), "the approver nosuch is no token")
}
