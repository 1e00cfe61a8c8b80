package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

// Assign gives the target's groups their nodes, and so decides which are added and which removed.
// The nodes in remove go in any case. If more must go, the unhealthy go first, then the newest, and the leader last.
func (p *Plan) Assign(clusterUID string, ordinals cluster.Ordinals, remove []string) {
	target := &p.To.Cluster
	target.Extra = carryExtra(target.Extra, p.From.Cluster.Extra, p.From.Spec.Extra)
	kept := map[string]bool{}
	for g := range target.NodeGroups {
		group := &target.NodeGroups[g]
		group.Instances = p.survivors(group, remove)
		for len(group.Instances) < group.Count {
			instance := ordinals.NewInstance(clusterUID, target.Name, group.Name)
			instance.IP = provisionalAddress(len(p.Add))
			instance.Root = "/<root of " + instance.Name + ">"
			group.Instances = append(group.Instances, instance)
			p.Add = append(p.Add, instance.Name)
		}
		for _, instance := range group.Instances {
			kept[instance.Name] = true
		}
	}
	p.Remove = slices.DeleteFunc(p.From.Cluster.NodeNames(), func(name string) bool { return kept[name] })
}

func (p *Plan) survivors(group *cluster.NodeGroup, remove []string) []cluster.Instance {
	earlier := p.From.Cluster.Group(group.Name)
	if earlier == nil {
		return nil
	}
	var written cluster.Extra
	if spec := p.From.Spec.Group(group.Name); spec != nil {
		written = spec.Extra
	}
	group.Extra = carryExtra(group.Extra, earlier.Extra, written)
	mustGo := func(instance cluster.Instance) bool { return slices.Contains(remove, instance.Name) }
	instances := slices.DeleteFunc(slices.Clone(earlier.Instances), mustGo)
	slices.SortStableFunc(instances, func(a, b cluster.Instance) int {
		return cmp.Or(
			falseFirst(a.Name != p.Live.Leader, b.Name != p.Live.Leader),
			falseFirst(!p.Live.Healthy(a.Name), !p.Live.Healthy(b.Name)),
			cmp.Compare(a.Number, b.Number),
		)
	})
	instances = instances[:min(len(instances), group.Count)]
	slices.SortFunc(instances, func(a, b cluster.Instance) int { return cmp.Compare(a.Number, b.Number) })
	return instances
}

// carryExtra keeps what the plugin put in an earlier revision's extra, as opposed to what the user wrote there.
func carryExtra(next, earlier, written cluster.Extra) cluster.Extra {
	carried := cluster.Extra{}
	for key, value := range earlier {
		if _, byUser := written[key]; !byUser {
			carried[key] = value
		}
	}
	maps.Copy(carried, next)
	return carried
}

// provisionalAddress stands in for a new node's until it has one. It lies in a reserved range, and has a fixed width.
func provisionalAddress(index int) string {
	return fmt.Sprintf("240.240.%d.%d", 100+index/100, 100+index%100)
}

// DeadVoters lists the voters that the plan removes and that do not serve their quorum.
func (p *Plan) DeadVoters() []string {
	quorums := p.From.Layout.Quorums()
	return keep(p.Remove, func(node string) bool {
		isDeadIn := func(set plugin.Set) bool { return set.HasVoter(p.From.Layout.Nodes[node]) && !p.Live.Serves(node, set) }
		return slices.ContainsFunc(quorums, isDeadIn)
	})
}

// Without returns a plan that only takes some nodes out of the revision that this one starts from.
func (p *Plan) Without(nodes []string) *Plan {
	to := p.From
	to.Number = p.From.Number + 1
	to.Cluster = p.From.Cluster.Without(nodes...)
	to.MatchSpecToNodes()
	return &Plan{
		From: p.From, To: to, Stale: p.Stale, Remove: nodes, Live: p.Live, Unattended: p.Unattended, IgnoredChecks: p.IgnoredChecks,
	}
}

// MatchSpecToNodes makes the spec's counts tell the truth about the revision's nodes.
func (r *Revision) MatchSpecToNodes() {
	r.Spec = r.Spec.Clone()
	for i, group := range r.Spec.NodeGroups {
		if actual := r.Cluster.Group(group.Name); actual != nil {
			r.Spec.NodeGroups[i].Count = len(actual.Instances)
		}
	}
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// LiveAfterwards is the survey as it should be once a plan that adds no node has been carried out.
func (p *Plan) LiveAfterwards() Survey {
	live := Survey{Nodes: maps.Clone(p.Live.Nodes), Facts: p.Live.Facts}
	for node, d := range p.deltas() {
		if report, asked := live.Nodes[node]; asked && !d.isEmpty() && live.Workable(node) {
			report.DriftedFiles = maps.Clone(report.DriftedFiles)
			maps.DeleteFunc(report.DriftedFiles, func(path string, _ *string) bool { return slices.Contains(filePaths(d.write), path) })
			report.SurplusFiles = without(report.SurplusFiles, d.remove...)
			live.Nodes[node] = report
		}
	}
	for _, node := range p.Remove {
		delete(live.Nodes, node)
	}
	isRemoved := func(member plugin.Member) bool { return slices.Contains(p.Remove, member.Node) }
	live.Members = slices.DeleteFunc(slices.Clone(live.Members), isRemoved)
	return live
}
