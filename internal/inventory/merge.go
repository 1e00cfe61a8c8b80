package inventory

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"caravan/internal/problem"
)

// merge applies Ansible's precedence: parents before children, then by priority and name, and a host's own last.
func (r *reader) merge(beside fs.FS) (hosts []Host) {
	inFiles := map[string]map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(r.groups)) {
		r.measure(name)
		inFiles[name] = r.readVars(beside, "group_vars", name)
	}
	for _, h := range r.hosts {
		groups, vars := r.ancestry(h.Groups), map[string]string{}
		var layers []map[string]string
		for _, name := range groups {
			layers = append(layers, r.groups[name].vars)
		}
		for _, name := range groups {
			layers = append(layers, inFiles[name])
		}
		for _, layer := range append(layers, h.Vars, r.readVars(beside, "host_vars", h.Name)) {
			if r.settings += 1 + len(layer); r.full() {
				return nil
			}
			maps.Copy(vars, layer)
		}
		groups = slices.DeleteFunc(groups, func(name string) bool { return name == everyone || name == ungrouped })
		hosts = append(hosts, Host{Name: h.Name, Line: h.Line, Groups: slices.Sorted(slices.Values(groups)), Vars: vars})
	}
	return hosts
}

// measure finds the longest way from all down to a group.
func (r *reader) measure(name string) int {
	const measuring = -1
	g := r.groups[name]
	if g.depth == measuring {
		r.reject(g.line, "group "+problem.Quote(name)+" is its own ancestor", "take it out of one list of children")
	}
	if g.depth == 0 && name != everyone {
		g.depth = measuring
		deepest := 0
		for _, parent := range slices.Sorted(maps.Keys(g.parents)) {
			deepest = max(deepest, r.measure(parent))
		}
		g.depth = deepest + 1
	}
	return g.depth
}

// ancestry lists groups with all their ancestors, from the weakest.
func (r *reader) ancestry(direct []string) []string {
	found := map[string]bool{everyone: true}
	for queue := slices.Clone(direct); len(queue) > 0 && r.settings <= maxSettings; queue = queue[1:] {
		if r.settings++; !found[queue[0]] {
			found[queue[0]], queue = true, slices.AppendSeq(queue, maps.Keys(r.groups[queue[0]].parents))
		}
	}
	if delete(found, ungrouped); len(found) == 1 {
		found[ungrouped] = true
	}
	priority := func(name string) int {
		number, _ := strconv.Atoi(cmp.Or(r.groups[name].vars["ansible_group_priority"], "1"))
		return number
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.groups[a].depth, r.groups[b].depth), cmp.Compare(priority(a), priority(b)), cmp.Compare(a, b))
	})
}
