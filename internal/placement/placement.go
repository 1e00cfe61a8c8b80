// Package placement chooses hosts for new nodes, so that the members of an anti-affinity group never share a failure domain.
package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/provider"
)

// ByHost is the failure domain in which every host is its own.
const ByHost = "host"

type placer struct {
	label string
	hosts []provider.Host
	// used holds, for each anti-affinity group, the domains that have one of its members.
	used map[string]map[string]bool
}

// Place gives a host to each of the cluster's nodes that has none. Where a rule can only be broken, because the hosts
// are shared and too few, it says so in a warning. Exclusive hosts that are too few are a problem.
func Place(c *cluster.Cluster, hosts []provider.Host) (warnings []string, err error) {
	p := placer{label: cmp.Or(c.FailureDomain, ByHost), hosts: slices.Clone(hosts), used: map[string]map[string]bool{}}
	waiting := map[string][]cluster.Node{}
	for node := range c.Nodes() {
		group := node.Group.AntiAffinityGroup
		if p.used[group] == nil {
			p.used[group] = map[string]bool{}
		}
		if i := slices.IndexFunc(hosts, func(h provider.Host) bool { return h.Name == node.Host }); i >= 0 {
			p.used[group][p.domainOf(hosts[i])] = true
		} else if node.Host == "" {
			waiting[group] = append(waiting[group], node)
		}
	}
	// The largest group has the fewest choices, so it goes first; nodes without a rule take what is left.
	groups := slices.Sorted(maps.Keys(waiting))
	demand := func(group string) int { return len(waiting[group]) * min(len(group), 1) }
	slices.SortStableFunc(groups, func(a, b string) int { return demand(b) - demand(a) })
	for _, group := range groups {
		crowded, err := p.placeGroup(group, waiting[group])
		if err != nil {
			return nil, err
		}
		if crowded {
			warnings = append(warnings, fmt.Sprintf("members of the anti-affinity group %s share a %s, because the provider has too few", group, p.label))
		}
	}
	return warnings, nil
}

func (p *placer) domainOf(host provider.Host) string {
	if p.label == ByHost {
		return host.Name
	}
	return host.Labels[p.label]
}

func (p *placer) placeGroup(group string, nodes []cluster.Node) (crowded bool, err error) {
	for _, node := range nodes {
		chosen := p.choose(func(host provider.Host) bool {
			domain := p.domainOf(host)
			return group == "" || domain != "" && !p.used[group][domain]
		})
		if chosen < 0 {
			crowded, chosen = true, p.choose(func(host provider.Host) bool { return host.Shared })
		}
		if chosen < 0 && group == "" {
			return false, problem.New("no host is free for "+node.Name, "add hosts, or lower the count")
		}
		if chosen < 0 {
			return false, problem.New(fmt.Sprintf("no free host for %s is in a %s that the anti-affinity group %s does not use yet", node.Name, p.label, group), "add hosts, or lower the count")
		}
		host := &p.hosts[chosen]
		node.Host, host.Taken, p.used[group][p.domainOf(*host)] = host.Name, !host.Shared, true
	}
	return crowded, nil
}

// choose picks an acceptable host in the domain with the most free ones, which leaves later groups the most domains.
func (p *placer) choose(acceptable func(provider.Host) bool) int {
	free := map[string]int{}
	for _, host := range p.hosts {
		if !host.Taken {
			free[p.domainOf(host)]++
		}
	}
	best := -1
	for i, host := range p.hosts {
		if !host.Taken && acceptable(host) && (best < 0 || free[p.domainOf(host)] > free[p.domainOf(p.hosts[best])]) {
			best = i
		}
	}
	return best
}
