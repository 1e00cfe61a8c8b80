package image_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/problem/problemtest"
)

func FuzzAPatchedImageIsStoredTheSame(f *testing.F) {
	f.Add(`[{"op": "add", "path": "/os/family", "value": "debian"}, {"op": "add", "path": "/tags/-", "value": "a"}, {"op": "remove", "path": "/tags/0"}]`)
	f.Add(`[{"op": "add", "path": "/mappings", "value": "[{\"virtual\": \"swap\"}]"}, {"op": "replace", "path": "/min_ram", "value": 1}]`)
	f.Fuzz(func(t *testing.T, patch string) {
		problemtest.Quick(t)
		var operations []image.Operation
		if json.Unmarshal([]byte(patch), &operations) != nil {
			return
		}
		before := image.New("id", "default")
		patched, err := before.Patched(operations)
		if _, refused := errors.AsType[*image.Refusal](err); refused || problemtest.Refused(t, err) {
			return
		}
		require.Equal(t, []any{before.ID, before.Status, before.Bytes()}, []any{patched.ID, patched.Status, patched.Bytes()})
		var stored image.Image
		require.NoError(t, json.Unmarshal([]byte(document.ValueOf(patched)), &stored))
		require.Equal(t, patched.Tree(), stored.Tree())
	})
}
