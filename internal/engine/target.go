package engine

import (
	"fmt"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// targetOf turns any kind of request into the cluster that it asks for.
func targetOf(from *plan.Revision, request wire.Request) (cluster.Cluster, error) {
	var problems problem.List
	nodes := from.Cluster.NodeNames()
	for _, name := range slices.Concat(request.Remove, request.Nodes) {
		// An apply may find that the change before it has already removed the node.
		if !slices.Contains(nodes, name) && request.Kind != wire.KindApply {
			problems.Add("", "the cluster has no node "+problem.Quote(name), problem.Suggest(name, nodes))
		}
	}
	target := from.Spec.Clone()
	switch {
	case request.Kind == wire.KindCreate && from.Number > 0:
		problems.Add("name", "cluster "+from.Spec.Name+" already exists", "choose another name, or change it with `caravan apply`")
	case request.Cluster != nil:
		target = request.Cluster.Clone()
	case request.Kind == wire.KindScale:
		scale(&target, from, request, &problems)
	case request.Kind == wire.KindReplace && len(request.Remove) == 0:
		problems.Add("remove", "no node is named", "name the node to replace")
	}
	return target, problems.Err()
}

func scale(target *cluster.Cluster, from *plan.Revision, request wire.Request, problems *problem.List) {
	leaving := map[string]int{}
	for node := range from.Cluster.Nodes() {
		if slices.Contains(request.Remove, node.Name) {
			leaving[node.Group.Name]++
		}
	}
	counts := map[string]int{}
	for name, count := range leaving {
		counts[name] = from.Cluster.Group(name).Count - count
	}
	for _, name := range slices.Sorted(maps.Keys(request.Counts)) {
		if most, named := counts[name]; named && request.Counts[name] > most {
			problems.Add("", fmt.Sprintf("removing %s leaves %d in group %s, not %d", wire.Plural(leaving[name], "node"), most, name, request.Counts[name]),
				"lower the count, or use `caravan cluster replace`")
		}
		counts[name] = request.Counts[name]
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if target.Group(name) == nil && from.Cluster.Group(name) != nil {
			problems.Add("", "group "+name+" was added by the plugin", "add it to the cluster's file to choose its size")
			delete(counts, name)
		}
	}
	*problems = append(*problems, target.Resize(counts)...)
}

// restartsOf lists the nodes that a request restarts whether or not they change.
func restartsOf(from *plan.Revision, request wire.Request) []string {
	if request.Kind == wire.KindRestart && len(request.Nodes) == 0 {
		return from.Cluster.NodeNames()
	}
	return request.Nodes
}
