package health

import (
	"fmt"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// archiveChecks has a check for a cluster whose nodes ship their log.
func archiveChecks(revision *plan.Revision, survey plan.Survey) []plugin.Check {
	if !revision.Layout.HasArchive() {
		return nil
	}
	check := plugin.Check{Name: "archive", Status: plugin.Green, Detail: "no file of the log waits"}
	for _, node := range revision.Cluster.NodeNames() {
		report, asked := survey.Nodes[node]
		if backlog := report.Backlog; backlog != nil {
			check.Status = plugin.Yellow
			check.Detail = fmt.Sprintf("%s has %s of the log waiting, since %s: %s",
				node, wire.Plural(backlog.Files, "file"), backlog.Since.Format("2006-01-02 15:04 UTC"), wire.Abridge(backlog.Cause, 300))
			break
		}
		if revision.Layout.Nodes[node].Archive != "" && (!asked || !survey.Reachable(node)) {
			check.Status = plugin.Yellow
			check.Detail = node + " does not answer, and may have files of the log waiting"
		}
	}
	return []plugin.Check{check}
}
