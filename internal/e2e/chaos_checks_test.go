package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/plugin"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// checkExit holds a command to its exit code: the cluster is as it was asked for, or as it was before, or says what is left.
func (r *round) checkExit(op operation, done result, ended []wire.Change) {
	r.note("exit codes", strconv.Itoa(done.code))
	view, last := r.view(), ended[len(ended)-1]
	if len(r.lost) > 0 && r.heals && r.latestChange().ID != last.ID {
		return // the reactor has gone on from there
	}
	switch done.code {
	case 0:
		require.Contains(r.t, []string{wire.StateSucceeded, wire.StateUnchanged}, last.State, done.text)
		r.checkAsAsked(op, view)
	case 1, 2:
		require.Contains(r.t, []string{wire.StateRolledBack, wire.StateCancelled, wire.StateRefused}, last.State, done.text)
		require.Empty(r.t, last.Leftovers, done.text)
		r.checkAsBefore(view)
	case 3:
		isPartlyDone := len(ended) > 1 && last.State != wire.StateSucceeded
		saysWhatIsLeft := last.State == wire.StateIncomplete && (last.Stuck || len(last.Leftovers) > 0 || op.name == opDelete)
		require.True(r.t, isPartlyDone || saysWhatIsLeft, "the change is %s: %s", last.State, done.text)
	default:
		require.FailNow(r.t, "an exit code that no change has", "%d: %s", done.code, done.text)
	}
}

func (r *round) checkAsAsked(op operation, view wire.ClusterView) {
	if op.name == opDelete {
		require.Empty(r.t, view.UID, "the cluster is still there")
		return
	}
	require.Equal(r.t, wire.StatusActive, view.Status)
	require.Len(r.t, view.NodeNames(), op.members)
	require.NotContains(r.t, view.NodeNames(), op.removes)
	require.Equal(r.t, op.setting, r.settingOf(view))
	script, runs := map[string]string{opScripts: "post", opRoll: opRoll}[op.name], r.scripts.runs()
	for node := range view.Nodes() {
		if script != "" {
			require.Equal(r.t, 1, runs[node.ID+" "+script], "runs on %s", node.Name)
		}
	}
}

func (r *round) checkAsBefore(view wire.ClusterView) {
	if r.before.UID == "" {
		require.Empty(r.t, view.NodeNames(), "a create has left nodes")
		return
	}
	require.Equal(r.t, wire.StatusActive, view.Status)
	require.Equal(r.t, r.before.Cluster, view.Cluster)
	runs := r.scripts.runs()
	for node := range view.Nodes() {
		require.LessOrEqual(r.t, runs[node.ID+" post"], runs[node.ID+" undo-post"], "a script on %s was not undone", node.Name)
		require.Zero(r.t, runs[node.ID+" "+opRoll], "the command has run on %s", node.Name)
	}
}

func (r *round) requireLeftovers(last wire.ChangeProgress) {
	require.True(r.t, last.Stuck, "the last change is not marked as stuck")
	if len(last.Leftovers) == 0 {
		require.Contains(r.t, strings.Join(last.Warnings, "\n"), "nothing is left", "the change does not say what is left")
	}
}

// check looks at a cluster at rest, or at where it was.
func (r *round) check(op operation) {
	view := r.view()
	if view.UID != "" {
		view = r.awaitSound()
		var client softwareClient
		r.await("the clients follow", func() bool {
			client = r.witness.clientFor(view.UID, view.Revision)
			return client != nil
		})
		r.checkSoftware(client, view)
		r.checkWrites(client, view)
		r.await("the list of clusters says green, or yellow for the exits", func() bool {
			colour := r.witness.colour()
			return colour == plugin.Green || colour == plugin.Yellow && isSound(r.show("db"))
		})
	}
	r.witness.requireAgreement(r.t)
	r.checkRecords(view)
	r.arena.checkLeaks(r, view)
	r.checkScripts(op, view)
	r.checkHealing(view)
}

// eventually is for what the software needs a moment for. It fails with the last error.
func (r *round) eventually(check func() error) {
	r.t.Helper()
	var err error
	wait.Until(r.t.Context(), 2*time.Minute, func() bool {
		err = check()
		return err == nil
	})
	require.NoError(r.t, err)
}

// checkSoftware asks the software, not Caravan, what runs.
func (r *round) checkSoftware(client softwareClient, view wire.ClusterView) {
	r.eventually(client.checkMembers)
	for node := range view.Nodes() {
		r.eventually(func() error {
			value, err := client.setting(r.plane, node)
			if err == nil && value != r.settingOf(view) {
				err = fmt.Errorf("%s runs with %d, not %d", node.Name, value, r.settingOf(view))
			}
			return err
		})
	}
}

func (r *round) checkWrites(client softwareClient, view wire.ClusterView) {
	r.witness.awaitWrite(r)
	acknowledged, absent := r.witness.writes(), r.witness.takeAbsent()
	for node := range view.Nodes() {
		r.eventually(func() error {
			keys, err := client.keys(node)
			if err != nil {
				return err
			}
			slices.Sort(keys)
			isHeld := func(key string) bool {
				_, found := slices.BinarySearch(keys, key)
				return found
			}
			if lost := slices.DeleteFunc(slices.Clone(acknowledged), isHeld); len(lost) > 0 {
				return fmt.Errorf("%s has lost %d of the %d writes from %s to %s: those from %s to %s",
					node.Name, len(lost), len(acknowledged), acknowledged[0], acknowledged[len(acknowledged)-1], lost[0], lost[len(lost)-1])
			}
			if isHeld(absent) {
				return fmt.Errorf("%s has %s, which is newer than the backup", node.Name, absent)
			}
			return nil
		})
	}
	r.tally.score("writes", "read back", max(0, len(acknowledged)-len(r.safeWrites)))
}

func (r *round) checkRecords(view wire.ClusterView) {
	keys, err := r.records.AllNodes(r.patiently())
	require.NoError(r.t, err)
	require.Len(r.t, keys, len(view.NodeNames()), "keys")
	volumes, err := r.records.Volumes(r.patiently(), wire.DefaultProject)
	require.NoError(r.t, err)
	require.Len(r.t, volumes, len(view.NodeNames()), "volumes on record")
}

func (r *round) checkScripts(op operation, view wire.ClusterView) {
	runs := r.scripts.runs()
	for run, times := range runs {
		allowed := 1
		if strings.Contains(run, " undo-") || op.name == opRecover {
			allowed += r.retries // which ask for a failed script to be run again
		}
		require.LessOrEqual(r.t, times, allowed, "runs of %s", run)
		r.tally.score("scripts", "run", times)
	}
	for node := range view.Nodes() {
		if _, old := r.before.Node(node.Name); !old {
			require.Equal(r.t, 1, runs[node.ID+" pre"], "runs of the pre script on %s", node.Name)
		}
	}
}
