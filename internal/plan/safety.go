package plan

import (
	"context"
	"fmt"
	"strings"

	"caravan/internal/problem"
)

// Majority is the number of voters that make a quorum.
func Majority(voters int) int { return voters/2 + 1 }

// refuseIfUnsafe finds what rules a change out before any stage is planned.
func (b *builder) refuseIfUnsafe(context.Context) error {
	voters := b.voters()
	isVoter := func(node string) bool { return b.state(node).Voter }
	joining, leaving := keep(b.Add, isVoter), keep(b.Remove, isVoter)
	down := without(voters, b.healthyOf(voters)...)
	switch {
	case len(voters) > 0 && len(joining)+len(leaving) > 0 && len(voters)-len(down) < Majority(len(voters)):
		return problem.New(fmt.Sprintf("the cluster has no quorum: %s, and changing the members takes %d", b.tally(), Majority(len(voters))),
			"bring a node back (`caravan up`, or `caravan cluster restart`), or restore the data into a new cluster")
	case len(joining) > 0 && len(down) > 0:
		return problem.New("a voter cannot be added while another is down without putting the quorum at risk: "+b.tally(), b.repairAdvice())
	case len(b.Remove) > 0 && b.From.Cluster.IsProtected && b.To.Cluster.IsProtected:
		return problem.New("the cluster is protected, and this would remove "+Describe(b.Remove), "apply it with is_protected: false first")
	}
	var problems problem.List
	for _, node := range without(b.members, b.Remove...) {
		switch unreachable := b.Live.Nodes[node].Unreachable; {
		case b.From.Layout.Nodes[node].Voter != b.To.Layout.Nodes[node].Voter:
			problems.Add("", node+" would gain or lose its vote", "add a new group with the new role instead")
		case unreachable == "":
		case b.deltas[node].isEmpty() || len(b.Remove) > 0:
			b.warn("%s does not answer, so it was not checked or updated: %s", node, unreachable)
		case isVoter(node) && len(voters)-len(down)-1 < Majority(len(voters)):
			return problem.New("restarting a member would lose the quorum: "+b.tally(), b.repairAdvice())
		default:
			problems.Add("", node+" must be updated but does not answer: "+unreachable, b.repairAdvice())
		}
	}
	return problems.Err()
}

// quorumToRestart refuses a restart that the quorum would not survive, and returns what its undo must check.
func (b *builder) quorumToRestart(node string) (*Quorum, error) {
	voters := b.voters()
	healthy, need := len(b.healthyOf(voters)), Majority(len(voters))
	switch {
	case healthy-1 >= need:
		return &Quorum{Others: without(voters, node), Need: need}, nil
	case healthy == len(voters):
		// One or two voters have none to spare, however healthy they are.
		b.warn("with fewer than three voters, the cluster is unavailable while one restarts")
		return nil, nil
	}
	return nil, problem.New(fmt.Sprintf("restarting %s would lose the quorum: %s", node, b.tally()), b.repairAdvice())
}

// refuseBlindRestart keeps a new revision from stopping several voters that are unready only for want of a leader.
func (b *builder) refuseBlindRestart(broken []string) error {
	waiting := keep(broken, func(node string) bool { return b.state(node).Voter && b.Live.Waiting(node) })
	if len(waiting) < 2 || !b.Revises() {
		return nil
	}
	return problem.New("restarting members that are running but not ready would put the quorum at risk: "+b.tally(),
		"wait for them, or run `caravan cluster restart "+b.To.Cluster.Name+"` first")
}

func (b *builder) quorumToRemove(node string) error {
	rest := without(b.voters(), node)
	if len(b.healthyOf(rest)) >= Majority(len(rest)) {
		return nil
	}
	return problem.New(fmt.Sprintf("removing %s would lose the quorum: %s", node, b.tally()), b.repairAdvice())
}

func (b *builder) tally() string {
	voters := b.voters()
	healthy := b.healthyOf(voters)
	text := fmt.Sprintf("%d of %d voters are healthy", len(healthy), len(voters))
	if down := without(voters, healthy...); len(down) > 0 {
		text += " (not " + strings.Join(down, ", ") + ")"
	}
	return text
}

func (b *builder) repairAdvice() string {
	return fmt.Sprintf("first bring back what is down with `caravan cluster restart %[1]s --node NODE`, or replace all of it with `caravan cluster replace %[1]s NODE...`", b.To.Cluster.Name)
}
