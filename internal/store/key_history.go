package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// The history of the keys is one of the secrets. The key that has sealed it is the current one.
const (
	keysScope   = "secret keys"
	historyName = "history"
)

// KeyHistory is what the database knows of its secret key.
type KeyHistory struct {
	Current []byte `json:"-"`
	// Replaced keys stay, for what cannot be sealed again: Temporal's histories, and the notes of nodes that are away.
	Replaced  [][]byte  `json:"replaced"`
	RotatedAt time.Time `json:"rotated_at"`
	// Unfinished is set until all else has been sealed with the current key.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Has reports whether a key is, or has been, the database's.
func (h KeyHistory) Has(key []byte) bool {
	isKey := func(other []byte) bool { return slices.Equal(key, other) }
	return isKey(h.Current) || slices.ContainsFunc(h.Replaced, isKey)
}

func (q Queries) sealedHistory(ctx context.Context) ([]byte, error) {
	return cell[[]byte](ctx, q, `SELECT sealed FROM secrets WHERE scope = $1 AND name = $2`, keysScope, historyName)
}

// KeyHistory reads the history. It returns ErrWrongKey if this worker lacks the current key.
func (q Queries) KeyHistory(ctx context.Context) (history KeyHistory, _ error) {
	sealed, err := q.sealedHistory(ctx)
	if err != nil || sealed == nil {
		return KeyHistory{Current: q.keyring.current().bytes}, err
	}
	plain, key, err := q.keyring.open(secretLabel(keysScope, historyName), sealed)
	if err != nil {
		return history, err
	}
	history.Current = key.bytes
	err = json.Unmarshal(plain, &history)
	return history, err
}

// EditKeyHistory changes the history, and with its Current the key that all workers seal with.
func (s *Store) EditKeyHistory(ctx context.Context, edit func(*KeyHistory) error) error {
	err := s.Write(ctx, keysScope, func(q Queries) error {
		history, err := q.KeyHistory(ctx)
		if err != nil {
			return err
		}
		if err := edit(&history); err != nil {
			return err
		}
		keys, err := newSealingKeys([][]byte{history.Current})
		if err != nil {
			return err
		}
		sealed := keys[0].Seal(nil, nil, []byte(encode(history)), []byte(secretLabel(keysScope, historyName)))
		return q.putSealedSecret(ctx, keysScope, historyName, sealed)
	})
	if err != nil {
		return err
	}
	return s.RefreshKeys(ctx)
}

// RefreshKeys takes up the key that the database now has, should another worker have rotated it.
func (s *Store) RefreshKeys(ctx context.Context) error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	history, err := s.KeyHistory(ctx)
	if err != nil {
		return err
	}
	keys, err := newSealingKeys(append([][]byte{history.Current}, history.Replaced...))
	if err == nil {
		s.keyring.keys.Store(&keys)
	}
	return err
}

// findKey picks, of the keys given, the one that the database is written with. If that is none, the first use of a secret says so.
func (s *Store) findKey(ctx context.Context) error {
	given := *s.keyring.keys.Load()
	var label string
	var sealed []byte
	if len(given) > 1 {
		err := s.each(ctx, `SELECT scope || '/' || name, sealed FROM secrets LIMIT 1`, nil, func(rows *sql.Rows) error {
			return rows.Scan(&label, &sealed)
		})
		if err != nil {
			return err
		}
	}
	if _, key, err := openWithAny(given, label, sealed); err == nil {
		s.keyring.keys.Store(&[]sealingKey{key})
	}
	if err := s.RefreshKeys(ctx); !errors.Is(err, ErrWrongKey) {
		return err
	}
	return nil
}
