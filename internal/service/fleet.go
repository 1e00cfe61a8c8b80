package service

import (
	"context"
	"slices"
	"strings"

	"caravan/internal/store"
	"caravan/internal/wire"
)

// Fleet returns a part of the project's clusters, the unhealthy first. It asks no node.
func (c *Clusters) Fleet(ctx context.Context, who Caller, query wire.FleetQuery) (wire.Fleet, error) {
	fleet := wire.Fleet{Colours: map[string]int{}}
	records, err := c.store.Clusters(ctx, who.Project)
	if err != nil {
		return fleet, err
	}
	colours, err := c.watcher.Colours(ctx, who.Project, records)
	if err != nil {
		return fleet, err
	}
	for _, record := range records {
		fleet.Colours[colours[record.UID].Status]++
	}
	words := strings.Fields(strings.ToLower(query.Search))
	records = slices.DeleteFunc(records, func(record store.Cluster) bool {
		text := strings.ToLower(strings.Join([]string{record.Name, record.PluginName, record.Status, colours[record.UID].Status}, " "))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
	slices.SortStableFunc(records, func(a, b store.Cluster) int { return calm(a, colours[a.UID]) - calm(b, colours[b.UID]) })
	fleet.Matching = len(records)
	records = records[min(query.Skip, len(records)):]
	for _, record := range records[:min(query.Limit, len(records))] {
		row, err := c.fleetRow(ctx, record)
		if err != nil {
			return fleet, err
		}
		fleet.Rows = append(fleet.Rows, row)
	}
	return fleet, nil
}

// calm is lowest for the clusters that most need a look.
func calm(record store.Cluster, health wire.HealthSummary) int {
	if record.Status == wire.StatusError || record.Status == wire.StatusDegraded {
		return 0
	}
	return slices.Index(wire.HealthsWorstFirst(), health.Status)
}

func (c *Clusters) fleetRow(ctx context.Context, record store.Cluster) (row wire.FleetRow, err error) {
	row.ClusterSummary = record.ClusterSummary
	if row.Glance, err = c.watcher.Glance(ctx, record); err != nil {
		return row, err
	}
	pending, err := c.store.PendingChanges(ctx, record.UID)
	for _, change := range pending {
		row.Pending = append(row.Pending, change.Change)
	}
	return row, err
}

// Standing is how one cluster is doing.
type Standing struct {
	wire.FleetRow
	Provider string
	// IsStuck is set while a change needs a retry or an abandon.
	IsStuck bool
	// Transitions holds the latest changes of colour, oldest first.
	Transitions []wire.HealthTransition
}

// Glance says how a cluster is doing. It asks no node.
func (c *Clusters) Glance(ctx context.Context, who Caller, name string) (standing Standing, _ error) {
	record, err := c.store.FindCluster(ctx, who.cluster(name))
	if err != nil {
		return standing, err
	}
	standing.Provider = record.Provider
	standing.IsStuck = record.Stuck != ""
	if standing.FleetRow, err = c.fleetRow(ctx, record); err != nil {
		return standing, err
	}
	standing.Transitions, err = c.store.Transitions(ctx, record.UID)
	return standing, err
}
