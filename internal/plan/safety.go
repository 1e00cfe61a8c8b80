package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Majority is the number of voters that make a quorum.
func Majority(voters int) int { return voters/2 + 1 }

// refuseIfUnsafe finds what rules a change out before any stage is planned.
func (b *builder) refuseIfUnsafe(context.Context) error {
	if err := b.checkWhileStopped(); err != nil {
		return err
	}
	if b.From.Cluster.PluginVersion != b.To.Cluster.PluginVersion {
		if err := b.From.RefuseIfAdopted("an upgrade"); err != nil {
			return err
		}
	}
	if err := b.checkMembership(); err != nil {
		return err
	}
	if len(b.Remove) > 0 && b.From.Cluster.IsProtected && b.To.Cluster.IsProtected {
		return Protected(b.Remove)
	}
	if err := b.checkUpgrade(); err != nil {
		return err
	}
	return b.checkSurvivors()
}

// Protected is the refusal to remove nodes of a protected cluster.
func Protected(nodes []string) error {
	return problem.New("the cluster is protected, and this would remove "+Describe(nodes), "apply it with is_protected: false first")
}

// checkMembership refuses to change the voters when the software could not, or when they cannot be counted.
func (b *builder) checkMembership() error {
	isVoter := func(node string) bool { return b.state(node).Voter }
	voters := b.voters()
	joining := keep(b.Add, isVoter)
	leaving := keep(b.Remove, isVoter)
	if len(voters) == 0 || len(joining)+len(leaving) == 0 {
		return nil
	}
	if err := b.refuseUnknownMembers(); err != nil {
		return err
	}
	others, silent := b.otherVoters()
	healthy := b.healthyOf(voters)
	down := without(voters, healthy...)
	counted := len(voters) + others
	if len(joining)+len(b.healthyOf(leaving)) == 0 {
		// Taking out the dead harms no quorum, so it is tried whenever the software may have one.
		counted -= len(keep(down, b.mayHaveNoVote))
	}
	switch {
	case len(healthy)+others-len(silent) < Majority(counted):
		return problem.New(fmt.Sprintf("the cluster has no quorum: %s, and changing the members takes %d", b.voterCount(), Majority(counted)),
			"bring a node back (`caravan up`, or `caravan cluster restart`); "+b.recoveryAdvice())
	case len(joining) > 0 && len(silent) > 0:
		return problem.New("a voter cannot be added while old members are down: "+plugin.MemberNames(silent),
			"start them, or run `caravan cluster retire "+b.To.Cluster.Name+"`")
	case len(joining) > 0 && len(down) > 0:
		return problem.New("a voter cannot be added while another is down without putting the quorum at risk: "+b.voterCount(), b.repairAdvice())
	}
	return nil
}

func (b *builder) refuseUnknownMembers() error {
	unknown := b.Live.Unknown(b.From.Origin)
	if len(unknown) == 0 {
		return nil
	}
	return problem.New("the software lists members that Caravan does not know: "+plugin.MemberNames(unknown),
		"after a restore run `caravan catch-up`; otherwise remove them with the software's own client")
}

// otherVoters counts those that are no nodes, as they are old or were added by hand, and lists the ones that are down.
func (b *builder) otherVoters() (count int, silent []plugin.Member) {
	for _, member := range b.Live.Strangers() {
		if member.Learner {
			continue
		}
		count++
		if !member.InTouch {
			silent = append(silent, member)
		}
	}
	return count, silent
}

func (b *builder) mayHaveNoVote(node string) bool {
	if len(b.Live.Members) > 0 {
		member, listed := b.Live.Member(node)
		return !listed || member.Learner
	}
	return slices.Contains(b.From.Halfway, node)
}

// checkUpgrade compares the releases that the members run with what the step to the next version needs.
func (b *builder) checkUpgrade() error {
	upgrade, _ := b.software.Upgrade(b.From.Cluster.PluginVersion, b.To.Cluster.PluginVersion)
	for _, member := range b.Live.Members {
		if plugin.OlderRelease(member.Release, upgrade.Least) {
			return problem.List{{
				Path:  "plugin_version",
				Cause: fmt.Sprintf("%s runs %s, and only %s or later can go to %s", member.Node, member.Release, upgrade.Least, upgrade.To),
				Fix:   "first apply version " + upgrade.From + " with an image of " + cmp.Or(upgrade.Advised, upgrade.Least) + " or later",
			}}
		}
		if plugin.OlderRelease(member.Release, upgrade.Advised) {
			b.warn("the software's makers advise going from %s to %s or later before %s", member.Release, upgrade.Advised, upgrade.To)
		}
	}
	return nil
}

