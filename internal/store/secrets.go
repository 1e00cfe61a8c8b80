package store

import (
	"context"
	"crypto/rand"
	"database/sql"
)

// ControlPlaneScope holds the secrets that belong to no cluster.
const ControlPlaneScope = "control plane"

func secretLabel(scope, name string) string { return scope + "/" + name }

// Secrets implements secret.Keeper.
func (q Queries) Secrets(ctx context.Context, scope string) (map[string]string, error) {
	secrets := map[string]string{}
	err := q.each(ctx, `SELECT name, sealed FROM secrets WHERE scope = $1`, []any{scope}, func(rows *sql.Rows) error {
		var name string
		var sealed []byte
		if err := rows.Scan(&name, &sealed); err != nil {
			return err
		}
		value, err := q.Unseal(secretLabel(scope, name), sealed)
		secrets[name] = string(value)
		return err
	})
	return secrets, err
}

// DeleteSecret deletes a secret, if it is there.
func (q Queries) DeleteSecret(ctx context.Context, scope, name string) error {
	return q.exec(ctx, `DELETE FROM secrets WHERE scope = $1 AND name = $2`, scope, name)
}

// DeleteSecrets deletes all of a scope's secrets.
func (q Queries) DeleteSecrets(ctx context.Context, scope string) error {
	return q.exec(ctx, `DELETE FROM secrets WHERE scope = $1`, scope)
}

// KeepSecret implements secret.Keeper.
func (q Queries) KeepSecret(ctx context.Context, scope, name, value string) (string, error) {
	err := q.exec(ctx, `INSERT INTO secrets (scope, name, sealed) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		scope, name, q.Seal(secretLabel(scope, name), []byte(value)))
	if err != nil {
		return "", err
	}
	secrets, err := q.Secrets(ctx, scope)
	return secrets[name], err
}

// PutSecret stores a value, in place of any that the name has.
func (q Queries) PutSecret(ctx context.Context, scope, name, value string) error {
	return q.putSealedSecret(ctx, scope, name, q.Seal(secretLabel(scope, name), []byte(value)))
}

func (q Queries) putSealedSecret(ctx context.Context, scope, name string, sealed []byte) error {
	return q.exec(ctx, `INSERT INTO secrets (scope, name, sealed) VALUES ($1, $2, $3)
		ON CONFLICT (scope, name) DO UPDATE SET sealed = excluded.sealed`, scope, name, sealed)
}

// DigestKey is the key of plans' digests and credentials' marks. They cover settings, which could be guessed from a plain hash.
func (q Queries) DigestKey(ctx context.Context) (string, error) {
	const scope = "plan digests"
	known, err := q.Secrets(ctx, scope)
	if err != nil || known["key"] != "" {
		return known["key"], err
	}
	return q.KeepSecret(ctx, scope, "key", rand.Text())
}
