package store

import (
	"context"
	"slices"
)

// Uses reports whether any node or volume is of a provider.
func (q Queries) Uses(ctx context.Context, provider string) (bool, error) {
	type provided struct {
		Provider string `json:"provider"`
	}
	all, err := bodies[provided](ctx, q, `SELECT body FROM nodes UNION ALL SELECT body FROM volumes`)
	return slices.Contains(all, provided{provider}), err
}

// AllOpenChanges lists the running, queued and held changes of every cluster, oldest first.
func (q Queries) AllOpenChanges(ctx context.Context) ([]Change, error) {
	return bodies[Change](ctx, q, `SELECT body FROM changes WHERE NOT finished ORDER BY created_at, number`)
}