// checkSurvivors looks at the nodes that stay.
func (b *builder) checkSurvivors() error {
	voters := b.voters()
	canSpareVoter := len(b.healthyOf(voters))-1 >= Majority(len(voters))
	var problems problem.List
	for _, node := range without(b.members, b.Remove...) {
		obstacle := b.Live.Obstacle(node)
		switch {
		case b.From.Layout.Nodes[node].Voter != b.To.Layout.Nodes[node].Voter:
			problems.Add("", node+" would gain or lose its vote", "add a new group with the new role instead")
		case obstacle == "":
		case b.deltas[node].isEmpty():
			b.warn("%s was not checked or updated, as it %s", node, obstacle)
		case len(b.Remove) > 0 || !b.deltas[node].disrupts():
			// A node that is down must not keep another from being removed, nor hold up what restarts nothing.
			b.warn("%s was not checked or updated, as it %s", node, obstacle)
			b.Skipped = append(b.Skipped, wire.Leftover{Node: node, What: "not updated, as it " + obstacle})
		case b.state(node).Voter && !canSpareVoter && !b.Live.Reachable(node):
			return problem.New("restarting a member would lose the quorum: "+b.voterCount(), b.repairAdvice())
		case len(voters) > 0 && len(b.healthyOf(voters)) < Majority(len(voters)):
			problems.Add("", node+" must be updated but "+obstacle, "bring it back; "+b.recoveryAdvice())
		default:
			problems.Add("", node+" must be updated but "+obstacle,
				"bring it back, or replace it with `caravan cluster replace "+b.To.Cluster.Name+" "+node+"`")
		}
	}
	return problems.Err()
}

// quorumToRestart refuses a restart that the quorum would not survive, and returns what its undo must check.
func (b *builder) quorumToRestart(node string) (*Quorum, error) {
	voters := b.voters()
	others, silent := b.otherVoters()
	healthy := len(b.healthyOf(voters))
	need := Majority(len(voters)+others) - (others - len(silent))
	switch {
	case healthy-1 >= need:
		return &Quorum{Others: without(voters, node), Need: need}, nil
	case len(silent) > 0:
		return nil, problem.New("restarting "+node+" would lose the quorum, as members that Caravan has not made are down: "+
			plugin.MemberNames(silent),
			"start them, or remove them with the software's own client")
	case healthy == len(voters):
		// One or two voters have none to spare, however healthy they are.
		b.warn("with fewer than three voters, the cluster is unavailable while one restarts")
		return nil, nil
	}
	return nil, problem.New(fmt.Sprintf("restarting %s would lose the quorum: %s", node, b.voterCount()), b.repairAdvice())
}

// refuseBlindRestart keeps a new revision from stopping several voters that are unready only for want of a leader.
func (b *builder) refuseBlindRestart(broken []string) error {
	waiting := keep(broken, func(node string) bool { return b.state(node).Voter && b.Live.Waiting(node) })
	// Certificates that have ended leave all members waiting, for nothing but this restart.
	if len(waiting) < 2 || !b.Revises() || b.Rotates == wire.RotateCertificates {
		return nil
	}
	return problem.New("restarting members that are running but not ready would put the quorum at risk: "+b.voterCount(),
		"wait for them, or run `caravan cluster restart "+b.To.Cluster.Name+"` first; "+b.recoveryAdvice())
}

func (b *builder) quorumToRemove(node string) error {
	rest := without(b.voters(), node)
	others, silent := b.otherVoters()
	if len(b.healthyOf(rest))+others-len(silent) >= Majority(len(rest)+others) {
		return nil
	}
	return problem.New(fmt.Sprintf("removing %s would lose the quorum: %s", node, b.voterCount()), b.repairAdvice())
}

func (b *builder) voterCount() string {
	voters := b.voters()
	healthy := b.healthyOf(voters)
	text := fmt.Sprintf("%d of %d voters are healthy", len(healthy), len(voters))
	if down := without(voters, healthy...); len(down) > 0 {
		text += " (not " + strings.Join(down, ", ") + ")"
	}
	return text
}

func (b *builder) repairAdvice() string {
	name := b.To.Cluster.Name
	advice := "first bring back what is down with `caravan cluster restart " + name + " --node NODE`"
	if voters := b.voters(); len(b.healthyOf(voters)) < Majority(len(voters)) {
		return advice + "; " + b.recoveryAdvice()
	}
	return advice + ", or replace all of it with `caravan cluster replace " + name + " NODE...`"
}

func (b *builder) recoveryAdvice() string { return RecoveryAdvice(b.To.Cluster.Name) }

// RecoveryAdvice ends every refusal for lack of a quorum.
func RecoveryAdvice(cluster string) string {
	return "if the quorum is lost for good, run `caravan cluster recover " + cluster + "`"
}
