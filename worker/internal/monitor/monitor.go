// Package monitor says how a worker is doing, to Prometheus and to load balancers.
package monitor

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"caravan/internal/control/build"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Monitor holds the metrics that any token may see, so none of their labels names a project, a cluster or a node.
type Monitor struct {
	registry   *prometheus.Registry
	requests   *prometheus.HistogramVec
	activities *prometheus.HistogramVec
	readiness  readiness
}

// New makes the metrics.
func New() *Monitor {
	m := &Monitor{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.constant("caravan_build_info", "The worker's version.", 1, prometheus.Labels{"version": build.Version()})
	m.requests = m.durations("caravan_http_request_duration_seconds", "Calls that this worker answered.", "port", "method", "code")
	m.activities = m.durations("caravan_activity_duration_seconds", "Attempts at activities that this worker made.", "activity", "outcome")
	return m
}

func (m *Monitor) constant(name, help string, value float64, labels prometheus.Labels) {
	promauto.With(m.registry).NewGauge(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}).Set(value)
}

func (m *Monitor) durations(name, help string, labels ...string) *prometheus.HistogramVec {
	options := prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.005, 4, 10)}
	return promauto.With(m.registry).NewHistogramVec(options, labels)
}

// Watch adds what is read at each scrape. It is called once, before the handlers serve.
func (m *Monitor) Watch(records *store.Store, caExpiry func() time.Time, dependencies map[string]func(context.Context) error) {
	m.readiness.dependencies = dependencies
	m.registry.MustRegister(live(func(out chan<- prometheus.Metric) {
		for name, up := range m.readiness.look() {
			labels := prometheus.Labels{"dependency": name}
			out <- gauge("caravan_dependency_up", "Whether this worker reaches what it needs.", oneIf(up), labels)
		}
		out <- gauge("caravan_ca_expiry_timestamp_seconds", "When the CA's certificate ends.", float64(caExpiry().Unix()), nil)
		census(records, out)
	}))
}

// census reports nothing while the database is away, which caravan_dependency_up tells.
func census(records *store.Store, out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	clusters, clustersErr := records.Clusters(ctx, "")
	changes, err := records.AllOpenChanges(ctx)
	if clustersErr != nil || err != nil {
		return
	}
	statuses := map[string]float64{wire.StatusActive: 0, wire.StatusStopped: 0, wire.StatusDegraded: 0, wire.StatusError: 0}
	nodes := 0
	for _, c := range clusters {
		statuses[c.Status]++
		nodes += c.NodeCount
	}
	for status, count := range statuses {
		out <- gauge("caravan_clusters", "Clusters by status.", count, prometheus.Labels{"status": status})
	}
	pending := len(changes)
	changes = slices.DeleteFunc(changes, func(change store.Change) bool { return change.Held })
	oldest := 0.0
	for _, change := range changes {
		oldest = max(oldest, time.Since(change.QueuedAt()).Seconds())
	}
	out <- gauge("caravan_held_changes", "Changes that wait for an approval or a window.", float64(pending-len(changes)), nil)
	out <- gauge("caravan_nodes", "Nodes of all clusters.", float64(nodes), nil)
	out <- gauge("caravan_open_changes", "Changes that are running or queued.", float64(len(changes)), nil)
	out <- gauge("caravan_oldest_open_change_seconds", "The age of the oldest of them.", oldest, nil)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func gauge(name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

// Metrics serves the metrics, and those of the clusters that the request has been given by WithClusters.
func (m *Monitor) Metrics() http.Handler {
	const scrapesAtOnce = 4
	slots := make(chan struct{}, scrapesAtOnce)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-r.Context().Done():
			return
		}
		gatherers := prometheus.Gatherers{m.registry, clusterMetrics(r.Context())}
		promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

// Count measures the calls to one of the worker's ports.
func (m *Monitor) Count(port string, next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(m.requests.MustCurryWith(prometheus.Labels{"port": port}), next)
}

// live is a collector whose series come and go, so it describes none beforehand.
type live func(chan<- prometheus.Metric)

func (live) Describe(chan<- *prometheus.Desc)       {}
func (l live) Collect(out chan<- prometheus.Metric) { l(out) }

// Attempted records one attempt at an activity.
func (m *Monitor) Attempted(activity string, took time.Duration, err error) {
	outcome := "succeeded"
	if err != nil {
		outcome = "failed"
	}
	m.activities.WithLabelValues(activity, outcome).Observe(took.Seconds())
}
