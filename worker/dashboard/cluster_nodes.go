package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// tilesShown is how many of a group's nodes the picture has.
const tilesShown = 24

// node is one as the pages show it.
type node struct {
	wire.NodeHealth
	Group, IP, Host string
	// Domain is the value of the label that the cluster spreads its nodes over, or the zone of a cloud.
	Domain string
}

// groupPicture is a group with its nodes, the unhealthy first.
type groupPicture struct {
	cluster.NodeGroup
	Nodes  []node
	Hidden int
	// Domains counts the nodes in each.
	Domains map[string]int
}

// nodesOf lists a cluster's nodes, the unhealthy first.
func (v *visit) nodesOf(view wire.ClusterView, standing service.Standing) (nodes []node, _ error) {
	health := map[string]wire.NodeHealth{}
	for _, graded := range standing.Glance.Graded.Nodes {
		health[graded.Name] = graded
	}
	domains := map[string]string{}
	if view.FailureDomain != "" {
		hosts, err := v.Hosts.List(v.ctx, v.who)
		if err != nil {
			return nil, err
		}
		for _, machine := range hosts {
			domains[machine.Name] = machine.Labels[view.FailureDomain]
		}
	}
	for member := range view.Nodes() {
		zone := cmp.Or(member.Group.ProviderSettings["availability_zone"], view.ProviderSettings["availability_zone"]).Text()
		shown := node{NodeHealth: health[member.Name], Group: member.Group.Name, IP: member.IP, Host: member.Host}
		shown.Name = member.Name
		shown.Domain = cmp.Or(domains[member.Host], zone)
		nodes = append(nodes, shown)
	}
	slices.SortStableFunc(nodes, func(a, b node) int { return calm(a.Status) - calm(b.Status) })
	return nodes, nil
}

func pictureOf(view wire.ClusterView, nodes []node) (groups []groupPicture) {
	for _, group := range view.NodeGroups {
		picture := groupPicture{NodeGroup: group, Domains: map[string]int{}}
		for _, member := range nodes {
			if member.Group != group.Name {
				continue
			}
			if member.Domain != "" {
				picture.Domains[member.Domain]++
			}
			if len(picture.Nodes) < tilesShown {
				picture.Nodes = append(picture.Nodes, member)
			} else {
				picture.Hidden++
			}
		}
		groups = append(groups, picture)
	}
	return groups
}

func (v *visit) withNodes(tab string, fill func(wire.ClusterView, service.Standing, []node, data)) (page, error) {
	return v.onCluster(tab, regularly, func(standing service.Standing, values data) error {
		view, err := v.Clusters.Show(v.ctx, v.who, v.name(), false)
		if err != nil {
			return err
		}
		nodes, err := v.nodesOf(view, standing)
		fill(view, standing, nodes, values)
		return err
	})
}

func (v *visit) overview() (page, error) {
	return v.withNodes("overview", func(view wire.ClusterView, standing service.Standing, nodes []node, values data) {
		values["View"] = view
		values["Groups"] = pictureOf(view, nodes)
		values["Checks"] = worstFirst(standing.Glance.Graded.Checks)
	})
}

func (v *visit) nodes() (page, error) {
	return v.withNodes("nodes", func(_ wire.ClusterView, _ service.Standing, nodes []node, values data) {
		search := v.query("q")
		nodes = slices.DeleteFunc(nodes, func(n node) bool {
			return !strings.Contains(strings.Join([]string{n.Name, n.IP, n.Host, n.Role, n.Status, n.Domain}, " "), search)
		})
		values["Search"] = search
		values["Nodes"], values["Pager"] = paged(v, nodes)
	})
}
