package plan

import (
	"context"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// roll brings the nodes that stay to their target state.
func (b *builder) roll(ctx context.Context) error {
	changed := keep(b.To.Cluster.NodeNames(), func(node string) bool {
		return !b.deltas[node].isNew && !b.deltas[node].isEmpty() && b.canUpdate(node)
	})
	quiet := keep(changed, func(node string) bool { return !b.deltas[node].disrupts() && len(b.deltas[node].reload) == 0 })
	b.addOn(Stage{Phase: wire.PhaseRoll, Summary: "update, without a restart,"}, quiet, b.rewriteSteps)

	turns := b.turns(without(changed, quiet...))
	noReturn := b.turnOfNoReturn(turns)
	for i, t := range turns {
		b.reload(t)
		if err := b.restart(ctx, t, i == noReturn); err != nil {
			return err
		}
	}
	return nil
}

func (t turn) restarting() []string {
	return keep(t.nodes, func(node string) bool { return t.shares[node].disrupts() })
}

func (t turn) rewriteSteps(node string) []protocol.Step { return t.shares[node].rewriteSteps() }

func (t turn) launchSteps(node string) []protocol.Step { return t.shares[node].launchSteps() }

func (t turn) allSteps(node string) []protocol.Step {
	return append(t.rewriteSteps(node), t.launchSteps(node)...)
}

// summaryFor begins the summary of a stage that works on one set, which its nodes complete.
func summaryFor(verb string, set plugin.Set) string {
	if set.IsWhole() {
		return verb
	}
	return verb + " " + set.Name + " on"
}

// reload tries one node first, and the leader last. Voters go one at a time.
func (b *builder) reload(t turn) {
	nodes := without(t.nodes, t.restarting()...)
	batches := b.batches(t.set, nodes)
	if len(batches) > 2 && !slices.ContainsFunc(nodes, func(node string) bool { return len(b.quorumsOf(node, t.set)) > 0 }) {
		last := len(batches) - 1
		batches = [][]string{batches[0], slices.Concat(batches[1:last]...), batches[last]}
	}
	for _, batch := range batches {
		b.addOn(Stage{Phase: wire.PhaseRoll, Summary: summaryFor("reload", t.set)}, batch, t.allSteps)
	}
}

func (b *builder) upgrade() plugin.Upgrade {
	upgrade, _ := b.software.Upgrade(b.From.Cluster.PluginVersion, b.To.Cluster.PluginVersion)
	return upgrade
}

// turnOfNoReturn finds the turn in which an upgrade passes its point of no return, or returns -1.
func (b *builder) turnOfNoReturn(turns []turn) int {
	upgrade := b.upgrade()
	found := -1
	for i, t := range turns {
		isMeant := upgrade.Set == "" || t.set.IsWhole() || t.set.Name == upgrade.Set
		if isMeant && len(t.restarting()) > 0 && (found < 0 || upgrade.NoReturn == plugin.LastNode) {
			found = i
		}
	}
	return found
}

func (b *builder) restart(ctx context.Context, t turn, mayPassReturn bool) error {
	nodes := t.restarting()
	if len(nodes) == 0 {
		return nil
	}
	if b.software.Begins() {
		if err := b.begin(ctx, b.rollCall(t.set), wire.PhaseRoll, t.set); err != nil {
			return err
		}
	}
	reason := plugin.ForRestart
	if b.From.Cluster.PluginVersion != b.To.Cluster.PluginVersion || t.shares[nodes[0]].imageName != "" {
		reason = plugin.ForUpgrade
	}
	r, err := b.roundOf(ctx, wire.PhaseRoll, t.set, nodes, reason)
	if err != nil {
		return err
	}
	upgrade := b.upgrade()
	return r.each(func(stage Stage, i int, batch []string) error {
		stage.Restarts = true
		passesReturn := upgrade.NoReturn == plugin.FirstNode && i == 0 || upgrade.NoReturn == plugin.LastNode && i == len(r.batches)-1
		if !mayPassReturn || !passesReturn {
			stage.Summary = summaryFor("restart", t.set)
			b.addOn(stage, batch, t.allSteps)
			return nil
		}
		b.NoReturn = "upgrade from " + upgrade.From + " to " + upgrade.To
		// All but the start itself can still be undone.
		stage.Summary = summaryFor("stop and update", t.set)
		b.addOn(stage, batch, t.rewriteSteps)
		b.addOn(Stage{Phase: wire.PhaseRoll, Summary: "start version " + upgrade.To + " on", Irreversible: true}, batch, t.launchSteps)
		return nil
	})
}

// soak watches the first node of each group for a while, since a service may pass its probe and then die.
func (b *builder) soak(phase wire.Phase, set plugin.Set, nodes []string) {
	if b.SoakSeconds == 0 {
		return
	}
	var first []string
	for node := range b.To.Cluster.Nodes() {
		if which := node.Group.Name + "/" + set.Name; !b.soaked[which] && slices.Contains(nodes, node.Name) {
			b.soaked[which] = true
			first = append(first, node.Name)
		}
	}
	stage := Stage{Phase: phase, Summary: fmt.Sprintf("watch, for %d s,", b.SoakSeconds), SoakSeconds: b.SoakSeconds}
	b.addOn(stage, first, func(node string) []protocol.Step { return awaitSteps(only(set, b.state(node).Services), nil) })
}

func (b *builder) rewriteSteps(node string) []protocol.Step {
	return b.deltas[node].rewriteSteps()
}
