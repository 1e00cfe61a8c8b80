package service

import (
	"context"
	"fmt"
	"slices"

	"caravan/internal/engine/links"
	"caravan/internal/wire"
)

// orderClusters puts each cluster after those that it or its scripts use, and otherwise keeps the files' order.
// It leaves a cycle to the previews, which refuse it.
func (a *application) orderClusters(ctx context.Context) (err error) {
	scripts := a.configMaps
	if scripts == nil {
		if scripts, err = a.store.ConfigMaps(ctx, a.who.Project); err != nil {
			return fmt.Errorf("reading the project's scripts: %w", err)
		}
	}
	uses := map[string][]string{}
	for _, planned := range a.clusters {
		uses[planned.name()] = links.Named(planned.request.Cluster)
		planned.request.Outlook.Uses = uses
		planned.needs = slices.Clone(uses[planned.name()])
		for _, link := range scripts.Links(planned.request.Cluster) {
			planned.needs = append(planned.needs, link.Cluster)
		}
	}
	a.clusters = inOrderOfNeeds(a.clusters)
	return nil
}

func inOrderOfNeeds(clusters []*plannedCluster) []*plannedCluster {
	waiting := map[string]*plannedCluster{}
	for _, planned := range clusters {
		waiting[planned.name()] = planned
	}
	var ordered []*plannedCluster
	var place func(name string)
	place = func(name string) {
		planned := waiting[name]
		if planned == nil {
			return
		}
		delete(waiting, name)
		for _, other := range planned.needs {
			place(other)
		}
		ordered = append(ordered, planned)
	}
	for _, planned := range clusters {
		place(planned.name())
	}
	return ordered
}

// standInsFor says what the clusters that change before one, and that it needs, are expected to offer.
func (a *application) standInsFor(user *plannedCluster) map[string]wire.Offer {
	standIns := map[string]wire.Offer{}
	for _, other := range a.clusters[:slices.Index(a.clusters, user)] {
		switch {
		case !slices.Contains(user.needs, other.name()):
		case other.preview == nil:
			standIns[other.name()] = wire.Offer{Unknown: true}
		case other.preview.Changed:
			standIns[other.name()] = other.offer
		}
	}
	for _, name := range a.unreadClusters {
		if slices.Contains(user.needs, name) {
			standIns[name] = wire.Offer{Unknown: true}
		}
	}
	return standIns
}

// awaitedBy lists the changes, among those that an apply has submitted, that a cluster's must wait for.
func awaitedBy(user *plannedCluster, submitted []wire.Applied) (awaited []wire.Awaited) {
	for _, item := range submitted {
		if standIn, isNeeded := user.request.Outlook.StandIns[item.Name]; isNeeded && item.Change != nil {
			awaited = append(awaited, wire.Awaited{Cluster: item.Name, Change: item.Change.ID, StandIn: standIn})
		}
	}
	return awaited
}
