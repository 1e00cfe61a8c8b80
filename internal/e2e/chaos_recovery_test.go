package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/provider"
	"caravan/internal/sys/proc"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// recover does what the manual says for a cluster that is not Active, has drifted, or has lost nodes.
func (r *round) recover(op operation) {
	if r.heals {
		// A person who takes over does not race the reactor.
		r.ok("reactor", "pause")
		defer r.ok("reactor", "resume")
		r.awaitRest()
	}
	const mostSteps = 5
	for steps := 0; ; steps++ {
		view := r.view()
		step := r.nextStep(op, view)
		if step == nil {
			return
		}
		require.Less(r.t, steps, mostSteps, "the cluster stays %s: %s", view.Status, view.StatusDescription)
		r.recovered = true
		step()
	}
}

func (r *round) nextStep(op operation, view wire.ClusterView) func() {
	if view.UID == "" {
		return nil
	}
	if view.Status == wire.StatusActive {
		return r.stepForActive(op, view)
	}
	require.Contains(r.t, []string{wire.StatusDegraded, wire.StatusError}, view.Status, "no change is open")
	require.NotEmpty(r.t, view.StatusDescription)
	last := r.lastChange("db")
	switch {
	case last.Kind == wire.KindDelete || view.Revision == 0 && r.dice.IntN(3) == 0:
		return r.command("delete", "cluster", "delete", "db", "--yes")
	case view.Revision == 0:
		return r.command("apply again", "apply", "-f", r.clusterFile(3, r.software.firstValue), "--yes")
	}
	if last.State != wire.StateRefused {
		r.requireLeftovers(last)
	}
	hasJustRetried := last.Kind == wire.KindRetry
	if last.Kind != wire.KindAbandon && (hasJustRetried || r.dice.IntN(3) == 0) {
		return r.abandon
	}
	return r.retry
}

// command goes on after a failure, which the next step then meets.
func (r *round) command(name string, args ...string) func() {
	return func() {
		r.note("recoveries", name)
		if done := r.run(args...); done.code != 0 {
			r.story = append(r.story, fmt.Sprintf("(exit %d: %s)", done.code, done.text[max(0, len(done.text)-400):]))
			r.awaitNodes(done.code == 2)
		}
	}
}

// awaitNodes gives an agent that was killed the time to be started again. After a refusal it waits for the services too.
func (r *round) awaitNodes(wasRefused bool) {
	isExpected := func(node wire.NodeHealth) bool {
		isDown := node.Silent || wasRefused && node.Status == plugin.Red
		return isDown && !slices.Contains(r.lost, node.Name)
	}
	wait.Until(r.t.Context(), 30*time.Second, func() bool {
		health := r.view().Health
		return health == nil || !slices.ContainsFunc(health.Nodes, isExpected)
	})
}

func (r *round) retry() {
	r.retries++
	r.command("retry", "change", "retry", "db", "--yes")()
}

func (r *round) abandon() {
	if done := r.run("change", "abandon", "db", "--yes"); done.code == 2 {
		r.note("recoveries", "abandon refused")
		r.story = append(r.story, "("+wire.Abridge(done.text, 300)+")")
		r.retry()
		return
	}
	r.note("recoveries", "abandon")
	r.abandoned = true
}

func (r *round) stepForActive(op operation, view wire.ClusterView) func() {
	members := view.NodeNames()
	lost := slices.DeleteFunc(slices.Clone(r.lost), func(node string) bool { return !slices.Contains(members, node) })
	if op.name == opRecover && len(r.lost) > 0 {
		r.witness.expect(r.safeWrites, "")
	}
	if len(lost) == 0 && !r.abandoned && !r.hasDrift {
		return r.stepForRotation(op)
	}
	strays := r.strays(op)
	switch {
	case 2*len(slices.Concat(lost, strays)) >= len(members) && len(lost) > 0:
		return func() { r.recoverWithout(members, lost) }
	case len(strays) > 0:
		args := []string{"cluster", "scale", "db", fmt.Sprint("m=", len(members)-1), "--remove", strays[0]}
		if strings.Contains(r.run(append(args, "--dry-run")...).text, "cluster recover") {
			return func() { r.recoverWithout(members, slices.Concat(lost, strays)) }
		}
		return r.command("remove a node", append(args, "--yes")...)
	case len(lost) > 0:
		return r.command("replace", "cluster", "replace", "db", lost[0], "--yes")
	}
	return func() {
		if r.hasNodeThatIsOff(view) {
			r.command("up, for a node that was off", "up", "--detach")()
		}
		r.abandoned = false
		r.hasDrift = false
		r.awaitNodes(false)
		r.note("recoveries", "apply")
		r.apply(0, r.ok("cluster", "export", "db").stdout, "--yes")
	}
}

