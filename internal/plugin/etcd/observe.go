package etcd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

const (
	metricsProbe = "metrics"
	healthProbe  = "health"
	membersProbe = "members"
	loginProbe   = "login"
)

// keptMetrics are those that Observe reads. Most others differ on every call.
const keptMetrics = `^etcd_(server_(is_leader|id|version|quota_backend_bytes)|mvcc_db_total_size_in_bytes|` +
	`network_(active_peers|disconnected_peers_total))[ {]`

func (t topology) probes(member cluster.Node) map[string]protocol.Probe {
	// Unlike /readyz, /health fails while an alarm stands, and says which.
	health := t.probe(member, "/health?serializable=true")
	health.AnyStatus = true
	// The peer port lists the members to anyone who may connect, whether or not authentication is on.
	members := t.probe(member, "")
	members.HTTP = t.peerURL(member) + "/members"
	gauges := t.probe(member, "/metrics")
	gauges.Keep = keptMetrics
	probes := map[string]protocol.Probe{
		metricsProbe: *gauges,
		healthProbe:  *health,
		membersProbe: *members,
		loginProbe:   probeLogin(t.settings),
	}
	for _, old := range t.old {
		peerURL, _, _ := strings.Cut(old.Peer, ",")
		version := t.probe(member, "")
		version.HTTP = peerURL + "/version"
		probes[oldMemberProbe(old.Name)] = *version
	}
	return probes
}

func oldMemberProbe(name string) string { return "old member " + name }

// Observe implements plugin.Observer.
func (Plugin) Observe(_ context.Context, call *plugin.Call) (facts plugin.Facts, _ error) {
	t := topologyOf(call)
	var leaders, ready []string
	login := ""
	for _, member := range t.members {
		seen := call.Observations[member.Name]
		if metrics(seen.Probes[metricsProbe]).value("etcd_server_is_leader") == 1 {
			leaders = append(leaders, member.Name)
		}
		if seen.Ready {
			ready = append(ready, member.Name)
			login = cmp.Or(login, readLogin(seen.Probes[loginProbe]))
		}
	}
	if len(leaders) > 0 {
		facts.Leader = leaders[0]
	}
	facts.Members = t.ownMembers(call.Observations, witness(leaders, ready))
	facts.Roles = rolesOf(facts.Members, leaders)
	facts.Findings = map[string]string{loginProbe: login}
	facts.Checks = []plugin.Check{
		leaderCheck(leaders, ready, call.Origin), spaceCheck(call.Observations), alarmCheck(call.Observations),
	}
	facts.Checks = append(facts.Checks, t.splitChecks(call.Observations, ready)...)
	facts.Checks = append(facts.Checks, loginChecks(t.settings, login)...)
	return facts, nil
}

func rolesOf(members []plugin.Member, leaders []string) map[string]string {
	roles := map[string]string{}
	for _, member := range members {
		switch {
		case member.Node == "" || !member.InTouch:
		case slices.Contains(leaders, member.Node):
			roles[member.Node] = "leader"
		case member.Learner:
			roles[member.Node] = "learner"
		default:
			roles[member.Node] = "follower"
		}
	}
	return roles
}

// witness picks the member whose view of the others counts. One that is not ready may be behind.
func witness(leaders, ready []string) string {
	for _, node := range slices.Concat(leaders, ready) {
		if slices.Contains(ready, node) {
			return node
		}
	}
	return ""
}

func leaderCheck(leaders, ready []string, origin *plugin.Origin) plugin.Check {
	switch {
	case len(leaders) > 1:
		return plugin.Check{Name: "leader", Status: plugin.Red, Detail: strings.Join(leaders, " and ") + " each lead"}
	case len(leaders) == 1:
		return plugin.LeaderCheck(leaders[0])
	case len(ready) > 0:
		return origin.LeaderCheck()
	}
	return plugin.LeaderCheck("")
}

func spaceCheck(observations map[string]plugin.Observation) plugin.Check {
	var fullest float64
	var measured bool
	for _, seen := range observations {
		own := metrics(seen.Probes[metricsProbe])
		if quota := own.value("etcd_server_quota_backend_bytes"); quota != 0 {
			fullest = max(fullest, own.value("etcd_mvcc_db_total_size_in_bytes")/quota)
			measured = true
		}
	}
	check := plugin.Check{Name: "space", Status: plugin.Green}
	check.Detail = fmt.Sprintf("the fullest database is at %.0f%% of its quota", 100*fullest)
	switch {
	case !measured:
		check.Status = plugin.Yellow
		check.Detail = "no member says how full it is"
	case fullest >= 1:
		check.Status = plugin.Red
		check.MendedBy = quotaSetting
	case fullest >= nearlyFull:
		check.Status = plugin.Yellow
	}
	return check
}

func alarmCheck(observations map[string]plugin.Observation) plugin.Check {
	answers := ""
	for _, seen := range observations {
		answers += seen.Probes[healthProbe]
	}
	check := plugin.Check{Name: "alarms", Status: plugin.Red}
	switch {
	case strings.Contains(answers, "ALARM NOSPACE"):
		check.MendedBy = quotaSetting
		check.Detail = "NOSPACE stands, so writes fail; " +
			"raise quota-backend-bytes, or run the operations compact and defragment, and then disarm"
	case strings.Contains(answers, "ALARM"):
		check.Detail = "a member is corrupt, so requests fail; replace the one in `etcdctl alarm list`, then run `etcdctl alarm disarm`"
	case !strings.Contains(answers, `"health"`):
		check.Status = plugin.Yellow
		check.Detail = "no member says whether one stands"
	default:
		check.Status = plugin.Green
		check.Detail = "none stands"
	}
	return check
}
