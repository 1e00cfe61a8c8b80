package shelf

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"caravan/internal/sys/durable"
)

const (
	unfinished = ".part"
	// flushBytes is how much is written before the disk is told to begin with it, so that the last sync has little left.
	flushBytes = 16 << 20
)

// Dir is a shelf in a directory.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), filepath.Base(name)) }

// Write implements Shelf.
func (d Dir) Write(_ context.Context, name string, content io.Reader) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(d.path(name)+unfinished, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(file, content), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return durable.Rename(file.Name(), d.path(name))
}

func fill(file *os.File, content io.Reader) error {
	buffer := make([]byte, 1<<20)
	// A file would copy by itself, through a small buffer.
	plain := struct{ io.Writer }{file}
	for {
		written, err := io.CopyBuffer(plain, io.LimitReader(content, flushBytes), buffer)
		if err != nil {
			return err
		}
		if written < flushBytes {
			return file.Sync()
		}
		// This also frees the memory of what is on the disk by now, so that a large file pushes nothing else out of the cache.
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
	}
}

// Open implements Shelf.
func (d Dir) Open(_ context.Context, name string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(d.path(name))
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(d.path(name))
	return file, info.Size(), err
}

// Remove implements Shelf.
func (d Dir) Remove(_ context.Context, name string) error {
	return errors.Join(durable.Remove(d.path(name)), durable.Remove(d.path(name)+unfinished))
}

// List implements Shelf.
func (d Dir) List(context.Context) (names []string, _ error) {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), unfinished) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