func (r *round) recoverWithout(members, lost []string) {
	r.retries++
	args := []string{"cluster", "recover", "db", "--remove", strings.Join(lost, ",")}
	preview := r.run(append(args, "--dry-run")...).text
	if strings.Contains(preview, "`caravan up` starts local ones") {
		r.command("up, for a node that was off", "up", "--detach")()
		return
	}
	if strings.Contains(preview, "choose one with --from") {
		survivors := slices.DeleteFunc(members, func(node string) bool { return slices.Contains(lost, node) })
		args = append(args, "--from", r.furthestByItsLog("db", survivors))
	}
	r.command("recover", append(args, "--yes")...)()
	// Writes that only the lost nodes had are missing.
	r.witness.expect(r.safeWrites, "")
}

// stepForRotation ends one that has stopped between two of its changes.
func (r *round) stepForRotation(op operation) func() {
	if op.name != opRotate || !slices.Contains(op.args, "ca") || !r.isRotating() {
		return nil
	}
	return r.command("rotate again", op.args...)
}

func (r *round) isRotating() bool {
	_, revision, err := r.records.FindWithRevision(r.patiently(), chaosCluster)
	require.NoError(r.t, err)
	return revision.Generations.Rotation != ""
}

// strays lists the nodes that an abandoned change has left halfway in or out, once the others have had time to settle.
func (r *round) strays(op operation) (names []string) {
	if !r.abandoned {
		return nil
	}
	wait.Until(r.t.Context(), 30*time.Second, func() bool {
		names = nil
		isSettled := true
		nodes := r.show("db").Health.Nodes
		// A recover takes all survivors but one out, and has them join again.
		mayRejoin := op.name == opRecover && slices.ContainsFunc(nodes, func(node wire.NodeHealth) bool { return node.Status != plugin.Red })
		for _, node := range nodes {
			if node.Status != plugin.Red || slices.Contains(r.lost, node.Name) {
				continue
			}
			_, old := r.before.Node(node.Name)
			isHalfway := !old || node.Name == op.removes
			if isHalfway || mayRejoin {
				names = append(names, node.Name)
			}
			isSettled = isSettled && isHalfway
		}
		return isSettled
	})
	return names
}

// isSound overlooks the check that stays yellow for two minutes after a service's exits.
func isSound(view wire.ClusterView) bool {
	return !slices.ContainsFunc(view.Health.Checks, func(check plugin.Check) bool {
		return check.Status != plugin.Green && (check.Name != "exits" || check.Status == plugin.Red)
	})
}

// hasNodeThatIsOff is true of a local node that two faults together have switched off, as it stays off until it is started.
func (r *round) hasNodeThatIsOff(view wire.ClusterView) bool {
	running := proc.Marked(protocol.NodeIDVariable)
	isOff := func(node cluster.Node) bool { return len(running[node.ID]) == 0 }
	return r.faults > 1 && view.Provider == provider.Default && slices.ContainsFunc(slices.Collect(view.Nodes()), isOff)
}

func (r *round) awaitSound() (view wire.ClusterView) {
	isMet := wait.Until(r.t.Context(), 4*time.Minute, func() bool {
		view = r.show("db")
		if r.hasNodeThatIsOff(view) {
			r.command("restart, for a node that was off", "cluster", "restart", "db")()
		}
		return isSound(view)
	})
	require.True(r.t, isMet, "the cluster does not turn green")
	require.Equal(r.t, wire.StatusActive, view.Status)
	return view
}
