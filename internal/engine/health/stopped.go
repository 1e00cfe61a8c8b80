package health

import (
	"cmp"
	"strings"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// gradeStopped finds fault only with a service that runs and with data that is gone. The hosts may well be off.
func gradeStopped(revision *plan.Revision, survey plan.Survey) *wire.Health {
	health := &wire.Health{Nodes: []wire.NodeHealth{}}
	var running []string
	for _, name := range revision.Cluster.NodeNames() {
		report := survey.Nodes[name]
		node := wire.NodeHealth{
			Name: name, Status: wire.HealthStopped, Detail: cmp.Or(report.Unreachable, report.Unready),
			Services: report.Services, Disks: report.Disks, Silent: !survey.Reachable(name),
		}
		if len(report.DriftedServices) > 0 {
			running = append(running, name)
			node.Status, node.Detail = plugin.Yellow, "it still runs "+strings.Join(report.DriftedServices, ", ")
		}
		health.Nodes = append(health.Nodes, node)
	}
	name := revision.Cluster.Name
	check := plugin.Check{Name: "stopped", Status: plugin.Green, Detail: "`caravan cluster start " + name + "` starts it"}
	if len(running) > 0 {
		check.Status = plugin.Yellow
		check.Detail = "services still run on " + plan.Describe(running) + "; run `caravan cluster stop " + name + "` again"
	}
	health.Checks = append([]plugin.Check{check}, recordChecks(revision, survey)...)
	health.Status = plugin.Worst(health.Checks)
	if health.Status == plugin.Green {
		health.Status = wire.HealthStopped
	}
	return health
}
