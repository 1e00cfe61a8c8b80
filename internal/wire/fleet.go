package wire

import (
	"time"

	"caravan/internal/plugin"
)

// DashboardPrefix starts the address of every page of the dashboard.
const DashboardPrefix = "/dashboard"

// DashboardLink logs a browser in, once.
type DashboardLink struct {
	// Path follows the address at which the caller reaches the API.
	Path      string    `json:"path"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Glance is a cluster's last grade. Graded is empty while that is unknown.
type Glance struct {
	HealthSummary
	Graded Health
}

// Drifted counts the nodes that differ from what Caravan has put there.
func (g Glance) Drifted() (count int) {
	for _, node := range g.Graded.Nodes {
		if len(node.Drift) > 0 {
			count++
		}
	}
	return count
}

// Trouble says what the worst check has found, or is empty.
func (g Glance) Trouble() string {
	for _, check := range g.Graded.Checks {
		if check.Status == g.Status && check.Status != plugin.Green {
			return check.Name + ": " + check.Detail
		}
	}
	return ""
}

// FleetQuery picks a part of a project's clusters. Each word of Search must be in the name, the plugin, the status or the health.
type FleetQuery struct {
	Search      string
	Skip, Limit int
}

// Fleet is that part, the unhealthy first.
type Fleet struct {
	Rows []FleetRow
	// Matching counts the clusters that the search has found, and Colours all of them by their health.
	Matching int
	Colours  map[string]int
}

// FleetRow is one cluster, with the changes that have not ended.
type FleetRow struct {
	ClusterSummary
	Glance  Glance
	Pending []Change
}
