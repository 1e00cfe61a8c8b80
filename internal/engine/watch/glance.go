package watch

import (
	"context"

	"caravan/internal/store"
	"caravan/internal/wire"
)

// Glance returns a cluster's last grade, and waits for no newer one. A page that refreshes itself would rather show "unknown" for a moment.
func (w *Watcher) Glance(ctx context.Context, record store.Cluster) (wire.Glance, error) {
	confirmed := w.awaitConfirmed(ctx, []store.Cluster{record}, 0)
	stored, err := w.store.Health(ctx, record.UID)
	glance := wire.Glance{HealthSummary: shown(stored.Summary(), confirmed[record.UID])}
	if glance.Status != wire.HealthUnknown {
		glance.Graded = stored.Health
	}
	return glance, err
}

// Colours is Summaries for some clusters of a project, and waits for no grade.
func (w *Watcher) Colours(ctx context.Context, project string, records []store.Cluster) (map[string]wire.HealthSummary, error) {
	confirmed := w.awaitConfirmed(ctx, records, 0)
	colours, err := w.store.HealthSummaries(ctx, project)
	for _, record := range records {
		colours[record.UID] = shown(colours[record.UID], confirmed[record.UID])
	}
	return colours, err
}
