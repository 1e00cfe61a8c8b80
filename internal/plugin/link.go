package plugin

import (
	"fmt"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/problem"
)

// Link is a place for another cluster, which a cluster's file may fill under links.
type Link struct {
	Name string `json:"name"`
	// Plugin, if it is set, is the one that the other cluster must run.
	Plugin      string `json:"plugin,omitempty"`
	Description string `json:"description,omitempty"`
}

// Linked is what a cluster has of another.
type Linked struct {
	Cluster   string            `json:"cluster"`
	Endpoints map[string]string `json:"endpoints,omitempty"`
	// Credentials maps a file's name to a placeholder, which may be put where that of a user's secret may.
	Credentials map[string]string `json:"credentials,omitempty"`
}

// Link finds a link that the plugin declares.
func (d Description) Link(name string) (Link, bool) {
	i := slices.IndexFunc(d.Links, func(link Link) bool { return link.Name == name })
	if i < 0 {
		return Link{}, false
	}
	return d.Links[i], true
}

func (d Description) checkLinks(c *cluster.Cluster) (problems problem.List) {
	var declared []string
	for _, link := range d.Links {
		declared = append(declared, link.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Links)) {
		if slices.Contains(declared, name) {
			continue
		}
		fix := "remove it; a setting can use {{caravan:link:CLUSTER:endpoint:NAME}} without it"
		if len(declared) > 0 {
			fix = problem.Suggest(name, declared)
		}
		problems.Add("links."+name, fmt.Sprintf("plugin %s has no link %s", d.Name, problem.Quote(name)), fix)
	}
	return problems
}
