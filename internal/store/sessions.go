package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/wire"
)

// sessionsPerToken bounds those of each kind. The oldest make room.
const sessionsPerToken = 100

// Session is a login to the dashboard, or a link that can be exchanged for one.
type Session struct {
	Secret, TokenName, Project string
	IsLink                     bool
	ExpiresAt                  time.Time
}

// SaveSession stores only a digest of the secret. The session is tied to the token's own secret, not to its name.
func (q Queries) SaveSession(ctx context.Context, s Session) error {
	err := q.execOnSome(ctx, `INSERT INTO sessions (digest, token_digest, project, is_link, expires_at)
		SELECT CAST($1 AS TEXT), digest, CAST($3 AS TEXT), CAST($4 AS BOOLEAN), CAST($5 AS BIGINT) FROM tokens WHERE name = $2`,
		protocol.Digest([]byte(s.Secret)), s.TokenName, s.Project, s.IsLink, s.ExpiresAt.UnixMicro())
	if err != nil {
		return err
	}
	const own = `token_digest = (SELECT digest FROM tokens WHERE name = $1) AND is_link = $2`
	return q.exec(ctx, `DELETE FROM sessions WHERE expires_at < $3 OR `+own+` AND digest NOT IN
		(SELECT digest FROM sessions WHERE `+own+` ORDER BY expires_at DESC LIMIT $4)`,
		s.TokenName, s.IsLink, time.Now().UnixMicro(), sessionsPerToken)
}

// TokenOfSession returns the token behind a session that has not expired, with the session's project.
func (q Queries) TokenOfSession(ctx context.Context, secret string, isLink bool) (token wire.Token, _ error) {
	const query = `SELECT t.body, s.project FROM sessions s JOIN tokens t ON t.digest = s.token_digest
		WHERE s.digest = $1 AND s.is_link = $2 AND s.expires_at > $3`
	var record []byte
	var project string
	args := []any{protocol.Digest([]byte(secret)), isLink, time.Now().UnixMicro()}
	err := q.each(ctx, query, args, func(rows *sql.Rows) error { return rows.Scan(&record, &project) })
	if err != nil || record == nil {
		return token, cmp.Or(err, ErrNotFound)
	}
	err = json.Unmarshal(record, &token)
	token.Project = project
	return token, err
}

// DeleteSession returns ErrNotFound to all but one of those who try.
func (q Queries) DeleteSession(ctx context.Context, secret string) error {
	return q.execOnSome(ctx, `DELETE FROM sessions WHERE digest = $1`, protocol.Digest([]byte(secret)))
}
