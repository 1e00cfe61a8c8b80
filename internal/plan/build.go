package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// builder follows the cluster through the stages as it adds them.
type builder struct {
	*Plan
	software plugin.Guarded
	// deltas holds what changes on each node that is new or stays.
	deltas map[string]delta
	briefs map[string]*protocol.Brief
	// soaked holds the groups, each with a set, of which a node has soaked.
	soaked map[string]bool
	// members are the nodes that belong to the software's cluster at this point, and healthy those that work.
	members []string
	healthy map[string]bool
	// started and mended hold, by node, the names of the sets that have been started or restarted there.
	started, mended map[string][]string
	// pastReturn is set from the first stage that cannot be undone.
	pastReturn bool
}

// Build asks the plugin for the target's layout and works out the stages. It is run once with provisional
// addresses, for the preview, and again with real ones. An unsafe change is refused with a problem.List.
func (p *Plan) Build(ctx context.Context, software plugin.Guarded) error {
	p.Stages = nil
	p.Losses = nil
	p.Skipped = nil
	p.Warnings = slices.Clone(p.Notices)
	p.To.Halfway = without(p.From.Halfway, p.Remove...)
	b := p.newBuilder(software)
	for _, step := range b.order() {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) newBuilder(software plugin.Guarded) *builder {
	b := &builder{
		Plan: p, software: software, members: p.From.Cluster.NodeNames(),
		healthy: map[string]bool{}, started: map[string][]string{}, mended: map[string][]string{}, soaked: map[string]bool{},
	}
	for _, node := range b.members {
		b.healthy[node] = p.Live.Healthy(node)
	}
	return b
}

// order is the order of every change that leads to a revision.
func (b *builder) order() []func(context.Context) error {
	if b.Seed != nil {
		s := &seeder{builder: b}
		return []func(context.Context) error{
			s.askPlugin,
			s.layOut,
			s.prepare,
			b.preProcess,
			b.configure,
			s.load,
			s.swap,
			s.start,
			b.finalize,
			b.addons,
			b.postProcess,
			b.verify,
			s.tryData,
			s.discard,
		}
	}
	return []func(context.Context) error{
		b.layOut,
		b.warnOfConfinement,
		b.refuseIfUnsafe,
		b.findLosses,
		b.prepare,
		b.preProcess,
		b.configure,
		b.startOrJoin,
		b.roll,
		b.finalize,
		b.addons,
		b.postProcess,
		b.verify,
		b.decommission,
	}
}

func (b *builder) add(stage Stage) {
	stage.Work = slices.DeleteFunc(stage.Work, func(work Work) bool { return len(work.Steps) == 0 && stage.Scripts == nil })
	if len(stage.Work) == 0 && len(stage.Expels) == 0 {
		return
	}
	for w, work := range stage.Work {
		for i := range work.Steps {
			work.Steps[i].ID = fmt.Sprintf("%d.%d", len(b.Stages), i)
		}
		if slices.ContainsFunc(work.Steps, runsServices) {
			stage.Work[w].Brief = b.briefs[work.Node]
		}
	}
	b.pastReturn = b.pastReturn || stage.Irreversible
	stage.Irreversible = b.pastReturn
	b.Stages = append(b.Stages, stage)
}

func runsServices(step protocol.Step) bool { return step.StartService != nil || step.Await != nil }

// stepsCall returns a call for a hook that plans steps.
func (b *builder) stepsCall(c cluster.Cluster) *plugin.Call {
	call := b.To.Call(c)
	call.Facts = b.Live.Facts
	call.Founding = b.Founds()
	if b.adopts() {
		call.Operation = plugin.Adopt
	}
	if !b.Creates() {
		call.Previous = b.software.PreviousOf(&b.From.Cluster)
	}
	if b.Seed != nil {
		b.Seed.inform(call)
	}
	return call
}

func (b *builder) finalize(ctx context.Context) error {
	// An adoption changes nothing in the software but its members.
	if !b.software.Finalizes() || b.adopts() {
		return nil
	}
	call := b.stepsCall(b.To.Cluster)
	call.Healthy = b.healthyOf(without(b.members, b.Remove...))
	steps, err := b.software.Finalize(ctx, call)
	if len(steps) > 0 && b.To.Stopped {
		return b.To.RefuseIfStopped("the step to " + steps[0].Summary)
	}
	// What it does is in the software, and so outlasts a new node that ran it.
	b.addSteps(Stage{Phase: wire.PhaseConfigure, Finalizes: true, Membership: !b.Creates()}, steps)
	return err
}

// begin adds what the plugin does before a set first starts, or restarts.
func (b *builder) begin(ctx context.Context, call *plugin.Call, phase wire.Phase, set plugin.Set) error {
	call.Set = set.Name
	steps, err := b.software.Begin(ctx, call)
	b.addSteps(Stage{Phase: phase, Begins: true, Membership: !b.Creates()}, steps)
	return err
}

// addOn adds a stage over those of the nodes that have steps, and names them in its summary.
func (b *builder) addOn(stage Stage, nodes []string, steps func(node string) []protocol.Step) {
	var busy []string
	for _, node := range nodes {
		if steps := steps(node); len(steps) > 0 {
			stage.Work = append(stage.Work, Work{Node: node, Steps: steps})
			busy = append(busy, node)
		}
	}
	stage.Summary += " " + Describe(busy)
	b.add(stage)
}

// gate waits until every healthy voter is ready again.
func (b *builder) gate(phase wire.Phase) {
	voters := keep(b.members, func(node string) bool { return b.state(node).Voter })
	b.addOn(Stage{Phase: phase, Summary: "check the health of"}, voters, func(node string) (steps []protocol.Step) {
		for _, set := range b.quorumsOf(node, plugin.Set{}) {
			if b.serves(node, set) {
				steps = append(steps, awaitSteps(only(set, b.lasting(node)), nil)...)
			}
		}
		return steps
	})
}

func (b *builder) verify(context.Context) error {
	for _, node := range b.Woken {
		b.healthy[node] = true
	}
	if len(b.leaving()) > 0 {
		// Nothing is given up for successors that may not last.
		b.soak(wire.PhaseVerify, plugin.Set{}, b.Add)
	}
	if len(b.Stages)+len(b.Woken) > 0 {
		b.checkHealth(b.healthyOf(b.To.Cluster.NodeNames()))
	}
	return nil
}

// checkHealth ends a change. What has stopped a roll between two nodes stops it after the last too.
func (b *builder) checkHealth(nodes []string) {
	wasGated := slices.ContainsFunc(b.Stages, func(stage Stage) bool { return stage.Gated })
	b.addOn(Stage{Phase: wire.PhaseVerify, Summary: "check the health of", Gated: wasGated}, nodes, b.awaitSteps)
}

// state is what a node holds at this point: its target state if it has one, else the one that it leaves with.
func (b *builder) state(node string) plugin.NodeState {
	if _, stays := b.To.Layout.Nodes[node]; stays {
		return b.To.Held(node)
	}
	return b.From.Held(node)
}

// serves reports whether a member's services of one set work at this point.
func (b *builder) serves(node string, set plugin.Set) bool {
	if b.healthy[node] || set.IsWhole() {
		return b.healthy[node]
	}
	return slices.Contains(b.mended[node], set.Name) || b.Live.Serves(node, set)
}

func (b *builder) serving(set plugin.Set, nodes []string) []string {
	return keep(nodes, func(node string) bool { return b.serves(node, set) })
}

// mend notes that a set has been restarted on a node, and has been waited for.
func (b *builder) mend(node string, restarted plugin.Set) {
	b.mended[node] = append(b.mended[node], restarted.Name)
	isDown := func(set plugin.Set) bool { return set.RunsOn(b.state(node)) && !b.serves(node, set) }
	b.healthy[node] = restarted.IsWhole() || !slices.ContainsFunc(b.To.Layout.Sets, isDown)
}

func (b *builder) healthyOf(nodes []string) []string {
	return keep(nodes, func(node string) bool { return b.healthy[node] })
}

func (b *builder) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(b.Warnings, warning) {
		b.Warnings = append(b.Warnings, warning)
	}
}

func keep(nodes []string, wanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !wanted(node) })
}

func without(nodes []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return slices.Contains(unwanted, node) })
}

// distinct keeps the first of each.
func distinct(nodes []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(nodes, func(node string) bool {
		isRepeat := seen[node]
		seen[node] = true
		return isRepeat
	})
}

// Describe names a few nodes, or counts many.
func Describe(nodes []string) string {
	if len(nodes) == 0 || len(nodes) > 2 {
		return wire.Plural(len(nodes), "node")
	}
	return strings.Join(nodes, " and ")
}
