package store

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster/cloud"
	"caravan/internal/cluster/host"
	"caravan/internal/document"
	"caravan/internal/wire"
)

func TestEverySealedRecordIsSealedAgainWithTheNewKeyAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, other *Store, database string) {
		ctx, oldKey, newKey := t.Context(), make([]byte, KeySize), bytes.Repeat([]byte{7}, KeySize)
		openWith := func(keys ...[]byte) *Store {
			opened := must(OpenWithKeys(ctx, database, FixedKeys(keys...)))
			t.Cleanup(func() { _ = opened.Close() })
			return opened
		}
		machine := host.Host{Project: "p", Spec: host.Spec{Name: "h"}}
		notification := Notification{Project: "p", UID: "uid"}
		require.NoError(t, errors.Join(
			other.PutSecret(ctx, "u", "password", "kept"),
			other.SaveUserSecret(ctx, UserSecret{Project: "p", Name: "own", Value: "kept"}),
			other.SaveHost(ctx, machine, host.PrivateKeys{}),
			other.SaveCloud(ctx, cloud.Cloud{Project: "p", Name: "sky"}, cloud.Access{Secret: "kept"}),
			other.SaveReactor(ctx, "p", Reactor{}), other.SaveFormulas(ctx, "p", "kept"),
			other.SaveNotification(ctx, notification, Receiver{URL: "kept"}),
			other.SaveCluster(ctx, record("p", "c", "u")),
			other.SaveNode(ctx, Node{ID: "n.u", ClusterUID: "u", Name: "n", SealedToken: other.Seal("n.u", []byte("kept"))}),
			other.SaveJob(ctx, Job{Job: wire.Job{ID: "j"}, Sealed: other.Seal("j", []byte("kept"))}),
			other.SaveJobItem(ctx, wire.JobItem{ID: "i", Credentials: map[string]document.Value{"key": `"kept"`}}),
			other.SaveAction(ctx, "p", Action{Action: wire.Action{ID: "a"}, Sealed: other.Seal("a", []byte("kept"))}),
		))
		inTemporal := other.Seal("request", []byte("kept"))

		s := openWith(newKey, oldKey)
		require.Equal(t, oldKey, must(s.KeyHistory(ctx)).Current, "the order in the file does not count")
		require.NoError(t, s.EditKeyHistory(ctx, func(history *KeyHistory) error {
			history.Current, history.Replaced = newKey, [][]byte{oldKey}
			return nil
		}))
		assert.Equal(t, len(sealedColumns()), must(s.ResealRecords(ctx)))
		assert.Zero(t, must(s.ResealRecords(ctx)))
		require.NoError(t, s.Scrub(ctx))
		assert.ErrorIs(t, other.RefreshKeys(ctx), ErrWrongKey)
		assert.Equal(t, "kept", string(must(openWith(newKey).Unseal("request", inTemporal))))

		require.NoError(t, s.EditKeyHistory(ctx, func(history *KeyHistory) error {
			history.Replaced = nil
			return nil
		}))
		s = openWith(newKey)
		assert.Equal(t, "kept", must(s.Secrets(ctx, "u"))["password"])
		assert.Equal(t, "kept", must(s.UserSecret(ctx, "p", "own")).Value)
		assert.Equal(t, "kept", must(s.CloudAccess(ctx, "p", "sky")).Secret)
		must(s.PrivateKeys(ctx, machine))
		require.NoError(t, s.Formulas(ctx, "p", new(string)))
		_, receiver, err := s.Notification(ctx, "p", "")
		require.NoError(t, err)
		assert.Equal(t, "kept", receiver.URL)
		assert.Equal(t, "kept", string(must(s.Unseal("j", must(s.Job(ctx, "j")).Sealed))))
		assert.Equal(t, "kept", must(s.JobItem(ctx, "i")).Credentials["key"].Text())
		assert.Equal(t, "kept", string(must(s.Unseal("n.u", must(s.Node(ctx, "n.u")).SealedToken))))
		assert.Equal(t, "kept", string(must(s.Unseal("a", must(s.Action(ctx, "p", "a")).Sealed))))
	})
}

func TestNoSealedColumnIsLeftOutOfARotation(t *testing.T) {
	s := must(Open(t.Context(), filepath.Join(t.TempDir(), "db"), make([]byte, KeySize)))
	defer s.Close()
	var listed []string
	for _, place := range sealedColumns() {
		if place.field == "" {
			listed = append(listed, place.table+"."+place.column)
		}
	}
	const query = `SELECT m.name || '.' || c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.name LIKE 'sealed%'`
	assert.ElementsMatch(t, must(column[string](t.Context(), s.Queries, query)), listed)
}
