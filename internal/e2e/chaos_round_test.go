package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/proc"
	"caravan/internal/store"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// round is one operation on the cluster db, the faults that strike it, the recovery and the checks.
type round struct {
	*plane
	*campaign
	dice    *rand.Rand
	records *store.Store
	disk    smallDisk
	scripts scriptRecord
	writer  *writer
	// before has no UID if the round began without a cluster.
	before          wire.ClusterView
	story           []string
	faults, retries int
}

var chaosCluster = wire.ClusterRef{Project: wire.DefaultProject, Name: "db"}

func (r *round) play() {
	began := time.Now()
	r.before = r.view()
	r.scripts.clear(r.t)
	op := r.chooseOperation()
	r.note("operations", op.name)
	lift, cancelIn := r.chooseSetback(&op)
	r.ok(append(op.args, "--detach")...)
	first, err := r.records.LatestChange(r.t.Context(), chaosCluster)
	require.NoError(r.t, err)
	if cancelIn != "" {
		r.awaitPhase(cancelIn)
		r.run("change", "cancel", "db", "--detach") // refused if the change has ended
	}
	r.strike(op)
	ended := r.awaitRest()
	lift()
	r.note("outcomes", ended.State)
	if reason := ended.Reason(); reason != "" {
		r.story = append(r.story, fmt.Sprintf("(%s)", wire.Abridge(reason, 300)))
	}
	r.checkOutcome(op, first.ID == ended.ID, ended)
	r.recover(op)
	r.check(first.ClusterUID)
	r.t.Logf("%s; took %s", strings.Join(r.story, "; "), time.Since(began).Round(100*time.Millisecond))
}

func (r *round) note(heading, kind string) {
	r.score(heading, kind, 1)
	r.story = append(r.story, kind)
}

func (r *round) view() wire.ClusterView {
	if _, err := r.records.Cluster(r.t.Context(), chaosCluster); errors.Is(err, store.ErrNotFound) {
		return wire.ClusterView{}
	}
	return r.show("db")
}

// awaitRest returns the last change, once all have ended.
func (r *round) awaitRest() wire.Change {
	var last store.Change
	testkit.Await(r.t, "the change ends", func() bool {
		if _, up := r.home.Running(); !up {
			r.note("recoveries", "up, for a worker that had stopped")
			r.up()
		}
		var err error
		last, err = r.records.LatestChange(r.t.Context(), chaosCluster)
		return err == nil && last.Finished()
	})
	return last.Change
}

// recover does what docs/clusters.md says for a cluster that is not Active.
func (r *round) recover(op operation) {
	for tries := 0; ; tries++ {
		view := r.view()
		if view.UID == "" || view.Status == wire.StatusActive {
			return
		}
		require.Contains(r.t, []string{wire.StatusDegraded, wire.StatusError}, view.Status, "no change is open")
		require.NotEmpty(r.t, view.StatusDescription)
		require.Less(r.t, tries, 2, "the cluster stays %s: %s", view.Status, view.StatusDescription)
		switch last := r.lastChange("db"); {
		case last.Kind == wire.KindDelete || view.Revision == 0 && r.dice.IntN(3) == 0:
			r.note("recoveries", "delete")
			r.run("cluster", "delete", "db", "--yes")
		case view.Revision == 0:
			if !last.Stuck {
				r.requireNodes(view.UID)
			}
			r.note("recoveries", "apply again")
			r.run("apply", "-f", r.clusterFile(3, firstSnapshotCount), "--yes")
		case r.dice.IntN(3) == 0:
			r.requireLeftovers(last)
			r.abandon(op)
		default:
			r.requireLeftovers(last)
			r.note("recoveries", "retry")
			r.retries++
			r.run("change", "retry", "db", "--yes")
		}
	}
}

// abandon accepts the cluster as it stands, removes a node that was halfway in or out, and has apply repair the drift.
func (r *round) abandon(op operation) {
	r.note("recoveries", "abandon")
	r.ok("change", "abandon", "db", "--yes")
	r.awaitHealth(plugin.Green, plugin.Yellow)
	for _, node := range r.show("db").Health.Nodes {
		if _, old := r.before.Node(node.Name); node.Status == plugin.Red && (!old || node.Name == op.removes) {
			r.note("recoveries", "remove a node")
			r.ok("cluster", "scale", "db", fmt.Sprint("m=", len(r.memberNames())-1), "--remove", node.Name, "--yes")
		}
	}
	r.apply(0, r.ok("cluster", "export", "db").stdout, "--yes")
}

func (r *round) memberNames() []string {
	view := r.show("db")
	return view.NodeNames()
}

// awaitHealth also starts a node that two faults together have switched off, as it stays off until then.
func (r *round) awaitHealth(good ...string) {
	testkit.Await(r.t, "the cluster is "+strings.Join(good, " or "), func() bool {
		view, running := r.show("db"), proc.Marked(protocol.NodeIDVariable)
		for node := range view.Nodes() {
			if len(running[node.ID]) == 0 && r.faults > 1 {
				r.note("recoveries", "up, for a node that was off")
				r.up()
				break
			}
		}
		return slices.Contains(good, view.Health.Status)
	})
}

func (r *round) explainFailure() {
	if !r.t.Failed() {
		return
	}
	for _, args := range [][]string{{"cluster", "history"}, {"change", "show"}, {"cluster", "show"}} {
		r.t.Log(r.run(append(args, "db")...).text)
	}
	logs, _ := filepath.Glob(filepath.Join(r.nodeRoot("*", "*"), ".*", "*.log"))
	more, _ := filepath.Glob(filepath.Join(r.nodeRoot("*", "*"), "var", "log", "*.log"))
	for _, path := range append(logs, more...) {
		log, _ := os.ReadFile(path)
		r.t.Logf("%s ends:\n%s", path, log[max(0, len(log)-1500):])
	}
	r.t.Logf("the round: %s\nthe same choices, though not the same timing, come from\nCHAOS_SEED=%d CHAOS_ROUNDS=%d go test -count=1 -v -timeout %s -run TestChaos ./internal/e2e",
		strings.Join(r.story, "; "), r.seed, r.played, time.Duration(r.played+10)*time.Minute)
}
