package plan

import (
	"slices"

	"caravan/internal/problem"
	"caravan/internal/wire"
)

// Retry is what is left of a change that has halted.
type Retry struct {
	Plan *Plan
	// Reached counts the stages that were begun and not undone.
	Reached int
	// Exists tells the nodes that have not been released.
	Exists func(node string) bool
	// InUse tells the new nodes that may have run a service.
	InUse  func(node string) bool
	Losses []wire.Loss
	// Dropped says why the plan's sequel cannot follow any more.
	Dropped string
	// Notices are warnings that the plan does not have.
	Notices []string
	// Silent lists those of the needed nodes that do not answer.
	Silent []string
}

// Forward reports whether the retry finishes the change rather than its rollback.
func (r Retry) Forward() bool { return r.Plan.PastReturn(r.Reached) }

// stages are those that the retry runs, or undoes.
func (r Retry) stages() []Stage {
	if r.Forward() {
		return r.Plan.Stages[r.Reached-1:]
	}
	return r.Plan.Stages[:r.Reached]
}

// Releases lists the nodes that the retry destroys.
func (r Retry) Releases() []string {
	if r.Forward() {
		return keep(slices.Concat(r.Plan.Stale, r.Plan.Remove), r.Exists)
	}
	return keep(r.Plan.Add, r.Exists)
}

// Needs lists the nodes that stay, and without which the retry cannot end.
func (r Retry) Needs() (nodes []string) {
	for _, stage := range r.stages() {
		for _, work := range stage.Work {
			if !stage.BestEffort && (r.Forward() || r.Plan.MustUndo(stage, work)) {
				nodes = append(nodes, work.Node)
			}
		}
	}
	return keep(without(distinct(nodes), r.Releases()...), r.Exists)
}

// TakesMembersOut reports whether the retry has still to do that.
func (r Retry) TakesMembersOut() bool {
	return r.Forward() && slices.ContainsFunc(r.stages(), func(stage Stage) bool {
		return stage.Phase == wire.PhaseDecommission
	})
}

// CheckQuorumStays refuses a retry that would take out a voter on which the quorum has come to depend since the plan was made.
func (r Retry) CheckQuorumStays(staying, leaving Survey) error {
	p := r.Plan
	for _, set := range p.To.Layout.Quorums() {
		leavers := keep(r.yetToLeave(), func(node string) bool { return set.HasVoter(p.From.Layout.Nodes[node]) })
		voters := p.To.Voters(set)
		members := slices.Concat(voters, leavers)
		broken := slices.Concat(
			keep(voters, func(node string) bool { return !staying.Serves(node, set) }),
			keep(leavers, func(node string) bool { return !leaving.Serves(node, set) }),
		)
		// A voter serves only with a quorum, which may rest on voters whose agents are silent.
		if len(broken) == len(members) {
			continue
		}
		for _, leaver := range leavers {
			members = without(members, leaver)
			broken = without(broken, leaver)
			if len(broken) > 0 && !haveQuorum(members, broken) {
				return problem.New("taking "+leaver+" out would lose the quorum, for lack of "+Describe(broken),
					"bring that back first, or run `caravan change abandon "+p.To.Cluster.Name+"`")
			}
		}
	}
	return nil
}

// yetToLeave lists the nodes that the retry takes out, in order.
func (r Retry) yetToLeave() (nodes []string) {
	for _, stage := range r.stages() {
		nodes = append(nodes, stage.Expels...)
	}
	return nodes
}

func haveQuorum(members, broken []string) bool {
	return len(members)-len(broken) >= Majority(len(members))
}

// Warnings says what the retry leaves undone.
func (r Retry) Warnings() []string {
	if r.Dropped == "" {
		return r.Notices
	}
	return append(slices.Clone(r.Notices), "the rest of the request is dropped, so ask for it again: "+r.Dropped)
}

// Preview describes the retry for a user.
func (r Retry) Preview() *wire.Preview {
	p := r.Plan
	released := r.Releases()
	preview := &wire.Preview{Cluster: p.To.Cluster.Name, Revision: p.From.Number, Changed: true, Losses: r.Losses}
	stages := r.stages()
	if r.Forward() {
		preview.Fields = p.Fields()
		preview.Steps = append(stageSteps(stages), releaseStep(wire.PhaseRelease, released)...)
		preview.Warnings = []string{"the change is past its point of no return, so this finishes it"}
	} else {
		preview.Steps = append(r.undoSteps(stages), releaseStep(wire.PhaseRollback, released)...)
		preview.Warnings = []string{"this finishes the rollback; to make the change, ask for it again afterwards"}
	}
	preview.Warnings = append(preview.Warnings, r.Warnings()...)
	if len(r.Silent) > 0 {
		preview.Warnings = append(preview.Warnings, "no answer comes from "+Describe(r.Silent)+", which this needs; "+
			"bring that back first, or run `caravan change abandon "+p.To.Cluster.Name+"`")
	}

	var touched []string
	for _, stage := range stages {
		for _, work := range stage.Work {
			if p.MustUndo(stage, work) {
				touched = append(touched, work.Node)
			}
		}
	}
	slices.Sort(touched)
	for _, node := range keep(without(slices.Compact(touched), released...), r.Exists) {
		preview.Nodes = append(preview.Nodes, wire.NodePreview{Name: node, Action: wire.ActionUpdate})
	}
	for _, node := range released {
		unused := !r.Forward() && !r.InUse(node)
		preview.Nodes = append(preview.Nodes, wire.NodePreview{Name: node, Action: wire.ActionRemove, Unused: unused})
	}
	return preview
}

func (r Retry) undoSteps(stages []Stage) (steps []wire.StepPreview) {
	for _, stage := range slices.Backward(stages) {
		if r.Plan.needsUndo(stage) {
			steps = append(steps, wire.StepPreview{Phase: wire.PhaseRollback, Summary: "undo: " + stage.Summary})
		}
	}
	return steps
}
