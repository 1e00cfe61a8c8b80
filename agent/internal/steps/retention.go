package steps

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"caravan/agent/internal/journal"
	"caravan/agent/protocol"
)

const day = 24 * time.Hour

// shelf is a directory of journals. It keeps the newest few whatever their age, and never more than so many.
type shelf struct {
	dir         string
	least, most int
	age         time.Duration
}

// shelves keeps actions apart, or they could crowd out the journal of a change that is still to be retried.
// Such a change blocks its cluster, so its journal stays among the newest.
func shelves() (changes, actions shelf) {
	return shelf{dir: "journal", least: 20, most: 500, age: 30 * day}, shelf{dir: "actions", most: 5000, age: 7 * day}
}

func (e *Executor) journalDir(change string) string {
	changes, actions := shelves()
	if strings.HasPrefix(change, protocol.ActionPrefix) {
		return filepath.Join(e.Host.StateDir, actions.dir)
	}
	return filepath.Join(e.Host.StateDir, changes.dir)
}

// Prune deletes old journals, and the old logs of services that the node no longer has.
func (e *Executor) Prune(now time.Time) {
	changes, actions := shelves()
	e.prune(changes, now)
	e.prune(actions, now)
	for name, path := range e.Host.Logs() {
		if info, err := os.Stat(path); err == nil && name != "agent" && now.Sub(info.ModTime()) > changes.age && e.Services.Definition(name) == nil {
			_ = os.Remove(path)
		}
	}
}

func (e *Executor) prune(s shelf, now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	inUse := map[string]bool{}
	for change := range e.active {
		inUse[journal.FileName(change)] = true
	}
	dir := filepath.Join(e.Host.StateDir, s.dir)
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for rank, file := range files {
		if !inUse[file.Name()] && (rank >= s.most || rank >= s.least && now.Sub(file.ModTime()) > s.age) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
