package reactors

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/store"
	"caravan/internal/wire/reactorstate"
)

// stalled leaves its first queries unanswered.
type stalled struct {
	Workflows
	queries int
}

func (s *stalled) Progress(context.Context, string) (progress reactorstate.Progress, _ error) {
	s.queries++
	if s.queries <= 2 {
		return progress, ErrNoAnswer
	}
	progress.Passes = 7
	return progress, nil
}

func TestAStatusOutlastsAStalledWorkflow(t *testing.T) {
	records, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"), make([]byte, store.KeySize))
	require.NoError(t, err)
	defer records.Close()
	require.NoError(t, records.SaveReactor(t.Context(), "p", store.Reactor{}))

	status, err := New(t.Context(), Dependencies{Store: records, Workflows: &stalled{}}).Status(t.Context(), "p")
	require.NoError(t, err)
	assert.EqualValues(t, 7, status.Passes)
}
