package shipper_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/shipper"
)

type root string

func (r root) Open(relative string) (*os.File, error) {
	return os.Open(filepath.Join(string(r), relative))
}

func (r root) At(relative string, use func(string) error) error {
	return use(filepath.Join(string(r), relative))
}

func TestFilesWaitUntilAWorkerHasThemAndABadOneHoldsUpNoOther(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"3", "1", "2 bad", ".unfinished", "4"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("of "+name), 0o600))
	}
	var stored []string
	trouble := errors.New("no worker answers")
	s := &shipper.Shipper{Files: root(dir), Dir: func() string { return "." }, Put: func(_ context.Context, name string, content io.Reader) error {
		text, err := io.ReadAll(content)
		if trouble == nil {
			stored = append(stored, name+" "+string(text))
		}
		return errors.Join(err, trouble)
	}}
	s.ShipAll(t.Context())
	assert.Equal(t, 4, s.Backlog().Files)
	assert.Equal(t, "no worker answers", s.Backlog().Cause)

	trouble = nil
	s.ShipAll(t.Context())
	assert.Equal(t, []string{"1 of 1", "3 of 3", "4 of 4"}, stored)
	assert.Equal(t, 1, s.Backlog().Files)

	require.NoError(t, os.Remove(filepath.Join(dir, "2 bad")))
	s.ShipAll(t.Context())
	assert.Nil(t, s.Backlog())
	assert.Len(t, stored, 3)
	assert.FileExists(t, filepath.Join(dir, ".unfinished"))
}
