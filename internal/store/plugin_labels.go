package store

import (
	"context"
	"errors"

	"caravan/internal/wire"
)

// PluginLabels returns a project's labels of a plugin. Those that were never set are missing.
func (q Queries) PluginLabels(ctx context.Context, project, plugin string) (wire.PluginLabels, error) {
	labels, err := body[wire.PluginLabels](ctx, q, `SELECT body FROM plugin_labels WHERE project = $1 AND plugin = $2`, project, plugin)
	if errors.Is(err, ErrNotFound) {
		return wire.PluginLabels{}, nil
	}
	return labels, err
}

// SavePluginLabels replaces them.
func (q Queries) SavePluginLabels(ctx context.Context, project, plugin string, labels wire.PluginLabels) error {
	return q.exec(ctx, `INSERT INTO plugin_labels (project, plugin, body) VALUES ($1, $2, $3)
		ON CONFLICT (project, plugin) DO UPDATE SET body = excluded.body`, project, plugin, encode(labels))
}
