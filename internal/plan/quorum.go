package plan

import (
	"fmt"
	"slices"
	"strings"

	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Majority is the number of voters that make a quorum.
func Majority(voters int) int { return voters/2 + 1 }

// Voters lists the nodes that vote in a set's quorum.
func (r *Revision) Voters(set plugin.Set) []string {
	return keep(r.Cluster.NodeNames(), func(node string) bool { return set.HasVoter(r.Layout.Nodes[node]) })
}

// electorate is the voters of one quorum, at the point that a plan has reached.
type electorate struct {
	plan            *builder
	set             plugin.Set
	facts           plugin.Facts
	voters, healthy []string
	// others counts the voters that are no nodes, as they are old or were added by hand. Silent are those that are down.
	others int
	silent []plugin.Member
}

func (b *builder) electorateOf(set plugin.Set) electorate {
	e := electorate{plan: b, set: set, facts: b.Live.Of(set)}
	e.voters = keep(b.members, e.hasVoter)
	e.healthy = b.serving(set, e.voters)
	for _, member := range e.facts.Strangers() {
		if member.Learner {
			continue
		}
		e.others++
		if !member.InTouch {
			e.silent = append(e.silent, member)
		}
	}
	return e
}

// electorates lists the quorums that have voters.
func (b *builder) electorates() (all []electorate) {
	for _, set := range b.To.Layout.Quorums() {
		if e := b.electorateOf(set); len(e.voters) > 0 {
			all = append(all, e)
		}
	}
	return all
}

// electoratesOf lists the quorums that lose a vote when a set stops on a node.
func (b *builder) electoratesOf(node string, stopping plugin.Set) (all []electorate) {
	for _, set := range b.quorumsOf(node, stopping) {
		all = append(all, b.electorateOf(set))
	}
	return all
}

func (b *builder) quorumsOf(node string, stopping plugin.Set) []plugin.Set {
	return slices.DeleteFunc(b.To.Layout.Quorums(), func(set plugin.Set) bool {
		return !set.HasVoter(b.state(node)) || !stopping.IsWhole() && set.Name != stopping.Name
	})
}

func (b *builder) lacksQuorum() bool {
	return slices.ContainsFunc(b.electorates(), func(e electorate) bool { return !e.hasQuorum() })
}

func (e electorate) hasVoter(node string) bool { return e.set.HasVoter(e.plan.state(node)) }

func (e electorate) hasQuorum() bool { return len(e.healthy) >= Majority(len(e.voters)) }

func (e electorate) canSpareOne() bool { return len(e.healthy)-1 >= Majority(len(e.voters)) }

// count says how the voters are.
func (e electorate) count() string {
	text := fmt.Sprintf("%d of %d %s are healthy", len(e.healthy), len(e.voters), strings.TrimSpace(e.set.Name+" voters"))
	if down := without(e.voters, e.healthy...); len(down) > 0 {
		text += " (not " + strings.Join(down, ", ") + ")"
	}
	return text
}

// checkMembership refuses to change the voters when the software could not, or when they cannot be counted.
func (e electorate) checkMembership() error {
	b := e.plan
	joining := keep(b.Add, e.hasVoter)
	leaving := keep(b.Remove, e.hasVoter)
	if len(joining)+len(leaving) == 0 {
		return nil
	}
	if err := e.refuseUnknownMembers(); err != nil {
		return err
	}
	down := without(e.voters, e.healthy...)
	counted := len(e.voters) + e.others
	if len(joining)+len(b.serving(e.set, leaving)) == 0 {
		// Taking out the dead harms no quorum, so it is tried whenever the software may have one.
		counted -= len(keep(down, e.mayHaveNoVote))
	}
	switch {
	case len(e.healthy)+e.others-len(e.silent) < Majority(counted):
		return problem.New(fmt.Sprintf("the cluster has no quorum: %s, and changing the members takes %d", e.count(), Majority(counted)),
			"bring a node back (`caravan up`, or `caravan cluster restart`); "+b.recoveryAdvice())
	case len(joining) > 0 && len(e.silent) > 0:
		return problem.New("a voter cannot be added while old members are down: "+plugin.MemberNames(e.silent),
			"start them, or run `caravan cluster retire "+b.To.Cluster.Name+"`")
	case len(joining) > 0 && len(down) > 0:
		return problem.New("a voter cannot be added while another is down without putting the quorum at risk: "+e.count(), b.repairAdvice())
	}
	return nil
}

func (e electorate) refuseUnknownMembers() error {
	unknown := e.facts.Unknown(e.plan.From.Origin)
	if len(unknown) == 0 {
		return nil
	}
	return problem.New(listsUnknown(unknown), "after a restore run `caravan catch-up`; otherwise remove them with the software's own client")
}

func listsUnknown(members []plugin.Member) string {
	return "the software lists members that Caravan does not know: " + plugin.MemberNames(members)
}

func (e electorate) mayHaveNoVote(node string) bool {
	if len(e.facts.Members) > 0 {
		member, listed := e.facts.Member(node)
		return !listed || member.Learner
	}
	return slices.Contains(e.plan.From.Halfway, node)
}

// quorumsToStop refuses to stop a set on a node if a quorum would not survive that, and returns what the undo must check.
func (b *builder) quorumsToStop(node string, stopping plugin.Set) (all *Quorum, _ error) {
	for _, e := range b.electoratesOf(node, stopping) {
		quorum, err := e.without(node)
		if err != nil {
			return nil, err
		}
		if quorum != nil {
			quorum.And = all
			all = quorum
		}
	}
	return all, nil
}

// quorumsToLeave returns what the undo of a node's joining must check, since an older voter may have died meanwhile.
func (b *builder) quorumsToLeave(joiner string) (all *Quorum) {
	for _, e := range b.electoratesOf(joiner, plugin.Set{}) {
		all = &Quorum{Others: e.voters, Need: e.need(), Set: e.set, Joiner: joiner, And: all}
	}
	return all
}

// need is how many of the nodes the quorum takes.
func (e electorate) need() int { return Majority(len(e.voters)+e.others) - (e.others - len(e.silent)) }

// without returns what it takes to go on without a node. That is nil if there is nothing to keep, or no way to keep it.
func (e electorate) without(node string) (*Quorum, error) {
	need := e.need()
	switch {
	case !slices.Contains(e.healthy, node) && len(e.healthy) >= need:
		// By the time of an undo it has been mended, and another voter may have died.
		return &Quorum{Others: e.healthy, Need: need, Set: e.set}, nil
	case !slices.Contains(e.healthy, node):
		return nil, nil
	case len(e.healthy)-1 >= need:
		return &Quorum{Others: without(e.voters, node), Need: need, Set: e.set}, nil
	case len(e.silent) > 0:
		return nil, problem.New("restarting "+node+" would lose the quorum, as members that Caravan has not made are down: "+
			plugin.MemberNames(e.silent),
			"start them, or remove them with the software's own client")
	case len(e.healthy) == len(e.voters):
		// One or two voters have none to spare, however healthy they are.
		e.plan.warn("with fewer than three voters, the cluster is unavailable while one restarts")
		return nil, nil
	}
	return nil, problem.New(fmt.Sprintf("restarting %s would lose the quorum: %s", node, e.count()), e.plan.repairAdvice())
}

// refuseBlindRestart keeps a new revision from stopping several voters that are unready only for want of a leader.
func (b *builder) refuseBlindRestart(broken []string, stopping plugin.Set) error {
	waiting := keep(broken, func(node string) bool { return len(b.quorumsOf(node, stopping)) > 0 && b.Live.Waiting(node) })
	// Certificates that have ended leave all members waiting, for nothing but this restart.
	if len(waiting) < 2 || !b.Revises() || b.Rotates == wire.RotateCertificates {
		return nil
	}
	if b.isMereRestart() && len(without(waiting, b.Restart...)) == 0 {
		// Nothing is blind about a restart of the nodes that were named.
		return nil
	}
	count := b.electoratesOf(waiting[0], stopping)[0].count()
	name := b.To.Cluster.Name
	advice := "wait for them, or first run `caravan cluster restart " + name + "`, with --node if some are down; "
	if b.mayMendQuorum(b.electorates()) {
		advice += "if this change mends what keeps voters down, make it between `caravan cluster stop " + name + "` and `start`; "
	}
	return problem.New("restarting members that are running but not ready would put the quorum at risk: "+count, advice+b.recoveryAdvice())
}

func (b *builder) quorumsToRemove(node string) error {
	for _, e := range b.electoratesOf(node, plugin.Set{}) {
		holds := len(e.healthy)-1+e.others-len(e.silent) >= Majority(len(e.voters)-1+e.others)
		if slices.Contains(e.healthy, node) && !holds {
			return problem.New(fmt.Sprintf("removing %s would lose the quorum: %s", node, e.count()), b.repairAdvice())
		}
	}
	return nil
}
