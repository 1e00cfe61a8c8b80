package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

func (p *Plan) adopts() bool { return p.Creates() && p.To.Origin != nil }

// RefuseIfAdopted is for what would harm or pass over a cluster's old members.
func (r *Revision) RefuseIfAdopted(what string) error {
	if r.Origin == nil {
		return nil
	}
	name := r.Cluster.Name
	return problem.New("cluster "+name+" still has its old members, which "+what+" would leave behind",
		"run `caravan cluster retire "+name+"` first")
}

// ForgetRemovedMembers drops the old members that the software no longer lists, since a joiner must be told of exactly those that it does.
func (p *Plan) ForgetRemovedMembers() {
	if p.To.Origin == nil || len(p.Live.Members) == 0 {
		return
	}
	left := *p.To.Origin
	left.Members = slices.DeleteFunc(slices.Clone(left.Members), func(old plugin.OldMember) bool {
		_, listed := p.Live.OldMember(old.Name)
		return !listed
	})
	p.To.Origin = &left
	if len(left.Members) == 0 {
		p.To.Origin = nil
	}
}

// OldMember finds one in the software's own list.
func (s Survey) OldMember(name string) (plugin.Member, bool) {
	i := slices.IndexFunc(s.Members, func(member plugin.Member) bool { return member.Node == "" && member.Name == name })
	if i < 0 {
		return plugin.Member{}, false
	}
	return s.Members[i], true
}

// BuildRetirement takes a cluster's old members out, those that are down first. None of it can be undone.
func (p *Plan) BuildRetirement(ctx context.Context, software plugin.Guarded) error {
	p.To = p.From
	p.Settles = true
	if p.From.Origin == nil {
		return nil
	}
	p.To.Number++
	p.To.Origin = nil
	b := p.newBuilder(software)
	nodes := b.electorateOf(plugin.Set{})
	if !nodes.hasQuorum() || len(p.Live.Members) == 0 {
		return problem.New("the nodes could not go on without the old members: "+nodes.count(), b.repairAdvice())
	}
	if err := nodes.refuseUnknownMembers(); err != nil {
		return err
	}
	old := p.Live.Strangers()
	slices.SortStableFunc(old, func(x, y plugin.Member) int { return falseFirst(x.InTouch, y.InTouch) })
	for _, member := range old {
		if err := b.retire(ctx, member.Name); err != nil {
			return err
		}
	}
	if len(old) > 0 {
		p.Confirm = "take " + plugin.MemberNames(old) + " out of cluster " + p.To.Cluster.Name + " for good"
		b.warn("clients must use the nodes' endpoints from now on; switch the old members off afterwards")
	}
	return b.verify(ctx)
}

func (b *builder) retire(ctx context.Context, member string) error {
	call := b.stepsCall(b.From.Cluster)
	call.Origin = b.From.Origin
	call.Operation = plugin.Retire
	call.Node = member
	call.Healthy = b.healthyOf(b.members)
	steps, err := b.software.Operate(ctx, call)
	b.gate(wire.PhaseDecommission)
	b.addSteps(Stage{Phase: wire.PhaseDecommission, Irreversible: true}, steps)
	return err
}

// BuildHandBack makes the plan of a delete that first takes the nodes out of the cluster that they have joined.
// The examination is of that cluster now. With force, what cannot be taken out does not hold the delete up.
func (p *Plan) BuildHandBack(ctx context.Context, software plugin.Guarded, found plugin.Examination, force bool) error {
	p.To = p.From
	p.Settles = true
	p.Remove = p.From.Cluster.NodeNames()
	p.Stale = without(p.Stale, p.Remove...)
	b := p.newBuilder(software)
	serving, doubt := servingAlone(p.From.Origin, found, p.Live)
	runners := keep(p.Remove, p.Live.Reachable)
	switch {
	case doubt != "":
		p.Losses = []wire.Loss{{Cause: "the old members may not be able to go on without the nodes: " + doubt, Fix: "bring all members back"}}
		return nil
	case len(runners) == 0:
		cause := "no node answers, so the old members go on listing them, which may cost those their quorum"
		p.Losses = []wire.Loss{{Cause: cause, Fix: "take the nodes out with the software's own client"}}
		return nil
	}
	order := slices.Clone(p.Remove)
	slices.SortStableFunc(order, func(x, y string) int { return falseFirst(b.healthy[x], b.healthy[y]) })
	for i, node := range order {
		call := b.stepsCall(p.From.Cluster)
		call.Origin = serving
		call.Operation = plugin.Adopt
		call.Node = node
		call.NodeIsDead = !p.Live.Reachable(node)
		call.Healthy = keep(order[i+1:], func(other string) bool { return b.healthy[other] })
		if len(call.Healthy) == 0 && !b.healthy[node] {
			call.Healthy = without(runners, node)
		}
		steps, err := software.Leave(ctx, call)
		if err != nil {
			return err
		}
		b.addSteps(Stage{Phase: wire.PhaseDecommission, Irreversible: true, BestEffort: force}, steps)
	}
	b.warn("the old members keep the data and go on: %s", strings.Join(serving.Names(), ", "))
	return nil
}

// servingAlone returns the old members that serve, or why those are no quorum of their own.
func servingAlone(origin *plugin.Origin, found plugin.Examination, live Survey) (serving *plugin.Origin, doubt string) {
	if len(found.Serving) > 0 && found.Identity != origin.Identity {
		return nil, "another cluster answers at their addresses"
	}
	serving = &plugin.Origin{Findings: origin.Findings}
	var voters, servingVoters int
	for _, old := range origin.Members {
		_, listed := found.Member(old.Name)
		// What answers in the place of a member that has been removed has none of the data.
		_, isKnown := live.OldMember(old.Name)
		listed = listed && (isKnown || len(live.Members) == 0)
		serves := listed && slices.Contains(found.Serving, old.Name)
		if serves {
			serving.Members = append(serving.Members, old)
		}
		if listed && !old.Learner {
			voters++
		}
		if serves && !old.Learner {
			servingVoters++
		}
	}
	if servingVoters < Majority(voters) {
		return nil, fmt.Sprintf("%d of %d serve", servingVoters, len(origin.Members))
	}
	return serving, ""
}
