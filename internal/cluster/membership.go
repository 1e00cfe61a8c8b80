package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/problem"
)

// Ordinals holds the last number given out in each group, and under "" in the whole cluster.
type Ordinals map[string]int

// NodeID names a node among those of all clusters. It is also the name of its key.
func NodeID(clusterUID, node string) string { return node + "." + clusterUID }

// NewInstance names the next node of a group. It has no address until a provider gives it one.
func (o Ordinals) NewInstance(clusterUID, cluster, group string) Instance {
	o[""]++
	o[group]++
	name := fmt.Sprintf("%s-%s-%03d", cluster, group, o[group])
	id := NodeID(clusterUID, name)
	return Instance{ID: id, Name: name, Number: o[""], Credentials: "key:" + id}
}

// NumberAfter makes the numbers of further nodes higher than one.
func (o Ordinals) NumberAfter(number int) { o[""] = max(o[""], number) }

// SplitName takes the number off the end of a node's name. It is 0 if the name has none.
func SplitName(node string) (stem string, number int) {
	hyphen := strings.LastIndex(node, "-")
	number, err := strconv.Atoi(node[hyphen+1:])
	if hyphen < 0 || err != nil {
		return node, 0
	}
	return node[:hyphen], number
}

// Skip keeps a node's name from being given out. Records that have been restored may not know of the node.
func (o Ordinals) Skip(cluster, node string) {
	stem, number := SplitName(node)
	group, isOurs := strings.CutPrefix(stem, cluster+"-")
	if !isOurs {
		return
	}
	if skipped := number - o[group]; skipped > 0 {
		o[group] += skipped
		o[""] += skipped
	}
}

// Resize sets the counts of groups, by name.
func (c *Cluster) Resize(counts map[string]int) (problems problem.List) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if group := c.Group(name); group != nil {
			group.Count = counts[name]
		} else {
			problems.Add("", "the cluster has no group "+problem.Quote(name), problem.Suggest(name, c.GroupNames()))
		}
	}
	return problems
}

// Without returns a copy that lacks the named nodes, with its counts lowered to match.
func (c *Cluster) Without(names ...string) Cluster {
	rest := c.Clone()
	for g := range rest.NodeGroups {
		group := &rest.NodeGroups[g]
		group.Instances = slices.DeleteFunc(group.Instances, func(i Instance) bool {
			return slices.Contains(names, i.Name)
		})
		group.Count = len(group.Instances)
	}
	return rest
}

// With returns a copy that also holds the named nodes of another cluster, and their groups if it lacks them.
func (c *Cluster) With(other *Cluster, names ...string) Cluster {
	union := c.Clone()
	for node := range other.Nodes() {
		if !slices.Contains(names, node.Name) {
			continue
		}
		if union.Group(node.Group.Name) == nil {
			empty := *node.Group
			empty.Instances = nil
			union.NodeGroups = append(union.NodeGroups, empty)
		}
		group := union.Group(node.Group.Name)
		group.Instances = append(group.Instances, *node.Instance)
		group.Count = len(group.Instances)
	}
	return union.Clone()
}
