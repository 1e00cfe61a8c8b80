package zookeeper

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
)

var listedServer = regexp.MustCompile(`(?m)^server\.(\d+)=`)

// Observe implements plugin.Observer.
// It reads the ensemble's own list, because a server that is not on it still says "follower".
func (Plugin) Observe(_ context.Context, call *plugin.Call) (facts plugin.Facts, _ error) {
	servers := call.Cluster.Running(name)
	var leaders, serving []string
	for _, server := range servers {
		answer := call.Observations[server.Name].Probes[serverProbe]
		if strings.Contains(answer, "Mode: leader") {
			leaders = append(leaders, server.Name)
		}
		if answer != "" {
			serving = append(serving, server.Name)
		}
	}
	check := plugin.LeaderCheck("")
	switch {
	case len(leaders) > 1:
		check.Detail = strings.Join(leaders, " and ") + " each lead"
	case len(leaders) == 1:
		facts.Leader = leaders[0]
		check = plugin.LeaderCheck(facts.Leader)
	case len(serving) > 0:
		check = call.Origin.LeaderCheck()
	}
	facts.Checks = []plugin.Check{check}

	witness := facts.Leader
	if witness == "" && call.Origin != nil && len(serving) > 0 {
		witness = serving[0]
	}
	seen := call.Observations[witness].Probes
	for _, match := range listedServer.FindAllStringSubmatch(seen[configProbe], -1) {
		member := plugin.Member{Name: "server." + match[1]}
		if old, isOld := call.Origin.Member(member.Name); isOld {
			member.Learner = old.Learner
			member.InTouch = seen[member.Name] != ""
		}
		i := slices.IndexFunc(servers, func(server cluster.Node) bool {
			return strconv.Itoa(server.Number) == match[1]
		})
		if i >= 0 {
			member.Node = servers[i].Name
			member.InTouch = slices.Contains(serving, member.Node)
		}
		facts.Members = append(facts.Members, member)
	}
	if len(facts.Members) > 0 {
		facts.Checks = append(facts.Checks, ensembleCheck(facts, len(servers), call.Origin))
	}
	return facts, nil
}

func ensembleCheck(facts plugin.Facts, servers int, origin *plugin.Origin) plugin.Check {
	others := len(facts.Unknown(origin))
	known := len(facts.Members) - len(facts.Strangers())
	if others == 0 && known == servers {
		return plugin.Check{Name: "ensemble", Status: plugin.Green, Detail: "it lists exactly these nodes" + origin.AndOld()}
	}
	detail := fmt.Sprintf("it lists %d of the %d nodes, and %d other servers", known, servers, others)
	return plugin.Check{Name: "ensemble", Status: plugin.Yellow, Detail: detail}
}
