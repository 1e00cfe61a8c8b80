package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/problem/problemtest"
)

func TestAFileOfManyValuesIsRefusedBeforeItIsParsed(t *testing.T) {
	problemtest.Quick(t)
	_, err := read("f.yaml", "a: ["+strings.Repeat("1,", 4_000_000)+"]")
	assert.EqualError(t, err, "f.yaml: the file has more than 1000000 commas, colons and dashes; split it")
}

func TestAProblemOnEveryLineIsQuickToLocate(t *testing.T) {
	problemtest.Quick(t)
	var text strings.Builder
	var later problem.List
	for i := range 40_000 {
		fmt.Fprintf(&text, "field%d: 1\n", i)
		later.Add(fmt.Sprintf("field%d.inner", 2*i), "wrong", "")
	}
	documents, err := document.Parse(document.File{Content: []byte(text.String() + "name: a")})
	require.NoError(t, err)
	assert.Len(t, documents[0].Decode(&sample{}), 40_000)
	assert.Len(t, documents[0].Locate(later), 20_000)
}

func TestFilesShareTheLimitOfABatch(t *testing.T) {
	unfolding := "a: &a [" + strings.Repeat("1,", 1000) + "]\nb: [" + strings.Repeat("*a,", 400) + "]"
	for _, text := range []string{unfolding, "[" + strings.Repeat("{},", 20_000) + "]"} {
		var batch document.Batch
		var problems problem.List
		for _, name := range []string{"1.yaml", "2.yaml", "3.yaml", "4.yaml"} {
			_, err := batch.Parse(document.File{Name: name, Content: []byte(text)})
			require.NoError(t, problems.Absorb(err))
		}
		assert.EqualError(t, problems, "3.yaml: the files up to here hold more than 50000 documents or 1000000 values; take fewer at a time")
	}
}
