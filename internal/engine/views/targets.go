package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"caravan/internal/cluster"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Targets lists where the software of a project's clusters serves its metrics, or with "" that of all projects.
// With a name, it lists only those of that cluster.
func (v *Views) Targets(ctx context.Context, project, name string) ([]wire.TargetGroup, error) {
	records, err := v.store.Clusters(ctx, project)
	if err != nil {
		return nil, fmt.Errorf("listing the clusters: %w", err)
	}
	groups := []wire.TargetGroup{}
	for _, record := range records {
		if record.Revision == 0 || name != "" && record.Name != name {
			continue
		}
		revision, err := v.store.CurrentRevision(ctx, record)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if revision.Stopped {
			continue
		}
		layout := v.currentLayout(ctx, &revision)
		for node := range revision.Cluster.Nodes() {
			for _, page := range layout.Nodes[node.Name].Metrics {
				groups = append(groups, targetOf(record, node, page))
			}
		}
	}
	return groups, nil
}

// currentLayout asks the plugin as it is now, since a revision may be older than its pages of metrics.
// If the plugin fails, the revision will have to do.
func (v *Views) currentLayout(ctx context.Context, revision *plan.Revision) plugin.Layout {
	software, err := v.plugins.Get(ctx, revision.Cluster.PluginName)
	if err != nil {
		return revision.Layout
	}
	layout, err := software.Configure(ctx, revision.Call(revision.Cluster))
	if err != nil {
		return revision.Layout
	}
	return layout
}

func targetOf(record store.Cluster, node cluster.Node, page plugin.MetricsPage) wire.TargetGroup {
	scheme := "http"
	if page.TLS {
		scheme = "https"
	}
	return wire.TargetGroup{
		Targets: []string{net.JoinHostPort(node.IP, strconv.Itoa(page.Port))},
		Labels: map[string]string{
			"__scheme__": scheme, "__metrics_path__": cmp.Or(page.Path, "/metrics"),
			"project": record.Project, "cluster": record.Name, "plugin": record.PluginName, "node": node.Name, "service": page.Service,
		},
	}
}
