package template_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/document"
	"caravan/internal/template"
)

func TestAnOversizedFileHasOneProblem(t *testing.T) {
	for want, field := range map[string]string{
		"f.yaml:1: there are 2000 node groups; list 1 to 100":                                          "node_groups: [" + strings.Repeat("{name: a},", 2000) + "]",
		"f.yaml:1: it takes 257 KiB as JSON, over the limit of 256 KiB; move large data into an image": "description: " + strings.Repeat("x", 256<<10),
	} {
		parse := func() *document.Document {
			documents, err := document.Parse(document.File{Name: "f.yaml", Content: []byte("name: a\n" + field)})
			require.NoError(t, err)
			return documents[0]
		}
		assert.EqualError(t, template.Read(parse(), template.KindCluster, template.Values{}).Problems, want)
		_, _, problems := template.ReadCluster(parse())
		assert.EqualError(t, problems, want)
	}
}

func TestCommentsDoNotCountTowardsAConfigsLimit(t *testing.T) {
	var values template.Values
	text := strings.Repeat("# about\n\n a = 1\n", 5000)
	assert.NoError(t, values.ReadConfig(document.File{Content: []byte(text)}))
	assert.ErrorContains(t, values.ReadConfig(document.File{Content: []byte(text + "[more]")}), "more than 5000 sections and settings")
}
