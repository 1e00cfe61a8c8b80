package e2e

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"caravan/internal/wire"
)

// firstSnapshotCount is where the setting that rounds change begins.
const firstSnapshotCount = 10000

// operation is a command, the phases that it goes through, and the cluster that it asks for.
type operation struct {
	name          string
	args          []string
	phases        []wire.Phase
	members       int
	snapshotCount int
	// removes is a node that must go.
	removes string
}

func (r *round) clusterFile(members, snapshotCount int) string {
	return r.file("db.yaml", fmt.Sprintf(`name: db
plugin_name: etcd
plugin_version: 3.6
cluster_configs: {etcd: {snapshot-count: %d}}
node_groups: [{name: m, node_processes: [etcd], count: %d, volumes_per_node: 1, volumes_size: 1}]
`, snapshotCount, members))
}

func (r *round) snapshotCountOf(view wire.ClusterView) int {
	count, err := strconv.Atoi(string(view.ClusterConfigs["etcd"]["snapshot-count"]))
	require.NoError(r.t, err)
	return count
}

func (r *round) chooseOperation() operation {
	adding := func(start wire.Phase) []wire.Phase {
		return []wire.Phase{wire.PhaseValidate, wire.PhaseSpawn, wire.PhaseWait, wire.PhasePrepare, wire.PhasePre, wire.PhaseConfigure, start, start, wire.PhasePost, wire.PhaseVerify}
	}
	removing := []wire.Phase{wire.PhaseDecommission, wire.PhaseDecommission, wire.PhaseRelease}
	rolling := []wire.Phase{wire.PhaseValidate, wire.PhaseRoll, wire.PhaseRoll, wire.PhaseRoll}
	if r.before.UID == "" {
		members := pick(r.dice, 1, 3, 3, 3)
		return operation{"create", []string{"apply", "-f", r.clusterFile(members, firstSnapshotCount)}, adding(wire.PhaseStart), members, firstSnapshotCount, ""}
	}
	members, count, node := len(r.before.NodeNames()), r.snapshotCountOf(r.before), pick(r.dice, r.before.NodeNames()...)
	scale := func(to int) []string { return []string{"cluster", "scale", "db", fmt.Sprint("m=", to), "--yes"} }
	grow := operation{"grow", scale(members + 1), adding(wire.PhaseJoin), members + 1, count, ""}
	shrink := operation{"shrink", append(scale(members-1), "--remove", node), removing, members - 1, count, node}
	resize := pick(r.dice, grow, shrink)
	if members < 3 {
		resize = grow
	} else if members > 4 {
		resize = shrink
	}
	reconfigure := operation{"reconfigure", []string{"apply", "-f", r.clusterFile(members, count+1)}, rolling, members, count + 1, ""}
	remove := operation{name: "delete", args: []string{"cluster", "delete", "db", "--yes"}, phases: []wire.Phase{wire.PhaseValidate, wire.PhaseRelease}}
	return pick(r.dice, resize, resize, resize, reconfigure, reconfigure, remove, remove,
		operation{"replace", []string{"cluster", "replace", "db", node, "--yes"}, slices.Concat(adding(wire.PhaseJoin), removing), members, count, node},
		operation{"restart", []string{"cluster", "restart", "db"}, rolling, members, count, ""},
		operation{"run scripts", []string{"hook", "run", "db", "post"}, []wire.Phase{wire.PhaseValidate, wire.PhasePost, wire.PhasePost}, members, count, ""},
	)
}

// chooseSetback dooms some changes, since most outlast their faults, and rollbacks must meet faults too.
func (r *round) chooseSetback(op *operation) (lift func(), cancelIn wire.Phase) {
	phase, lift := pick(r.dice, op.phases[len(op.phases)/2:]...), func() {}
	switch setback := pick(r.dice, "a phase fails", "a phase fails", "cancel", "the rollback fails too", "", "", "", "", "", ""); {
	case setback == "" || op.members == 0:
		return lift, ""
	case setback == "cancel":
		r.note("setbacks", setback)
		cancelIn = phase
	case setback == "a phase fails":
		r.note("setbacks", setback)
		lift = r.inject("db", phase, "fail")
	default:
		r.note("setbacks", setback)
		first, second := r.inject("db", phase, "fail"), r.inject("db", wire.PhaseRollback, "fail")
		lift = func() { first(); second() }
	}
	r.story = append(r.story, "in "+string(phase))
	op.phases = []wire.Phase{phase, wire.PhaseRollback, wire.PhaseRollback}
	return lift, cancelIn
}
