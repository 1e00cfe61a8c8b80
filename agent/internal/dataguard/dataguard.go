// Package dataguard notices when a node's data has gone, as with a disk that was wiped or is not mounted.
// Software that starts afresh may then found a cluster of its own, or hand its emptiness on to its replicas.
package dataguard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

// Guard remembers which of a node's directories have held data. It is safe for concurrent use.
type Guard struct {
	open Opener
	file string

	// briefed closes once the guard knows what to guard.
	briefed chan struct{}

	mu    sync.Mutex
	state state
}

// Opener opens a directory under the node's root.
type Opener func(relative string) (*os.File, error)

type state struct {
	Brief protocol.Brief `json:"brief"`
	// Filled lists the directories of the brief that have been seen with data.
	Filled []string `json:"filled,omitempty"`
}

// Open reads what earlier agents of the node have seen. A damaged file is made again by the next brief.
func Open(open Opener, stateDir string) *Guard {
	g := &Guard{open: open, file: filepath.Join(stateDir, "data.json"), briefed: make(chan struct{})}
	saved, err := durable.ReadJSON[state](g.file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("the record of the node's data is damaged", "error", err)
	}
	g.state = saved
	if err == nil {
		close(g.briefed)
	}
	return g
}

// AwaitBrief gives a worker some time to say what to guard, if none ever has. That is so on a node that the first
// release has made, and a service must not start there before it is known whether its data is gone.
func (g *Guard) AwaitBrief(ctx context.Context, limit time.Duration) {
	select {
	case <-g.briefed:
	case <-time.After(limit):
	case <-ctx.Done():
	}
}

// StopAwaitingBrief is for a service that a worker starts. Any brief has come by then, so none is waited for later.
func (g *Guard) StopAwaitingBrief() error {
	if g.isBriefed() {
		return nil
	}
	return g.Watch(protocol.Brief{})
}

func (g *Guard) isBriefed() bool {
	select {
	case <-g.briefed:
		return true
	default:
		return false
	}
}

// Watch replaces the directories that are guarded.
func (g *Guard) Watch(brief protocol.Brief) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	filled := slices.DeleteFunc(slices.Clone(brief.Data), func(dir string) bool {
		return !slices.Contains(g.state.Filled, dir) && !slices.Contains(brief.Filled, dir)
	})
	next := state{Brief: brief, Filled: filled}
	if g.isBriefed() {
		return g.save(next)
	}
	if err := g.write(next); err != nil {
		return err
	}
	close(g.briefed)
	return nil
}

// Notice records the directories that hold data now. The first look at a service that runs is the one that counts
// for directories that are only assumed to be for data, as later content may be temporary.
func (g *Guard) Notice(firstLook bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.state.Brief.Assumed && !firstLook {
		return nil
	}
	filled := slices.Clone(g.state.Filled)
	for _, dir := range g.state.Brief.Data {
		if !slices.Contains(filled, dir) && g.holdsData(dir) {
			filled = append(filled, dir)
		}
	}
	return g.save(state{Brief: g.state.Brief, Filled: filled})
}

// Forget is for a directory that has been removed on purpose, with all that is under it.
func (g *Guard) Forget(removed string) error { return g.Remember(removed, nil) }

// Archive returns the brief's.
func (g *Guard) Archive() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state.Brief.Archive
}

// Filled lists the directories that have held data.
func (g *Guard) Filled() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.state.Filled)
}

// Remember takes a Forget back, for those of some directories that are at or under the one that was removed.
func (g *Guard) Remember(removed string, filled []string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := slices.DeleteFunc(slices.Clone(g.state.Filled), isWithin(removed))
	for _, dir := range filled {
		if isWithin(removed)(dir) {
			next = append(next, dir)
		}
	}
	return g.save(state{Brief: g.state.Brief, Filled: next})
}

func isWithin(parent string) func(dir string) bool {
	return func(dir string) bool { return protocol.IsWithin(dir, parent) }
}

// Lost lists the directories that have held data and hold none now.
func (g *Guard) Lost() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.state.Filled), g.holdsData)
}

// Check returns an error if any data is lost.
func (g *Guard) Check() error {
	if lost := g.Lost(); len(lost) > 0 {
		return fmt.Errorf("the data in %s is gone, and the node may not start afresh", strings.Join(lost, " and "))
	}
	return nil
}

func (g *Guard) save(next state) error {
	was := g.state.Brief
	sameBrief := next.Brief.Assumed == was.Assumed && next.Brief.Archive == was.Archive && slices.Equal(next.Brief.Data, was.Data)
	if sameBrief && slices.Equal(next.Filled, g.state.Filled) {
		return nil
	}
	return g.write(next)
}

func (g *Guard) write(next state) error {
	if err := durable.WriteJSON(g.file, next); err != nil {
		return fmt.Errorf("recording where the node has data: %w", err)
	}
	g.state = next
	return nil
}

// holdsData does not count what a new file system has, or what software removes when it stops.
func (g *Guard) holdsData(dir string) bool {
	opened, err := g.open(dir)
	if err != nil {
		return false
	}
	defer opened.Close()
	entries, _ := opened.ReadDir(-1)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		extension := filepath.Ext(entry.Name())
		isTransient := extension == ".pid" || extension == ".lock" || entry.Type()&fs.ModeSocket != 0
		return !isTransient && entry.Name() != "lost+found"
	})
}
