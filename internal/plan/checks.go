package plan

import (
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
)

func (b *builder) observes() bool { return b.software.Observes() && !b.To.Stopped }

// refuseIfRed keeps a node that works from being stopped while the plugin finds something wrong.
// If nodes are down, the change may mend that before it gets to this one, so it is left to the gate.
func (b *builder) refuseIfRed() error {
	var problems problem.List
	for _, check := range b.Obstacles(b.Live.Facts) {
		cause := "the check " + check.Name + " is red: " + check.Detail
		if len(keep(b.From.Cluster.NodeNames(), b.Live.Healthy)) == len(b.From.Cluster.NodeNames()) {
			problems.Add("", cause, IgnoreAdvice(check))
		} else {
			b.warn("%s; unless that has passed by then, the change fails before it stops a node that works", cause)
		}
	}
	return problems.Err()
}

// Obstacles lists the red checks that stop the plan's roll.
func (p *Plan) Obstacles(facts plugin.Facts) []plugin.Check {
	return slices.DeleteFunc(slices.Clone(facts.Checks), func(check plugin.Check) bool {
		return check.Status != plugin.Red || slices.Contains(p.IgnoredChecks, check.Name) || p.changesSetting(check.MendedBy)
	})
}

func (p *Plan) changesSetting(name string) bool {
	return name != "" && slices.ContainsFunc(cluster.Diff(&p.From.Spec, &p.To.Spec), func(change cluster.FieldChange) bool {
		return strings.HasSuffix(change.Path, "."+name)
	})
}

// IgnoreAdvice says how to get past a red check.
func IgnoreAdvice(check plugin.Check) string {
	return "mend that first, or pass --ignore-check " + check.Name + " if this change is what mends it"
}

// Underway is what the nodes hold when so many stages are done, as far as it takes to ask them how they are.
// The earlier revision is the plan's own, with the probes of the plugin as it is now.
func (p *Plan) Underway(earlier Revision, stages int) Revision {
	now := p.To
	now.Cluster = p.To.Cluster.With(&p.From.Cluster, p.Remove...)
	now.Images = union(p.From.Images, p.To.Images)
	now.Flavors = union(p.From.Flavors, p.To.Flavors)
	now.Layout.Nodes = union(p.To.Layout.Nodes, earlier.Layout.Nodes)
	for _, stage := range p.Stages[:stages] {
		for _, work := range stage.Work {
			if stage.changes(work) {
				now.Layout.Nodes[work.Node] = p.To.Layout.Nodes[work.Node]
			}
		}
	}
	return now
}
