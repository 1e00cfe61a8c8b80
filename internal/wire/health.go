package wire

import (
	"strings"
	"time"

	"caravan/internal/plugin"
)

// HealthUnknown stands in the place of a colour for a cluster that has not been graded, or whose green is not confirmed.
const HealthUnknown = "unknown"

// HealthsWorstFirst orders all that a cluster's health can be by how much it needs a look.
func HealthsWorstFirst() []string {
	return []string{plugin.Red, plugin.Yellow, HealthUnknown, plugin.Green, HealthStopped}
}

// HealthStopped stands in the place of green for a cluster that has been stopped.
const HealthStopped = "stopped"

// HealthSummary is the colour that watching a cluster has given it.
type HealthSummary struct {
	Status string `json:"status" enum:"green,yellow,red,unknown,stopped"`
	// Since is when it turned that colour.
	Since time.Time `json:"since,omitzero"`
}

// HealthHistory is what watching a cluster has found.
type HealthHistory struct {
	HealthSummary
	// Checks are as they were when the result last changed. There are none while it is unknown.
	Checks []plugin.Check `json:"checks"`
	// Transitions holds the latest, oldest first.
	Transitions []HealthTransition `json:"transitions"`
}

// HealthTransition is a change of a cluster's colour.
type HealthTransition struct {
	Time time.Time `json:"time"`
	From string    `json:"from"`
	To   string    `json:"to"`
	// Checks are those that were not green.
	Checks []plugin.Check `json:"checks,omitempty"`
}

// Reason says in one line what was amiss.
func (t HealthTransition) Reason() string {
	findings := make([]string, len(t.Checks))
	for i, check := range t.Checks {
		findings[i] = check.Name + ": " + check.Detail
	}
	return strings.Join(findings, "; ")
}

// Certificate says when one ends.
type Certificate struct {
	// Holder is ca, node, client or agent.
	Holder string    `json:"holder"`
	Node   string    `json:"node,omitempty"`
	Ends   time.Time `json:"ends"`
	// Renews is when a node's is due for renewal.
	Renews time.Time `json:"renews,omitzero"`
}

// WatchedCluster is a cluster with all that metrics are made of.
type WatchedCluster struct {
	ClusterSummary
	// Graded is empty while the health is unknown.
	Graded Health
}

// TargetGroup is an entry of Prometheus's HTTP service discovery.
type TargetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}
