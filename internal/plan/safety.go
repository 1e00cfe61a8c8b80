package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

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
	for _, e := range b.electorates() {
		if err := e.checkMembership(); err != nil {
			return err
		}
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

// checkUpgrade compares the releases that the members run with what the step to the next version needs.
func (b *builder) checkUpgrade() error {
	upgrade := b.upgrade()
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
	electorates := b.electorates()
	mayMendQuorum := b.mayMendQuorum(electorates)
	var problems problem.List
	for _, node := range without(b.members, b.Remove...) {
		obstacle := b.obstacle(node)
		needs := slices.IndexFunc(electorates, func(e electorate) bool { return slices.Contains(e.voters, node) && !e.canSpareOne() })
		switch {
		case b.changesVote(node):
			problems.Add("", node+" would gain or lose its vote", "add a new group with the new role instead")
		case obstacle == "":
		case b.deltas[node].isEmpty():
			b.warn("%s was not checked or updated, as it %s", node, obstacle)
		case len(b.Remove) > 0 || b.bringsOthersBack(node) || mayMendQuorum || !b.deltas[node].disrupts():
			// A node that is down must not keep another from being removed or brought back, nor hold up what restarts nothing.
			b.warn("%s was not checked or updated, as it %s", node, obstacle)
			b.Skipped = append(b.Skipped, wire.Leftover{Node: node, What: "not updated, as it " + obstacle})
		case needs >= 0 && !b.Live.Reachable(node):
			return problem.New("restarting a member would lose the quorum: "+electorates[needs].count(), b.repairAdvice())
		case b.lacksQuorum():
			problems.Add("", node+" must be updated but "+obstacle, "bring it back; "+b.recoveryAdvice())
		default:
			problems.Add("", node+" must be updated but "+obstacle,
				"bring it back, or replace it with `caravan cluster replace "+b.To.Cluster.Name+" "+node+"`")
		}
	}
	return problems.Err()
}

// mayMendQuorum reports whether a quorum is down, and the change gives new settings to enough of its voters to bring it back.
// No member can be removed until then, so a setting that has taken the voters down could not be put right otherwise.
func (b *builder) mayMendQuorum(electorates []electorate) bool {
	isUpgrade := b.From.Cluster.PluginVersion != b.To.Cluster.PluginVersion
	if isUpgrade || len(b.Add) > 0 || !b.lacksQuorum() || len(cluster.Diff(&b.From.Cluster, &b.To.Cluster)) == 0 {
		return false
	}
	for _, e := range electorates {
		mended := keep(without(e.voters, e.healthy...), func(node string) bool { return b.canUpdate(node) && b.deltas[node].disrupts() })
		if len(e.healthy)+len(mended) < Majority(len(e.voters)) {
			return false
		}
	}
	return true
}

// obstacle says why the change leaves a node that stays as it is, or is empty.
func (b *builder) obstacle(node string) string {
	if b.state(node).Voter && b.Live.Waiting(node) && b.deltas[node].disrupts() && b.bringsOthersBack(node) {
		// It may be waiting for the very nodes that come back, or be no member and never get ready.
		return "is running but not ready"
	}
	return b.Live.Obstacle(node)
}

func (b *builder) canUpdate(node string) bool { return b.obstacle(node) == "" }

// bringsOthersBack reports whether the change is just a restart of other nodes, all of which are down.
func (b *builder) bringsOthersBack(node string) bool {
	return b.isMereRestart() && !slices.Contains(b.Restart, node) && !slices.ContainsFunc(b.Restart, b.Live.Healthy)
}

// isMereRestart reports whether nothing but a restart was asked for. That may still make a revision, if the layout is out of date.
func (b *builder) isMereRestart() bool {
	return len(b.Restart) > 0 && len(cluster.Diff(&b.From.Cluster, &b.To.Cluster)) == 0
}

func (b *builder) changesVote(node string) bool {
	before, after := b.From.Layout.Nodes[node], b.To.Layout.Nodes[node]
	differs := func(set plugin.Set) bool { return set.HasVoter(before) != set.HasVoter(after) }
	return before.Voter != after.Voter || slices.ContainsFunc(b.To.Layout.Quorums(), differs)
}

func (b *builder) repairAdvice() string {
	name := b.To.Cluster.Name
	advice := "first bring back what is down with `caravan cluster restart " + name + " --node NODE`"
	if b.lacksQuorum() {
		return advice + "; " + b.recoveryAdvice()
	}
	return advice + ", or replace all of it with `caravan cluster replace " + name + " NODE...`"
}

func (b *builder) recoveryAdvice() string { return RecoveryAdvice(b.To.Cluster.Name) }

// RecoveryAdvice ends every refusal for lack of a quorum.
func RecoveryAdvice(cluster string) string {
	return "if the quorum is lost for good, run `caravan cluster recover " + cluster + "`"
}
