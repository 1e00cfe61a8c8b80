package etcd

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"caravan/internal/plugin"
)

const metricsProbe = "metrics"

// Observe implements plugin.Observer.
func (Plugin) Observe(_ context.Context, call *plugin.Call) (facts plugin.Facts, _ error) {
	fullest := 0.0
	for _, member := range call.Cluster.Running(name) {
		metrics := call.Observations[member.Name].Probes[metricsProbe]
		if gauge(metrics, "etcd_server_is_leader") == 1 {
			facts.Leader = member.Name
		}
		if quota := gauge(metrics, "etcd_server_quota_backend_bytes"); quota > 0 {
			fullest = max(fullest, gauge(metrics, "etcd_mvcc_db_total_size_in_bytes")/quota)
		}
	}
	space := plugin.Check{Name: "space", Status: plugin.Green, Detail: fmt.Sprintf("the fullest database is at %.0f%% of its quota", 100*fullest)}
	if fullest >= 1 {
		space.Status = plugin.Red
	} else if fullest >= 0.8 {
		space.Status = plugin.Yellow
	}
	facts.Checks = []plugin.Check{plugin.LeaderCheck(facts.Leader), space}
	return facts, nil
}

func gauge(metrics, metric string) float64 {
	_, rest, _ := strings.Cut(metrics, "\n"+metric+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(text, 64)
	return value
}
