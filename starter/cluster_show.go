package starter

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"caravan/internal/template"
	"caravan/internal/wire/plantext"

	"github.com/spf13/cobra"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

func (a *app) clusterListCommand() *cobra.Command {
	return a.command("list", "List clusters", cobra.NoArgs, func(ctx context.Context, _ []string) error {
		clusters, err := get[[]wire.ClusterSummary](ctx, a, "/clusters")
		if err != nil {
			return err
		}
		rows := newTable("NAME", "PLUGIN", "NODES", "STATUS", "HEALTH", "REVISION", "CREATED")
		return showList(a, clusters, rows, func(c wire.ClusterSummary) []any {
			return []any{c.Name, c.PluginName + " " + c.PluginVersion, c.NodeCount, c.Status, healthOf(c), c.Revision, c.CreatedAt}
		})
	})
}

func (a *app) clusterShowCommand() *cobra.Command {
	var noHealth, check bool
	run := func(ctx context.Context, name string) error {
		view, err := get[wire.ClusterView](ctx, a, "/clusters/%s?health=%t", name, !noHealth)
		if err != nil {
			return err
		}
		if err := a.show(view, func() { a.sayCluster(view) }); err != nil {
			return err
		}
		if isGreen := view.Health != nil && view.Health.Status == plugin.Green; check && !isGreen {
			return exitStatus(exitFailed)
		}
		return nil
	}
	command := a.onCluster("show", "Show a cluster with its live health and drift", run)
	command.Flags().BoolVar(&noHealth, "no-health", false, "do not ask the nodes")
	command.Flags().BoolVar(&check, "check", false, "exit with 1 unless the cluster is green")
	command.MarkFlagsMutuallyExclusive("no-health", "check")
	return command
}

func (a *app) sayCluster(view wire.ClusterView) {
	a.say("Cluster %s (%s %s) is %s at revision %d.",
		view.Name, view.PluginName, view.PluginVersion, view.Status, view.Revision)
	if view.StatusDescription != "" {
		a.say("%s", plantext.Indent(view.StatusDescription, "  "))
	}
	if view.IsProtected {
		a.say("  It is protected from removals.")
	}
	a.sayPolicy(view)
	a.sayRotation(view)
	a.sayEndpoints(view)
	health := map[string]wire.NodeHealth{}
	if view.Health != nil {
		a.say("\nHealth: %s\n%s", view.Health.Status, checkLines(view.Health.Checks))
		for _, node := range view.Health.Nodes {
			health[node.Name] = node
		}
	}
	nodes := newTable("NODE", "HOST", "ADDRESS", "IMAGE", "HEALTH", "DETAIL")
	for node := range view.Nodes() {
		live := health[node.Name]
		details := []string{}
		if live.Role != "" {
			details = append(details, live.Role)
		}
		if live.Detail != "" {
			details = append(details, live.Detail)
		}
		if node.PublicIP != "" {
			details = append(details, "also at "+node.PublicIP)
		}
		if len(live.Drift) > 0 {
			details = append(details, "drifted: "+strings.Join(live.Drift, ", "))
		}
		nodes.add(node.Name, node.Host, node.IP, node.Group.Image, live.Status, strings.Join(details, "; "))
	}
	if view.Health != nil {
		for _, old := range view.Health.OldMembers {
			nodes.add(old.Name, "", old.Address, "", old.Status, "an old member")
		}
	}
	if len(*nodes) > 1 {
		a.say("\n%s", nodes)
	}
}

func (a *app) sayPolicy(view wire.ClusterView) {
	if view.Policy.RequiresApproval() {
		a.say("  Its changes need approval.")
	}
	if opening := view.Policy.NextOpening(time.Now()); !opening.IsZero() {
		a.say("  Its next maintenance window opens at %s.", wire.Moment(opening))
	}
	for _, change := range view.Held {
		a.say("  Change %d (%s) %s.", change.Number, change.Summary, change.Waiting)
	}
	for _, label := range view.LagsBehind {
		a.say("  The %s.", template.LagNotice(label))
	}
}

func (a *app) clusterExportCommand() *cobra.Command {
	var revision uint
	run := func(ctx context.Context, name string) error {
		spec, err := get[cluster.Cluster](ctx, a, "/clusters/%s/file?revision=%d", name, revision)
		if err != nil {
			return err
		}
		return a.showFile(spec)
	}
	command := a.onCluster("export", "Print a revision as a file that applies again", run)
	command.Flags().UintVar(&revision, "revision", 0, "an earlier revision, as listed by the history command")
	return command
}

// showFile prints a value as YAML, whose own escapes keep it safe for a terminal, or as JSON.
func (a *app) showFile(value any) error {
	text, err := document.YAML(value)
	if err != nil {
		return err
	}
	return a.show(value, func() { fmt.Fprint(a.stdout, text) })
}

func (a *app) clusterHistoryCommand() *cobra.Command {
	const maxDetailLength = 100
	run := func(ctx context.Context, name string) error {
		changes, err := get[[]wire.Change](ctx, a, "/clusters/%s/changes", name)
		if err != nil {
			return err
		}
		rows := newTable("CHANGE", "WHEN", "WHO", "REQUEST", "RESULT", "REVISION", "DETAIL")
		return showList(a, changes, rows, func(c wire.Change) []any {
			var fields []string
			for _, field := range c.Fields {
				fields = append(fields, plantext.Field(field))
			}
			detail := wire.Abridge(cmp.Or(c.Reason(), strings.Join(fields, "; ")), maxDetailLength)
			return []any{c.Number, c.CreatedAt, c.Actor, c.Summary, stateOf(c), c.ToRevision, detail}
		})
	}
	return a.onCluster("history", "List who asked for which change, and how it ended", run)
}
