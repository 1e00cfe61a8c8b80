package properties_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/plugin/properties"
	"caravan/internal/problem/problemtest"
)

func FuzzSettingsAreWrittenBackTheSame(f *testing.F) {
	f.Add("# comment\ntickTime=2000\nspark.master  spark://a:7077\nlist: a,\\\n  b\n")
	f.Add("a\\ b\\:c=\\u00e9\\t${d}\\\\\n! comment\nempty\n")
	f.Fuzz(func(t *testing.T, text string) {
		problemtest.Quick(t)
		first, err := properties.Parse(text)
		if problemtest.Refused(t, err) {
			return
		}
		written := properties.Format(first)
		second, err := properties.Parse(written)
		require.NoError(t, err, written)
		require.Equal(t, first, second, written)
	})
}
