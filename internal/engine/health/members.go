package health

import (
	"cmp"
	"slices"
	"strings"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// quorumChecks has one for each quorum. Those after the first have the name of their set too.
func quorumChecks(revision *plan.Revision, survey plan.Survey, oldVoters []wire.NodeHealth) (checks []plugin.Check) {
	for _, set := range revision.Layout.Quorums() {
		voters := slices.Clone(oldVoters)
		for _, node := range revision.Voters(set) {
			voter := wire.NodeHealth{Status: plugin.Red}
			if _, asked := survey.Nodes[node]; asked && survey.Serves(node, set) {
				voter.Status = plugin.Green
			}
			voters = append(voters, voter)
		}
		if len(voters) == 0 {
			continue
		}
		check := share("quorum", voters, plan.Majority(len(voters)))
		if len(checks) > 0 {
			check.Name += "-" + set.Name
		}
		if check.Status == plugin.Red {
			check.Detail += "; " + plan.RecoveryAdvice(revision.Cluster.Name)
		}
		checks = append(checks, check)
	}
	return checks
}

// memberChecks compares the software's own lists of members with the revision's.
func memberChecks(revision *plan.Revision, survey plan.Survey) []plugin.Check {
	if len(survey.Members) == 0 {
		return nil
	}
	var findings []string
	for _, set := range revision.Layout.SetsInOrder() {
		listed := survey.Of(set)
		missing := slices.DeleteFunc(expectedMembers(revision, set), func(node string) bool { return !listed.Excludes(node) })
		if len(missing) > 0 {
			findings = append(findings, cmp.Or(set.Name, "the software")+" does not list "+plan.Describe(missing))
		}
	}
	if strangers := survey.Unknown(revision.Origin); len(strangers) > 0 {
		findings = append(findings, "the software lists members that Caravan does not know: "+plugin.MemberNames(strangers))
	}
	if len(findings) == 0 {
		detail := "the software lists exactly these nodes" + revision.Origin.AndOld()
		return []plugin.Check{{Name: "members", Status: plugin.Green, Detail: detail}}
	}
	return []plugin.Check{{Name: "members", Status: plugin.Yellow, Detail: strings.Join(findings, "; ")}}
}

// expectedMembers are the nodes that run a set. Where there are no sets, a node beside voters that has no disk is only a client.
func expectedMembers(revision *plan.Revision, set plugin.Set) []string {
	hasVoters := set.IsWhole() && len(revision.Voters(set)) > 0
	return slices.DeleteFunc(revision.Cluster.NodeNames(), func(node string) bool {
		state := revision.Layout.Nodes[node]
		isClient := hasVoters && !state.Voter && len(state.Disks) == 0
		return len(state.Services) == 0 || !set.RunsOn(state) || isClient
	})
}
