package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"caravan/internal/secret"
)

// UserSecret is the newest generation of one of a project's own secrets.
type UserSecret struct {
	Project string     `json:"project"`
	Name    string     `json:"name"`
	Pin     secret.Pin `json:"pin"`
	SetBy   string     `json:"set_by"`
	SetAt   time.Time  `json:"set_at"`
	// Value is stored encrypted, and is empty in a list.
	Value string `json:"-"`
}

func userSecretLabel(project, name string) string { return "user secret/" + project + "/" + name }

// UserSecrets lists a project's secrets by name, without their values.
func (q Queries) UserSecrets(ctx context.Context, project string) ([]UserSecret, error) {
	secrets, err := bodies[UserSecret](ctx, q, `SELECT body FROM user_secrets WHERE project = $1`, project)
	slices.SortFunc(secrets, func(a, b UserSecret) int { return cmp.Compare(a.Name, b.Name) })
	return secrets, err
}

// UserSecret reads a secret with its value.
func (q Queries) UserSecret(ctx context.Context, project, name string) (found UserSecret, _ error) {
	var record, sealed []byte
	const query = `SELECT body, sealed FROM user_secrets WHERE project = $1 AND name = $2`
	err := q.each(ctx, query, []any{project, name}, func(rows *sql.Rows) error { return rows.Scan(&record, &sealed) })
	if err != nil || record == nil {
		return found, cmp.Or(err, ErrNotFound)
	}
	value, err := q.Unseal(userSecretLabel(project, name), sealed)
	found.Value = string(value)
	return found, cmp.Or(err, json.Unmarshal(record, &found))
}

// SaveUserSecret inserts or replaces a secret.
func (q Queries) SaveUserSecret(ctx context.Context, s UserSecret) error {
	return q.exec(ctx, `INSERT INTO user_secrets (project, name, sealed, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (project, name) DO UPDATE SET sealed = excluded.sealed, body = excluded.body`,
		s.Project, s.Name, q.Seal(userSecretLabel(s.Project, s.Name), []byte(s.Value)), encode(s))
}

// DeleteUserSecret deletes a secret.
func (q Queries) DeleteUserSecret(ctx context.Context, project, name string) error {
	return q.execOnSome(ctx, `DELETE FROM user_secrets WHERE project = $1 AND name = $2`, project, name)
}
