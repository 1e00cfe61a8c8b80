// Package shipper sends the finished files of the software's log to a worker. A file stays on the node until one has stored it.
package shipper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/sys/wait"
)

const (
	// busyPause is for a node that has an archive, and idlePause for one that has none or cannot ship.
	busyPause = time.Second
	idlePause = 5 * time.Second
	// shipTime bounds the sending of one file.
	shipTime = 15 * time.Minute
)

// Files reaches those under the node's root.
type Files interface {
	Open(relative string) (*os.File, error)
	At(relative string, use func(path string) error) error
}

// Shipper is safe for concurrent use.
type Shipper struct {
	Files Files
	// Dir returns the directory to ship from, or "".
	Dir func() string
	Put func(ctx context.Context, name string, content io.Reader) error

	backlog atomic.Pointer[protocol.Backlog]
}

// Run ships until ctx ends.
func (s *Shipper) Run(ctx context.Context) {
	for pause := busyPause; wait.Sleep(ctx, pause); {
		s.ShipAll(ctx)
		pause = busyPause
		if s.Dir() == "" || s.Backlog() != nil {
			pause = idlePause
		}
	}
}

// Backlog is nil unless the last attempt has failed.
func (s *Shipper) Backlog() *protocol.Backlog { return s.backlog.Load() }

// ShipAll goes by the order of the names. A file that fails holds up no other, unless the next fails too.
func (s *Shipper) ShipAll(ctx context.Context) {
	dir := s.Dir()
	waiting, failure := s.list(dir)
	var left []fs.FileInfo
	failuresInARow := 0
	for _, file := range waiting {
		if failuresInARow > 1 {
			left = append(left, file)
		} else if err := s.ship(ctx, dir, file.Name()); err != nil {
			left = append(left, file)
			failure = cmp.Or(failure, err)
			failuresInARow++
		} else {
			failuresInARow = 0
		}
	}
	if failure == nil {
		s.backlog.Store(nil)
		return
	}
	backlog := protocol.Backlog{Files: len(left), Cause: failure.Error()}
	if len(left) > 0 {
		backlog.Since = slices.MinFunc(left, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) }).ModTime().UTC()
	}
	s.backlog.Store(&backlog)
}

// list leaves out the names that begin with a dot, under which software writes a file before it is finished.
func (s *Shipper) list(dir string) ([]fs.FileInfo, error) {
	if dir == "" {
		return nil, nil
	}
	opened, err := s.Files.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	files, err := opened.Readdir(-1)
	files = slices.DeleteFunc(files, func(file fs.FileInfo) bool { return strings.HasPrefix(file.Name(), ".") || file.IsDir() })
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return files, err
}

func (s *Shipper) ship(ctx context.Context, dir, name string) error {
	if !protocol.IsArchivedName(name) {
		return fmt.Errorf("%q is not a plain name", name)
	}
	file, err := s.Files.Open(path.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(ctx, shipTime)
	defer cancel()
	if err := s.Put(ctx, name, io.NopCloser(file)); err != nil {
		return err
	}
	return s.Files.At(path.Join(dir, name), os.Remove)
}
