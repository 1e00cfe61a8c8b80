package wire_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/problem/problemtest"
	"caravan/internal/wire"
)

func FuzzAStampChangesNothingElse(f *testing.F) {
	f.Add(`{"sender": "a", "sequence": 1, "events": [{"tag": "a/b", "data": {"v": [1.0, {"w": "\"}"}]}}, {"tag": "c"}]}`)
	f.Add(`{"events": [{"tag": "a", "data": {"_stamp": 1, "data": {"_stamp": 2}}}, {"tag": "b", "data": {"\u005fstamp": 1}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		problemtest.Quick(t)
		var batch wire.EventBatch
		if json.Unmarshal([]byte(body), &batch) != nil {
			return
		}
		sent := slices.Clone(batch.Events)
		if problemtest.Refused(t, batch.Stamp(time.Unix(0, 0))) {
			return
		}
		for i, event := range batch.Events {
			want := map[string]any{}
			if fields, ok := document.Value(sent[i].Data).Tree().(map[string]any); ok {
				want = fields
			}
			want["_stamp"] = "1970-01-01T00:00:00.000000"
			require.True(t, json.Valid(event.Data), "%s", event.Data)
			require.Equal(t, want, document.Value(event.Data).Tree())
		}
	})
}
