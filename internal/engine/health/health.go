// Package health grades a cluster by what its nodes and its plugin have reported. What was not reported is never green.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// Grade judges a survey. The error is that of taking it, if there was one.
func Grade(revision *plan.Revision, survey plan.Survey, surveyErr error) *wire.Health {
	if revision.Stopped && surveyErr == nil {
		return gradeStopped(revision, survey)
	}
	health := &wire.Health{Leader: survey.Leader, Nodes: []wire.NodeHealth{}}
	for _, name := range revision.Cluster.NodeNames() {
		node := gradeNode(name, survey)
		health.Nodes = append(health.Nodes, node)
		if ends := survey.Nodes[name].CertificateEnds; !ends.IsZero() {
			health.Certificates = append(health.Certificates, wire.Certificate{Holder: "agent", Node: name, Ends: ends})
		}
	}

	var oldVoters []wire.NodeHealth
	health.OldMembers, oldVoters = gradeOldMembers(revision, survey)
	health.Checks = []plugin.Check{share("nodes", health.Nodes, 1), driftCheck(health.Nodes, survey)}
	health.Checks = append(health.Checks, quorumChecks(revision, survey, oldVoters)...)
	health.Checks = slices.Concat(health.Checks, memberChecks(revision, survey), recordChecks(revision, survey),
		oldMemberChecks(revision.Cluster.Name, health.OldMembers), crashChecks(health.Nodes), diskChecks(health.Nodes),
		archiveChecks(revision, survey), survey.Checks)
	if surveyErr != nil {
		health.Checks = append(health.Checks, plugin.Check{Name: "plugin", Status: plugin.Red, Detail: surveyErr.Error()})
	}
	health.Status = plugin.Worst(health.Checks)
	return health
}

func gradeNode(name string, survey plan.Survey) wire.NodeHealth {
	report, asked := survey.Nodes[name]
	node := wire.NodeHealth{
		Name: name, Status: plugin.Green, Detail: cmp.Or(report.Unreachable, report.Unready), Role: survey.Roles[name],
		Services: report.Services, Drift: report.Drift(), Disks: report.Disks, Silent: !asked || !survey.Reachable(name),
	}
	switch {
	case !asked:
		node.Status, node.Detail = plugin.Red, "it could not be asked"
	case !survey.Healthy(name):
		node.Status = plugin.Red
	case len(crashing(node)) > 0:
		node.Status, node.Detail = plugin.Yellow, strings.Join(crashing(node), " and ")+" keeps exiting"
	case len(node.Drift) > 0:
		node.Status = plugin.Yellow
	}
	return node
}

func share(name string, nodes []wire.NodeHealth, needed int) plugin.Check {
	healthy := 0
	for _, node := range nodes {
		if node.Status != plugin.Red {
			healthy++
		}
	}
	check := plugin.Check{Name: name, Status: plugin.Red, Detail: fmt.Sprintf("%d of %d are healthy", healthy, len(nodes))}
	if healthy == len(nodes) {
		check.Status = plugin.Green
	} else if healthy >= needed {
		check.Status = plugin.Yellow
	}
	return check
}

func driftCheck(nodes []wire.NodeHealth, survey plan.Survey) plugin.Check {
	var drifted, unchecked int
	for _, node := range nodes {
		if len(node.Drift) > 0 {
			drifted++
		}
		if _, asked := survey.Nodes[node.Name]; !asked || !survey.Reachable(node.Name) {
			unchecked++
		}
	}
	var findings []string
	if drifted > 0 {
		findings = append(findings, "on "+wire.Plural(drifted, "node")+"; `caravan apply` repairs it")
	}
	if unchecked > 0 {
		findings = append(findings, wire.Plural(unchecked, "node")+" could not be checked")
	}
	if len(findings) == 0 {
		return plugin.Check{Name: "drift", Status: plugin.Green, Detail: "none found"}
	}
	return plugin.Check{Name: "drift", Status: plugin.Yellow, Detail: strings.Join(findings, "; ")}
}

// recordChecks has a check only for what is amiss with the data, the records or the agents.
func recordChecks(revision *plan.Revision, survey plan.Survey) (checks []plugin.Check) {
	var wiped, outdated []string
	newest := 0
	for _, node := range revision.Cluster.NodeNames() {
		report := survey.Nodes[node]
		newest = max(newest, report.NoteRevision)
		if len(report.LostData) > 0 {
			wiped = append(wiped, node)
		}
		if report.Outdated {
			outdated = append(outdated, node)
		}
	}
	if len(wiped) > 0 {
		remedy := remedyFor(revision, survey)
		detail := "it is gone from " + plan.Describe(wiped) + "; mount the disk again, or run `caravan cluster " + remedy + "`"
		checks = append(checks, plugin.Check{Name: "data", Status: plugin.Yellow, Detail: detail})
	}
	if newest > revision.Number {
		detail := fmt.Sprintf("the nodes are at revision %d; run `caravan catch-up`", newest)
		checks = append(checks, plugin.Check{Name: "records", Status: plugin.Yellow, Detail: detail})
	}
	if len(outdated) > 0 {
		detail := "on " + plan.Describe(outdated) + " it is too old to guard the data, and has not been replaced yet; see the worker's log"
		checks = append(checks, plugin.Check{Name: "agent", Status: plugin.Yellow, Detail: detail})
	}
	return checks
}

// remedyFor names the command that brings back the nodes which have lost their data.
func remedyFor(revision *plan.Revision, survey plan.Survey) string {
	var voters, votersWithData, withData int
	for node, state := range revision.Layout.Nodes {
		hasData := len(state.Disks) > 0 && len(survey.Nodes[node].LostData) == 0
		if state.Voter {
			voters++
		}
		if hasData {
			withData++
		}
		if hasData && state.Voter {
			votersWithData++
		}
	}
	switch {
	case withData == 0:
		return "restore"
	case voters > 0 && votersWithData < plan.Majority(voters), len(survey.Nodes[survey.Leader].LostData) > 0:
		return "recover"
	}
	return "replace"
}
