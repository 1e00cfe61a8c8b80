package document_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/problem/problemtest"
)

func FuzzDecodedFilesAreWrittenBackTheSame(f *testing.F) {
	f.Add("name: a\ntags: [b]\ncount: 3\nopen: yes\nextra: {<<: {c: 1}, d: &x [0x1f, 1.50, ~], e: *x, f: !!str 1}")
	f.Add("name: |\n  a\n   b\n---\n- name: 'c'\n")
	f.Add(`{"name": "a\u00e9", "extra": {"b": [1e3, null, true]}}`)
	f.Add("name: a\nextra: {b: !!int '{\"z\": 1, \"a\": 2}', c: !!float ' 1'}")
	f.Fuzz(func(t *testing.T, text string) {
		problemtest.Quick(t)
		first, err := read("f.yaml", text)
		if problemtest.Refused(t, err) {
			require.ErrorContains(t, err, "f.yaml")
			return
		}
		for _, value := range first.Extra {
			require.Equal(t, document.ValueOf(value.Tree()), value, "a value is canonical")
		}
		written, err := document.YAML(first)
		require.NoError(t, err)
		second, err := read("f.yaml", written)
		require.NoError(t, err, written)
		require.Equal(t, document.ValueOf(first), document.ValueOf(second), written)
	})
}
