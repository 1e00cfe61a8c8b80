package plan

import (
	"slices"

	"caravan/internal/plugin"
	"caravan/internal/problem"
)

// CheckUnrecorded is for a change that destroys nodes which the records do not know, and so cannot take them out of the
// software's members. It refuses if the quorum depends on members that may be those nodes, and otherwise warns that they stay.
func CheckUnrecorded(staying *Revision, live Survey, nodes []string) (warnings []string, _ error) {
	const fix = "remove them with the software's own client"
	for _, set := range staying.Layout.Quorums() {
		facts := live.Of(set)
		if len(facts.Members) == 0 && len(staying.Voters(set)) > 0 {
			warnings = append(warnings, "the software has not listed its members; if destroyed nodes are among them, "+
				"they stay members and put the quorum at risk, so "+fix)
			continue
		}
		unknown := facts.Unknown(staying.Origin)
		if len(unknown) == 0 {
			continue
		}
		listed := listsUnknown(unknown)
		voting := slices.DeleteFunc(slices.Clone(facts.Members), func(member plugin.Member) bool { return member.Learner })
		lasting := slices.DeleteFunc(slices.Clone(voting), func(member plugin.Member) bool {
			if member.Node == "" {
				return !member.InTouch || slices.Contains(unknown, member)
			}
			return !live.Serves(member.Node, set)
		})
		// A voter serves only with a quorum. Without one no member can be removed, and none is left to lose.
		hasQuorum := slices.ContainsFunc(staying.Voters(set), func(node string) bool { return live.Serves(node, set) })
		if hasQuorum && len(lasting) < Majority(len(voting)) {
			return nil, problem.New("destroying "+Describe(nodes)+" may lose the quorum, as "+listed, "first "+fix)
		}
		warnings = append(warnings, listed+"; they stay members, so "+fix)
	}
	return slices.Compact(warnings), nil
}
