package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// health asks every node. A plugin that cannot be consulted is a red check, not an error.
func (e *Engine) health(ctx context.Context, uid string, revision *plan.Revision) *wire.Health {
	names := revision.Cluster.NodeNames()
	survey, err := e.survey(ctx, uid, revision, names)
	health := &wire.Health{Leader: survey.Leader, Nodes: []wire.NodeHealth{}}
	var healthy, drifted, voters, healthyVoters int
	for _, name := range names {
		report := survey.Nodes[name]
		node := wire.NodeHealth{Name: name, Status: plugin.Green, Detail: cmp.Or(report.Unreachable, report.Unready), Services: report.Services, Drift: report.Drift()}
		if node.LastHeard = e.lastHeard(cluster.NodeID(uid, name)); len(node.Drift) > 0 {
			node.Status = plugin.Yellow
			drifted++
		}
		vote := 0
		if revision.Layout.Nodes[name].Voter {
			vote = 1
		}
		if voters += vote; survey.Healthy(name) {
			healthy, healthyVoters = healthy+1, healthyVoters+vote
		} else {
			node.Status = plugin.Red
		}
		health.Nodes = append(health.Nodes, node)
	}
	health.Checks = []plugin.Check{share("nodes", healthy, 1, len(names)), driftCheck(drifted)}
	if voters > 0 {
		health.Checks = append(health.Checks, share("quorum", healthyVoters, plan.Majority(voters), voters))
	}
	health.Checks = append(health.Checks, survey.Checks...)
	if err != nil {
		health.Checks = append(health.Checks, plugin.Check{Name: "plugin", Status: plugin.Red, Detail: err.Error()})
	}
	colours := []string{plugin.Green, plugin.Yellow, plugin.Red}
	health.Status = slices.MaxFunc(health.Checks, func(a, b plugin.Check) int {
		return slices.Index(colours, a.Status) - slices.Index(colours, b.Status)
	}).Status
	return health
}

func share(name string, healthy, needed, all int) plugin.Check {
	check := plugin.Check{Name: name, Status: plugin.Red, Detail: fmt.Sprintf("%d of %d are healthy", healthy, all)}
	if healthy == all {
		check.Status = plugin.Green
	} else if healthy >= needed {
		check.Status = plugin.Yellow
	}
	return check
}

func driftCheck(drifted int) plugin.Check {
	if drifted == 0 {
		return plugin.Check{Name: "drift", Status: plugin.Green, Detail: "none found"}
	}
	return plugin.Check{Name: "drift", Status: plugin.Yellow, Detail: "on " + wire.Plural(drifted, "node") + "; `caravan apply` repairs it"}
}
