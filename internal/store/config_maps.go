package store

import (
	"context"

	"caravan/internal/hook"
)

// ConfigMaps reads a project's ConfigMaps.
func (q Queries) ConfigMaps(ctx context.Context, project string) (hook.Set, error) {
	configMaps, err := bodies[hook.ConfigMap](ctx, q, `SELECT body FROM config_maps WHERE project = $1`, project)
	set := hook.Set{}
	for _, configMap := range configMaps {
		set[configMap.Name] = configMap
	}
	return set, err
}

// SaveConfigMap inserts or replaces a ConfigMap.
func (q Queries) SaveConfigMap(ctx context.Context, project string, configMap hook.ConfigMap) error {
	return q.exec(ctx, `INSERT INTO config_maps (project, name, body) VALUES ($1, $2, $3)
		ON CONFLICT (project, name) DO UPDATE SET body = excluded.body`, project, configMap.Name, encode(configMap))
}

// DeleteConfigMap deletes a ConfigMap. It leaves its sets, so that none prunes a later one of the same name.
func (q Queries) DeleteConfigMap(ctx context.Context, project, name string) error {
	if err := q.exec(ctx, `DELETE FROM set_members WHERE project = $1 AND kind = $2 AND name = $3`, project, KindConfigMap, name); err != nil {
		return err
	}
	return q.execOnSome(ctx, `DELETE FROM config_maps WHERE project = $1 AND name = $2`, project, name)
}
