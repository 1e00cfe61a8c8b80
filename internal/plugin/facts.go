package plugin

import (
	"slices"
	"strings"
)

// Observation is what one node reported.
type Observation struct {
	Ready bool `json:"ready"`
	// Down lists the services that are not.
	Down []string `json:"down,omitempty"`
	// Probes holds the answers to those of NodeState.Probes that passed.
	Probes map[string]string `json:"probes,omitempty"`
}

// Facts is what a plugin makes of the observations.
type Facts struct {
	// Leader is changed last in a rolling change, and stays when the cluster shrinks.
	Leader string `json:"leader,omitempty"`
	// Leaders maps a set to its own leader, where that is another.
	Leaders map[string]string `json:"leaders,omitempty"`
	// Roles says in a word or two what each node does just now, such as "primary".
	Roles  map[string]string `json:"roles,omitempty"`
	Checks []Check           `json:"checks,omitempty"`
	// Members is the software's own list. It is absent unless a node that would know has given it.
	Members []Member `json:"members,omitempty"`
	// Findings mean nothing to Caravan, which hands them back to the hooks that return steps.
	Findings map[string]string `json:"findings,omitempty"`
}

// Member is one entry of the software's own list of members.
type Member struct {
	// Node is empty for a member that is none of the cluster's nodes. Name is then what the software calls it.
	Node string `json:"node,omitempty"`
	Name string `json:"name,omitempty"`
	// Set is the one whose list this is, in a layout with sets.
	Set string `json:"set,omitempty"`
	// InTouch is set when the other members hear from this one, whether or not Caravan does.
	InTouch bool `json:"in_touch,omitempty"`
	// Learner is set for a member that has joined, and has no vote yet.
	Learner bool `json:"learner,omitempty"`
	// Release is the exact version that the member runs, such as 3.5.21.
	Release string `json:"release,omitempty"`
}

// Of returns the facts with the leader and the members of one set.
func (f Facts) Of(set Set) Facts {
	if set.IsWhole() {
		return f
	}
	if leader, hasOwn := f.Leaders[set.Name]; hasOwn {
		f.Leader = leader
	}
	f.Members = slices.DeleteFunc(slices.Clone(f.Members), func(member Member) bool { return member.Set != set.Name })
	return f
}

// Member finds a node in the software's own list.
func (f Facts) Member(node string) (Member, bool) {
	i := slices.IndexFunc(f.Members, func(member Member) bool { return member.Node == node })
	if i < 0 {
		return Member{}, false
	}
	return f.Members[i], true
}

// Excludes reports whether the software's own list is known, and lacks a node.
func (f Facts) Excludes(node string) bool {
	_, listed := f.Member(node)
	return len(f.Members) > 0 && !listed
}

// Strangers lists the members that are none of the cluster's nodes.
func (f Facts) Strangers() []Member {
	return slices.DeleteFunc(slices.Clone(f.Members), func(member Member) bool { return member.Node != "" })
}

// Unknown lists the strangers that are not the old members of a cluster that has been adopted.
func (f Facts) Unknown(origin *Origin) []Member {
	return slices.DeleteFunc(f.Strangers(), func(member Member) bool {
		_, isOld := origin.Member(member.Name)
		return isOld
	})
}

// MemberNames joins the software's own names of some members.
func MemberNames(members []Member) string {
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.Name
	}
	return strings.Join(names, ", ")
}

// Colours of a check, from best to worst.
const (
	Green  = "green"
	Yellow = "yellow"
	Red    = "red"
)

// Check is one judgement of a cluster's health.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail,omitempty"`
	// MendedBy names a setting. While the check is red, a change of that may still restart nodes.
	MendedBy string `json:"mended_by,omitempty"`
}

// LeaderCheck is the check that a cluster has a leader.
func LeaderCheck(leader string) Check {
	if leader == "" {
		return Check{Name: "leader", Status: Red, Detail: "no node leads"}
	}
	return Check{Name: "leader", Status: Green, Detail: leader + " leads"}
}

// Worst is the worst colour among some checks, and green among none.
func Worst(checks []Check) string {
	for _, colour := range []string{Red, Yellow} {
		if slices.ContainsFunc(checks, func(check Check) bool { return check.Status == colour }) {
			return colour
		}
	}
	return Green
}
