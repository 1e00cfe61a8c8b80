package plan

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/problem"
)

const insistAdvice = "if the software waits for members that Caravan does not know, pass --from NODE and --allow-data-loss"

// CheckRecoverable refuses a recover while the cluster has its quorum, or will have it again without any loss.
// The lost nodes are those that the user has named. A user who insists knows that the nodes will not get a quorum by themselves.
func CheckRecoverable(revision *Revision, live Survey, lost []string, insists bool) error {
	name := revision.Cluster.Name
	voters := revision.Voters(plugin.Set{})
	if revision.Stopped && insists {
		return nil
	}
	if revision.Stopped {
		return checkStartable(revision, live, lost, voters)
	}
	hasLeader := live.Leader != "" && live.Healthy(live.Leader)
	if len(voters) == 0 && hasLeader {
		return problem.New(live.Leader+" leads and is healthy, so there is nothing to recover from", replaceAdvice(name))
	}
	isWhole := func(node string) bool { return live.Workable(node) && !slices.Contains(lost, node) }
	nodes := revision.Cluster.NodeNames()
	// Beside its quorum, software with sets may have lost all nodes that it would let lead.
	if len(revision.Layout.Sets) > 0 && !hasLeader && len(keep(nodes, isWhole)) < len(nodes) {
		return nil
	}
	var refusal error
	for _, set := range revision.Layout.Quorums() {
		if len(revision.Voters(set)) == 0 {
			continue
		}
		if refusal = checkQuorumLost(revision, live, lost, set, insists); refusal == nil {
			return nil
		}
	}
	return refusal
}

func replaceAdvice(cluster string) string {
	return "replace what is broken with `caravan cluster replace " + cluster + " NODE...`"
}

func checkQuorumLost(revision *Revision, live Survey, lost []string, set plugin.Set, insists bool) error {
	name := revision.Cluster.Name
	voters := revision.Voters(set)
	need := Majority(len(voters))
	healthy := keep(voters, func(node string) bool { return live.Serves(node, set) })
	if revision.Origin != nil && len(healthy) == 0 {
		// The nodes alone need not be a quorum. Whether the old members still have one is for the caller to find out.
		return nil
	}
	withData := keep(without(voters, lost...), func(node string) bool { return len(live.Nodes[node].LostData) == 0 })
	running := keep(withData, func(node string) bool { return live.Reachable(node) && live.Nodes[node].runs() })
	switch {
	case len(healthy) >= need:
		cause := fmt.Sprintf("the cluster has its quorum: %d of %d voters are healthy", len(healthy), len(voters))
		return problem.New(cause, replaceAdvice(name))
	case len(healthy) > 0 && len(withData) >= need:
		return problem.New(healthy[0]+" is serving, so the cluster has its quorum, with members that Caravan does not find healthy",
			"bring them back, or name those that are beyond repair with --remove; if they have only just failed, try again in a moment")
	case len(running) >= need && !insists:
		return problem.New(fmt.Sprintf("%d of %d voters run and have their data, so the quorum can come back", len(running), len(voters)),
			"look at `caravan cluster logs "+name+"`, or name the nodes that are beyond repair with --remove; "+insistAdvice)
	}
	return nil
}

// checkStartable refuses to recover a stopped cluster that has all that it needs to start.
func checkStartable(revision *Revision, live Survey, lost, voters []string) error {
	needed, need := voters, Majority(len(voters))
	if len(voters) == 0 {
		needed = revision.Cluster.NodeNames()
		need = len(needed)
	}
	if len(keep(without(needed, lost...), live.Workable)) < need {
		return nil
	}
	name := revision.Cluster.Name
	return problem.New("cluster "+name+" is only stopped",
		"run `caravan cluster start "+name+"`, or name the nodes that are beyond repair with --remove; "+insistAdvice)
}

// runs reports whether the node has services, and each of them a process.
func (r Report) runs() bool {
	for _, service := range r.Services {
		if service.PID == 0 {
			return false
		}
	}
	return len(r.Services) > 0
}

// MostAdvanced picks the survivor to recover from, by the positions of those that could give one. It also says why.
func MostAdvanced(survivors []string, positions map[string]*big.Float) (source, why string, _ error) {
	ranked := keep(survivors, func(node string) bool { return positions[node] != nil })
	switch {
	case len(survivors) == 1:
		return survivors[0], "the only survivor", nil
	case len(ranked) == 0:
		cause := "none of " + strings.Join(survivors, ", ") + " can say how far its data has come"
		return "", "", problem.New(cause, "compare their logs, and choose one with --from")
	}
	source = slices.MaxFunc(ranked, func(a, b string) int { return positions[a].Cmp(positions[b]) })
	if silent := without(survivors, ranked...); len(silent) > 0 {
		return source, "the most advanced survivor, unless that is " + Describe(silent) + ", which could not say", nil
	}
	return source, "the most advanced survivor", nil
}

// Survivors lists the nodes that a cluster can be recovered from. With sets, those are the ones that can say how far they have come.
func Survivors(revision *Revision, description plugin.Description, live Survey, lost []string) []string {
	hasVoters := len(revision.Voters(plugin.Set{})) > 0
	briefs := revision.Briefs(description)
	return keep(without(revision.Cluster.NodeNames(), lost...), func(node string) bool {
		state := revision.Layout.Nodes[node]
		if len(revision.Layout.Sets) > 0 {
			return live.Workable(node) && state.Position != nil
		}
		holdsData := briefs[node] != nil && len(briefs[node].Data) > 0
		return live.Workable(node) && (state.Voter || !hasVoters && holdsData)
	})
}
