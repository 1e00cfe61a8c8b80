package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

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
