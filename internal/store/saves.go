package store

import (
	"context"
	"encoding/json"
)

// SaveRegisters stores what file.save wrote under a name.
func (q Queries) SaveRegisters(ctx context.Context, project, name string, registers json.RawMessage) error {
	return q.exec(ctx, `INSERT INTO saves (project, name, body) VALUES ($1, $2, $3) ON CONFLICT (project, name) DO UPDATE SET body = excluded.body`,
		project, name, string(registers))
}

// SavedRegisters reads what file.save last wrote under a name.
func (q Queries) SavedRegisters(ctx context.Context, project, name string) (json.RawMessage, error) {
	return body[json.RawMessage](ctx, q, `SELECT body FROM saves WHERE project = $1 AND name = $2`, project, name)
}
