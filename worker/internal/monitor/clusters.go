package monitor

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"caravan/internal/plugin"
	"caravan/internal/wire"
)

type clustersKey struct{}

// WithClusters says which clusters a scrape is to show.
func WithClusters(ctx context.Context, clusters []wire.WatchedCluster) context.Context {
	return context.WithValue(ctx, clustersKey{}, clusters)
}

func clusterMetrics(ctx context.Context) prometheus.Gatherer {
	clusters, _ := ctx.Value(clustersKey{}).([]wire.WatchedCluster)
	registry := prometheus.NewRegistry()
	registry.MustRegister(live(func(out chan<- prometheus.Metric) {
		all := series{out: out, descriptions: map[string]*prometheus.Desc{}}
		for _, c := range clusters {
			of := all.with("project", c.Project).with("cluster", c.Name)
			collectCluster(of, c)
			collectChecks(of, c.Graded.Checks)
			for _, node := range c.Graded.Nodes {
				collectNode(of.with("node", node.Name), node)
			}
		}
	}))
	return registry
}

// series makes metrics that share some labels.
type series struct {
	out            chan<- prometheus.Metric
	labels, values []string
	// descriptions has one for each name. Making one costs more than the metric does.
	descriptions map[string]*prometheus.Desc
}

func (s series) with(label, value string) series {
	s.labels = append(slices.Clip(s.labels), label)
	s.values = append(slices.Clip(s.values), value)
	return s
}

func (s series) add(kind prometheus.ValueType, name, help string, value float64) {
	if s.descriptions[name] == nil {
		s.descriptions[name] = prometheus.NewDesc(name, help, s.labels, nil)
	}
	s.out <- prometheus.MustNewConstMetric(s.descriptions[name], kind, value, s.values...)
}

func (s series) gauge(name, help string, value float64) {
	s.add(prometheus.GaugeValue, name, help, value)
}

// oneOf has a series for every status, so that a rule can ask for any of them.
func (s series) oneOf(name, help, status string, others ...string) {
	for _, possible := range append([]string{plugin.Green, plugin.Yellow, plugin.Red}, others...) {
		s.with("status", possible).gauge(name, help, oneIf(possible == status))
	}
}

func collectCluster(of series, c wire.WatchedCluster) {
	of.with("plugin", c.PluginName).with("plugin_version", c.PluginVersion).gauge("caravan_cluster_info", "What a cluster runs.", 1)
	of.with("status", c.Status).gauge("caravan_cluster_status", "A cluster's status, such as Active.", 1)
	of.gauge("caravan_cluster_revision", "A cluster's revision; 0 until it has been created.", float64(c.Revision))
	of.gauge("caravan_cluster_nodes", "The nodes of a cluster.", float64(c.NodeCount))
	of.oneOf("caravan_cluster_health", "1 for the health that a cluster has.", c.Health.Status, wire.HealthUnknown, wire.HealthStopped)
	if since := c.Health.Since; !since.IsZero() {
		of.gauge("caravan_cluster_health_since_timestamp_seconds", "When a cluster turned its colour.", float64(since.Unix()))
	}
	if last := c.Graded.LastBackup; !last.IsZero() {
		of.gauge("caravan_cluster_last_backup_timestamp_seconds", "When the last good backup was taken.", float64(last.Unix()))
	}
	for _, certificate := range c.Graded.Certificates {
		of.with("holder", certificate.Holder).with("node", certificate.Node).
			gauge("caravan_certificate_expiry_timestamp_seconds", "When a certificate ends.", float64(certificate.Ends.Unix()))
	}
}

// collectChecks takes the worst of those that share a name, as a plugin's may.
func collectChecks(of series, checks []plugin.Check) {
	byName := map[string][]plugin.Check{}
	for _, check := range checks {
		byName[check.Name] = append(byName[check.Name], check)
	}
	for name, namesakes := range byName {
		of.with("check", name).oneOf("caravan_cluster_check", "1 for the colour that a check has.", plugin.Worst(namesakes))
	}
}

func collectNode(of series, node wire.NodeHealth) {
	// The host of a stopped cluster may be off on purpose.
	if node.Silent && node.Status == wire.HealthStopped {
		return
	}
	of.gauge("caravan_node_up", "Whether a node's agent answers.", oneIf(!node.Silent))
	of.gauge("caravan_node_healthy", "Whether it answers and all its services are ready.", oneIf(node.Status != plugin.Red))
	if node.Silent {
		return
	}
	of.gauge("caravan_node_drifted", "Whether a node differs from its revision.", oneIf(len(node.Drift) > 0))
	for name, service := range node.Services {
		ofService := of.with("service", name)
		ofService.gauge("caravan_service_ready", "Whether a service does its job.", oneIf(service.Ready))
		exits := float64(service.Exits)
		ofService.add(prometheus.CounterValue, "caravan_service_exits_total", "Exits of a service that nobody asked for.", exits)
	}
	for dir, space := range node.Disks {
		ofDisk := of.with("path", dir)
		ofDisk.gauge("caravan_node_disk_free_bytes", "Free space for a directory of data.", float64(space.Free))
		ofDisk.gauge("caravan_node_disk_size_bytes", "The size of its file system.", float64(space.Total))
	}
}
