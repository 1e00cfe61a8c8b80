package starter

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAValueIsReadAsEditorsLeaveIt(t *testing.T) {
	for input, want := range map[string]struct {
		value string
		warns bool
	}{
		"word":                {"word", false},
		"\uFEFFword\r\n\r\n":  {"word", false},
		"\xff\xfew\x00\n\x00": {"w", false},
		"word\n   \n":         {"word", false},
		"one\r\ntwo\r\n":      {"one\ntwo\n", false},
		"word \n":             {"word ", true},
		"\nword\n":            {"\nword\n", true},
	} {
		value, err := readValue(strings.NewReader(input))
		require.NoError(t, err)
		assert.Equal(t, want.value, value)
		assert.Equal(t, want.warns, isPadded(value), "%q", input)
	}
}
