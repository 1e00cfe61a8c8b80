package starter

import (
	"context"

	"github.com/spf13/cobra"

	"caravan/internal/plugin"
	"caravan/internal/wire"
	"caravan/internal/wire/plantext"
)

func (a *app) clusterHealthCommand() *cobra.Command {
	run := func(ctx context.Context, name string) error {
		history, err := get[wire.HealthHistory](ctx, a, "/clusters/%s/health", name)
		if err != nil {
			return err
		}
		return a.show(history, func() { a.sayHealth(name, history) })
	}
	return a.onCluster("health", "Show the health that watching has found, and when it changed", run)
}

func (a *app) sayHealth(name string, history wire.HealthHistory) {
	const maxReasonLength = 160
	if history.Status == wire.HealthUnknown {
		a.say("The health of cluster %s is unknown. `caravan cluster show %[1]s` asks its nodes.", name)
	} else {
		a.say("Cluster %s has been %s since %s.\n%s", name, history.Status, cellText(history.Since), checkLines(history.Checks))
	}
	rows := newTable("WHEN", "FROM", "TO", "WHY")
	for _, transition := range history.Transitions {
		rows.add(transition.Time, transition.From, transition.To, wire.Abridge(transition.Reason(), maxReasonLength))
	}
	if len(history.Transitions) > 0 {
		a.say("\n%s", rows)
	}
}

func checkLines(checks []plugin.Check) string {
	var rows table
	for _, check := range checks {
		rows.add(checkRow(check)...)
	}
	return plantext.Indent(rows.String(), "  ")
}

// healthOf allows for a worker of the first release, which gives none.
func healthOf(c wire.ClusterSummary) string {
	if c.Health == nil {
		return wire.HealthUnknown
	}
	return c.Health.Status
}

// withWatched adds to a check of a cluster what watching has found, unless that is green.
func withWatched(check plugin.Check, c wire.ClusterSummary) plugin.Check {
	switch {
	case healthOf(c) == plugin.Green || healthOf(c) == wire.HealthStopped || c.Revision == 0:
		return check
	case healthOf(c) == wire.HealthUnknown:
		check.Detail += "; no worker has confirmed its health, so see the worker's log if this lasts"
	default:
		check.Detail += "; it has been listed as " + c.Health.Status + " since " + cellText(c.Health.Since)
	}
	if check.Status == plugin.Green {
		check.Status = plugin.Yellow
	}
	return check
}

// isInOrder reports whether a cluster is at rest, and as its user has asked.
func isInOrder(status string) bool {
	return status == wire.StatusActive || status == wire.StatusStopped
}

// colourOf is for a check of the control plane, to which a stopped cluster is no fault.
func colourOf(health *wire.Health) string { return plugin.Worst(health.Checks) }
