package health

import (
	"strings"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/wire"
)

// gradeOldMembers leaves out those that the software no longer lists. It also returns the voters, as if they were nodes.
func gradeOldMembers(revision *plan.Revision, survey plan.Survey) (members []wire.OldMember, voters []wire.NodeHealth) {
	for _, old := range revision.Origin.Old() {
		listed, isListed := survey.OldMember(old.Name)
		if !isListed && len(survey.Members) > 0 {
			continue
		}
		member := wire.OldMember{Name: old.Name, Address: old.Client, Status: plugin.Red}
		if listed.InTouch {
			member.Status = plugin.Green
		}
		members = append(members, member)
		if !old.Learner {
			voters = append(voters, wire.NodeHealth{Status: member.Status})
		}
	}
	return members, voters
}

func oldMemberChecks(cluster string, members []wire.OldMember) []plugin.Check {
	if len(members) == 0 {
		return nil
	}
	var silent []string
	for _, member := range members {
		if member.Status != plugin.Green {
			silent = append(silent, member.Name)
		}
	}
	check := plugin.Check{Name: "adopted", Status: plugin.Green, Detail: "the nodes hear from all old members"}
	if len(silent) > 0 {
		check.Status, check.Detail = plugin.Yellow, "no node hears from "+strings.Join(silent, ", ")
	}
	check.Detail += "; `caravan cluster retire " + cluster + "` takes them out"
	return []plugin.Check{check}
}
