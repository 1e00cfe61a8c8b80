package etcd

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"caravan/internal/plugin"
)

// listedMember is an entry of what the peer port answers at /members.
type listedMember struct {
	ID       uint64   `json:"id"`
	Name     string   `json:"name"`
	PeerURLs []string `json:"peerURLs"`
	Learner  bool     `json:"isLearner"`
}

func listedBy(seen plugin.Observation) []listedMember {
	var listed []listedMember
	if json.Unmarshal([]byte(seen.Probes[membersProbe]), &listed) != nil {
		return nil
	}
	return listed
}

// ownMembers returns etcd's own list, as one member has it.
func (t topology) ownMembers(observations map[string]plugin.Observation, witness string) []plugin.Member {
	peers := metrics(observations[witness].Probes[metricsProbe])
	var members []plugin.Member
	for _, listed := range listedBy(observations[witness]) {
		id := strconv.FormatUint(listed.ID, 16)
		node := t.nodeOf(listed, observations)
		own := metrics(observations[node].Probes[metricsProbe])
		name := cmp.Or(listed.Name, id)
		answers := own != "" || observations[witness].Probes[oldMemberProbe(name)] != ""
		members = append(members, plugin.Member{
			Node:    node,
			Name:    name,
			InTouch: node == witness || isConnected(peers, id, answers),
			Learner: listed.Learner,
			Release: own.label("etcd_server_version", "server_version"),
		})
	}
	return members
}

// isConnected reads a member's count of its connections to another. One that has been sent a snapshot may go on counting a
// connection that it has dropped. So once any has been dropped, the count holds only if the other is known to answer.
func isConnected(peers metrics, id string, answers bool) bool {
	other := `Remote="` + id + `"`
	hasDroppedAny := peers.value("etcd_network_disconnected_peers_total", other) > 0
	return peers.value("etcd_network_active_peers", other) > 0 && (answers || !hasDroppedAny)
}

// nodeOf goes by the address. A member that started from another's data is listed under that one's, but knows its id.
func (t topology) nodeOf(listed listedMember, observations map[string]plugin.Observation) string {
	for _, node := range t.members {
		ownID := metrics(observations[node.Name].Probes[metricsProbe]).label("etcd_server_id", "server_id")
		if slices.Contains(listed.PeerURLs, t.peerURL(node)) || ownID == strconv.FormatUint(listed.ID, 16) {
			return node.Name
		}
	}
	return ""
}

// splitChecks finds members that serve and do not know each other, as when one has founded a cluster of its own.
func (t topology) splitChecks(observations map[string]plugin.Observation, ready []string) []plugin.Check {
	for _, one := range ready {
		for _, other := range ready {
			listed := listedBy(observations[one])
			knowsOther := slices.ContainsFunc(listed, func(m listedMember) bool {
				return t.nodeOf(m, observations) == other
			})
			if len(listed) > 0 && !knowsOther {
				detail := one + " serves without knowing " + other + "; replace the one that has not got the data"
				return []plugin.Check{{Name: "split", Status: plugin.Red, Detail: detail}}
			}
		}
	}
	return nil
}
