package plan

import (
	"maps"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
	"caravan/internal/secret"
)

// linksOf gives each link of a cluster's plugin what the revision has frozen for it.
func (r *Revision) linksOf(c cluster.Cluster) map[string]plugin.Linked {
	var links map[string]plugin.Linked
	for name, other := range c.Links {
		linked, isFrozen := r.Links[other]
		if !isFrozen {
			continue
		}
		if links == nil {
			links = map[string]plugin.Linked{}
		}
		links[name] = plugin.Linked{Cluster: other, Endpoints: maps.Clone(linked.Endpoints), Credentials: maps.Clone(linked.Credentials)}
	}
	return links
}

// linkChanges lists the endpoints that get another value, and the endpoints and credentials that come or go.
func (p *Plan) linkChanges() (changes []cluster.FieldChange) {
	before, after := linkedValues(p.From.Links), linkedValues(p.To.Links)
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if before[path] != after[path] {
			changes = append(changes, cluster.FieldChange{Path: path, From: before[path], To: after[path]})
		}
	}
	return changes
}

func linkedValues(links map[string]plugin.Linked) map[string]document.Value {
	values := map[string]document.Value{}
	for other, linked := range links {
		for name, address := range linked.Endpoints {
			values[secret.Link{Cluster: other, Kind: secret.Endpoint, Name: name}.String()] = document.ValueOf(address)
		}
		// A new value is listed with those of the user's secrets.
		for file := range linked.Credentials {
			values[secret.Link{Cluster: other, Kind: secret.Credential, Name: file}.String()] = document.ValueOf(secret.Masked)
		}
	}
	return values
}

// ForeseenEndpoints returns the target's, in which a name stands in for the address of each node that is yet to be acquired.
func (p *Plan) ForeseenEndpoints() map[string]string {
	var pairs []string
	for i, node := range p.Add {
		pairs = append(pairs, provisionalAddress(i), node+".invalid")
	}
	standIns := strings.NewReplacer(pairs...)
	endpoints := map[string]string{}
	for name, address := range p.To.Layout.Endpoints {
		endpoints[name] = standIns.Replace(address)
	}
	return endpoints
}

// LinksOfScripts maps the links that the plan's pre- and post-process scripts use to the first script that uses each.
func (p *Plan) LinksOfScripts() map[secret.Link]string {
	users := map[secret.Link]string{}
	for run := range p.usersScripts() {
		for _, link := range secret.Links(run.Env) {
			if users[link] == "" {
				users[link] = run.Name
			}
		}
	}
	return users
}
