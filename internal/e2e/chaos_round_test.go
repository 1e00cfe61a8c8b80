package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// arena is where a scene's control plane and nodes run.
type arena interface {
	// place puts a cluster file with one group there.
	place(file string) string
	// mostMembers leaves room for a recovery.
	mostMembers() int
	// testAddress is where the nodes reach the test.
	testAddress() string
	canReboot() bool
	faults(r *round, op operation) []fault
	// keepUp starts what has stopped by itself, if the manual says to.
	keepUp(r *round)
	// destroy takes a node away for the rest of the round.
	destroy(r *round, node cluster.Node)
	// checkLeaks compares all that is there with the members of a cluster, which has no UID if it is gone.
	checkLeaks(r *round, view wire.ClusterView)
	logs(r *round) string
}

// stageSet is what lasts from round to round.
type stageSet struct {
	arena   arena
	scripts *scriptRecord
	witness *witness
	// saved is the last good backup of the cluster.
	saved savedBackup
}

// round is one operation on the cluster db, the faults that strike it, the recovery and the checks.
type round struct {
	*plane
	*campaign
	*stageSet
	dice    *rand.Rand
	records *store.Store
	// before has no UID if the round began without a cluster.
	before wire.ClusterView
	// safeWrites were acknowledged before the round's operation.
	safeWrites []string
	story      []string
	// lost lists the nodes that have been destroyed or wiped.
	lost []string
	// struck has the hosts that a fault has had.
	struck          map[string]bool
	faults, retries int
	// recovered is set once the round has had to follow the manual.
	recovered bool
	// abandoned is set from an abandon until its drift is repaired.
	abandoned bool
	// hasDrift is set from a change that has passed over a node until that is repaired.
	hasDrift bool
}

var chaosCluster = wire.ClusterRef{Project: wire.DefaultProject, Name: "db"}

func (r *round) play() {
	began := time.Now()
	r.before = r.view()
	r.safeWrites = r.witness.writes()
	r.struck = map[string]bool{}
	r.scripts.clear()
	op := r.chooseOperation()
	r.note("operations", op.name)
	if op.prepare != nil {
		op.prepare()
	}
	if op.name == opBackUp {
		r.backUpUnderFaults(op)
	} else {
		r.changeUnderFaults(op)
	}
	r.check(op)
	r.t.Logf("%s; took %s", strings.Join(r.story, "; "), time.Since(began).Round(100*time.Millisecond))
}

func (r *round) changeUnderFaults(op operation) {
	setback := r.chooseSetback(&op)
	earlier := r.latestChange().ID
	command := r.begin(op)
	var first store.Change
	r.await("the change is on record", func() bool {
		hasExited := len(command) > 0
		first = r.latestChange()
		if hasExited && first.ID == earlier {
			require.FailNow(r.t, "the command has made no change", (<-command).text)
		}
		return first.ID != earlier
	})
	setback.meddle(first)
	r.strike(op)
	if op.args != nil {
		r.await("the command exits", func() bool { return len(command) > 0 })
	}
	r.awaitRest()
	setback.lift()

	ended := r.chainFrom(first)
	last := ended[len(ended)-1]
	r.note("outcomes", last.State)
	if reason := last.Reason(); reason != "" {
		r.story = append(r.story, fmt.Sprintf("(%s)", wire.Abridge(reason, 300)))
	}
	if op.args != nil {
		r.checkExit(op, <-command, ended)
	}
	r.hasDrift = slices.ContainsFunc(last.Leftovers, func(left wire.Leftover) bool { return strings.HasPrefix(left.What, "not updated") })
	r.recover(op)
	if op.name == opRestore {
		r.expectRestored(ended)
	}
}

// begin runs the operation's command, as a user who waits for it. Healing has none.
func (r *round) begin(op operation) chan result {
	command := make(chan result, 1)
	if op.args != nil {
		go func() { command <- r.run(op.args...) }()
	}
	return command
}

func (r *round) note(heading, kind string) {
	r.tally.score(heading, kind, 1)
	r.story = append(r.story, kind)
}

// await has the patience for a slow scene on a busy machine.
func (r *round) await(what string, condition func() bool) {
	r.t.Helper()
	isMet := wait.Until(r.t.Context(), 8*time.Minute, func() bool {
		r.arena.keepUp(r)
		return condition()
	})
	require.True(r.t, isMet, "gave up waiting until %s", what)
}

// patiently lets the test's own reads wait out a failover.
func (r *round) patiently() context.Context { return store.WaitForOutages(r.t.Context()) }

// latestChange is empty if there has been none.
func (r *round) latestChange() (change store.Change) {
	testkit.Await(r.t, "the store answers", func() bool {
		var err error
		change, err = r.records.LatestChange(r.patiently(), chaosCluster)
		return err == nil || errors.Is(err, store.ErrNotFound)
	})
	return change
}

// chainFrom lists a change with its sequels, as they have ended.
func (r *round) chainFrom(first store.Change) (chain []wire.Change) {
	for number := first.Number; number > 0; number = chain[len(chain)-1].Next {
		change, err := r.records.Change(r.patiently(), chaosCluster.ChangeID(first.ClusterUID, number))
		require.NoError(r.t, err)
		chain = append(chain, change.Change)
	}
	return chain
}

func (r *round) view() wire.ClusterView {
	if _, err := r.records.Cluster(r.patiently(), chaosCluster); errors.Is(err, store.ErrNotFound) {
		return wire.ClusterView{}
	}
	return r.show("db")
}

func (r *round) awaitRest() {
	r.await("the changes end", func() bool {
		open, err := r.records.AllOpenChanges(r.patiently())
		return err == nil && len(open) == 0 && r.run("status").code == 0
	})
}

func (r *round) explainFailure() {
	if !r.t.Failed() {
		return
	}
	for _, args := range [][]string{{"cluster", "history"}, {"change", "show"}, {"cluster", "show"}, {"cluster", "health"}} {
		r.t.Log(r.run(append(args, "db")...).text)
	}
	r.t.Log(r.arena.logs(r))
	r.t.Logf("the round: %s\nthe same choices, though not the same timing, come from\nmake chaos SEED=%d ROUNDS=%d SCENES=%s",
		strings.Join(r.story, "; "), r.seed, r.played, r.name)
}
