package starter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"caravan/internal/document"
	"caravan/internal/wire"
)

func TestAPlanIsReadAsPeopleSaveIt(t *testing.T) {
	const clean = `{"caravan_plan": 1, "project": "a", "items": ["é"], "sealed": "YQ=="}` + "\n"
	want := wire.SavedPlan{Format: 1, Project: "a", Items: `["é"]`, Sealed: []byte("a")}.Ticket()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for form, text := range map[string]string{"clean": clean, "BOM": "\uFEFF" + clean, "UTF-16": wide} {
		path := filepath.Join(t.TempDir(), "plan.json")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		ticket, err := readPlan(path)
		require.NoError(t, err, form)
		assert.Equal(t, want, *ticket, form)
	}
}

func TestAPlansTicketDoesNotDependOnItsLayout(t *testing.T) {
	const laidOut = `{"caravan_plan": 1, "items": [ {"b": 1.0, "a": "\u003c"} ], "sealed": "YQ=="}`
	path := filepath.Join(t.TempDir(), "plan.json")
	require.NoError(t, os.WriteFile(path, []byte(laidOut), 0o600))
	ticket, err := readPlan(path)
	require.NoError(t, err)
	assert.Equal(t, wire.SavedPlan{Format: 1, Items: `[{"a":"<","b":1.0}]`, Sealed: []byte("a")}.Ticket(), *ticket)
}

func TestAPlanPastItsLimitsIsNeitherSavedNorRead(t *testing.T) {
	const limits = "a plan can have 48 MiB and 500000 commas and opening brackets"
	path := filepath.Join(t.TempDir(), "plan.json")
	items := "[" + strings.Repeat("0,", maxPlanMarks) + "0]"
	assert.ErrorContains(t, new(app).writePlan(path, &wire.SavedPlan{Items: document.Value(items)}), limits)
	assert.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, []byte(`{"items": `+items+"}"), 0o600))
	for _, name := range []string{path, "/dev/zero"} {
		_, err := readPlan(name)
		assert.ErrorContains(t, err, name+": "+limits)
	}
}
