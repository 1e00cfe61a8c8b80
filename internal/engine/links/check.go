package links

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Checks has a check if a revision uses other clusters. It is yellow when those offer something else by now.
func Checks(ctx context.Context, q store.Queries, project string, revision *plan.Revision) ([]plugin.Check, error) {
	if len(revision.Links) == 0 {
		return nil, nil
	}
	others := slices.Sorted(maps.Keys(revision.Links))
	var changed []string
	for _, other := range others {
		record, err := q.Cluster(ctx, wire.ClusterRef{Project: project, Name: other})
		if errors.Is(err, store.ErrNotFound) {
			changed = append(changed, "cluster "+other+" is gone")
			continue
		}
		if err != nil {
			return nil, err
		}
		offer, err := Offer(ctx, q, record)
		if err != nil {
			return nil, err
		}
		takesAll := slices.Contains(slices.Collect(maps.Values(revision.Cluster.Links)), other)
		for _, link := range outdated(revision.Links[other], offer, takesAll) {
			changed = append(changed, link.String()+" has changed")
		}
	}
	if len(changed) == 0 {
		return []plugin.Check{{Name: "links", Status: plugin.Green, Detail: "it uses " + strings.Join(others, ", ")}}, nil
	}
	detail := "an apply is pending: " + wire.Abridge(strings.Join(changed, ", "), 500) + "; apply this cluster's file again"
	return []plugin.Check{{Name: "links", Status: plugin.Yellow, Detail: detail}}, nil
}

// outdated lists what a cluster has of another and that no longer offers. A plugin's link takes all, so what is new counts too.
func outdated(has plugin.Linked, offer wire.Offer, takesAll bool) (links []secret.Link) {
	compare := func(kind string, had, offered map[string]string) {
		all := map[string]string{}
		maps.Copy(all, had)
		if takesAll {
			maps.Copy(all, offered)
		}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if had[name] != offered[name] {
				links = append(links, secret.Link{Cluster: has.Cluster, Kind: kind, Name: name})
			}
		}
	}
	compare(secret.Endpoint, has.Endpoints, offer.Endpoints)
	compare(secret.Credential, Marks(has), offer.Marks)
	return links
}

// Marks returns those of the credentials that a cluster has of another.
func Marks(has plugin.Linked) map[string]string {
	marks := map[string]string{}
	for _, used := range secret.References(has.Credentials) {
		link, _ := used.Link()
		marks[link.Name] = used.Pin.Mark()
	}
	return marks
}
