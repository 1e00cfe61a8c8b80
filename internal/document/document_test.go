package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"caravan/internal/document"
)

type sample struct {
	Name    string                    `json:"name" file:"required"`
	Version string                    `json:"version,omitempty"`
	Count   int                       `json:"count,omitempty"`
	Open    bool                      `json:"open,omitempty"`
	Tags    []string                  `json:"tags,omitempty"`
	Extra   map[string]document.Value `json:"extra,omitempty"`
}

func read(name, text string) (sample, error) {
	var s sample
	documents, err := document.Parse(document.File{Name: name, Content: []byte(text)})
	if err != nil || len(documents) == 0 {
		return s, err
	}
	err = documents[0].Decode(&s).Err()
	return s, err
}

func TestOrdinaryFilesReadLikeCleanOnes(t *testing.T) {
	const clean = "name: a😀\nversion: 3.10\ncount: 3\nextra: {id: 9007199254740993}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	bigEndian, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":           clean,
		"BOM and CRLF":    "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          utf16,
		"UTF-16 BE":       bigEndian,
		"two marks":       "\xff\xfe" + utf16,
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n",
		"JSON":            "{\n\t\"name\": \"a\\ud83d\\ude00\", \"version\": 3.10, \"count\": 3.0, \"extra\": {\"id\": 9007199254740993}}",
		"flow":            `{name: a😀, version: 3.10, count: "3", extra: {id: 0x20000000000001}}`,
		"merge":           "<<: {name: b, count: 3}\n" + strings.Replace(clean, "count: 3\n", "", 1),
	} {
		got, err := read("f.yaml", text)
		require.NoError(t, err, name)
		assert.Equal(t, sample{Name: "a😀", Version: "3.10", Count: 3, Extra: map[string]document.Value{"id": "9007199254740993"}}, got, name)
	}
}

func TestEveryProblemIsReportedWithItsLine(t *testing.T) {
	_, err := read("f.yaml", "verison: 1\ncount: many\ntags: x\nopen: maybe\nopen: true\n")
	assert.EqualError(t, err, `6 problems:
  f.yaml:1: verison: unknown field; did you mean "version"?
  f.yaml:1: name: this field is required; add it
  f.yaml:2: count: expected a whole number, found "many"; write it in at most 18 digits
  f.yaml:3: tags: expected a list, found "x"; write it as [a, b], or one item a line after a dash
  f.yaml:4: open: expected true or false, found "maybe"; write true or false
  f.yaml:5: open: already given on line 4; keep one of the two`)
}

func TestUnreadableFilesAreRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for want, text := range map[string]string{
		"aliases are expanded":      bomb,
		"nested more than 32":       "a: &a [*a]",
		"larger than 8 MiB":         strings.Repeat("#", document.MaxBytes+1),
		"f.json:2: this is not UTF": "a: b\nc: caf\xe9",
		"f.json:3: this is not UTF": "\uFEFFa: b\n\nc: caf\xe9",
		"f.json:2: not valid JSON":  "{\"name\": \"a\",\n\"count\" 3}",
		"the file ends too early":   `{"name": [`,
		"f.json:1: not valid JSON":  "// note\n{\"a\": 1,\n\"b\": 2}",
	} {
		_, err := read("f.json", text)
		assert.ErrorContains(t, err, want)
	}
	_, err := read("f.yaml", "name:\u00a0a\ncount: 1\n")
	assert.ErrorContains(t, err, "replace the no-break space on line 1")
	for _, schedule := range []string{"@daily", "*/5 * * * *", "* * * * *"} {
		_, err = read("f.yaml", "name: "+schedule)
		assert.ErrorContains(t, err, "put a value that starts with @ or * in quotes")
	}
}

func TestWrittenYAMLReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"3.10", "null", "true", "<<", "- a", "a\n b\n", "\n\tx"}))
		want := sample{
			Name:  text.Draw(t, "name"),
			Count: rapid.Int().Draw(t, "count"),
			Tags:  rapid.SliceOfN(text, 1, 3).Draw(t, "tags"),
			Extra: map[string]document.Value{text.Draw(t, "key"): document.ValueOf([]any{text.Draw(t, "value"), rapid.Int64().Draw(t, "number"), nil})},
		}
		written, err := document.YAML(want)
		require.NoError(t, err)
		got, err := read("f.yaml", written)
		require.NoError(t, err, written)
		require.Equal(t, want, got, written)
	})
}
