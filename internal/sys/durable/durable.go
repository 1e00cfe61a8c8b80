// Package durable writes files so that a crash leaves the old content or the new, never a mix.
package durable

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"caravan/internal/sys/proc"
)

// unfinished matches the name under which a file is written before it takes its place.
const unfinished = ".caravan-*"

// WriteFile replaces a file and syncs it and its directory.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return WriteFileFor(-1, -1, path, data, mode)
}

// WriteFileFor is WriteFile for another user or group. As for chown, -1 means this process's own.
func WriteFileFor(uid, gid int, path string, data []byte, mode fs.FileMode) error {
	const anyoneRuns = 0o111
	if mode&anyoneRuns != 0 {
		release := proc.HoldForks()
		defer release()
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), unfinished)
	if err != nil {
		return err
	}
	_, err = temporary.Write(data)
	if uid >= 0 || gid >= 0 {
		err = errors.Join(err, temporary.Chown(uid, gid))
	}
	err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close())
	if err == nil {
		err = Rename(temporary.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name())
	}
	return err
}

// WriteJSON replaces a file that only its owner may read.
func WriteJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteFile(path, data, 0o600)
}

// ReadJSON reads what WriteJSON wrote.
func ReadJSON[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return value, nil
}

// Rename moves a file and syncs the directory that it lands in.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// Sync makes a file's content, or a directory's entries, survive a power cut.
func Sync(path string) error {
	handle, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// SyncTree is Sync for a directory and all that is in it.
func SyncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		return Sync(path)
	})
}

// Remove deletes a file; one that is already gone is no error.
func Remove(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// RemoveUnfinished deletes what a crash has left of files that were being written to a directory. Nobody may be writing one now.
func RemoveUnfinished(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if matches, _ := filepath.Match(unfinished, entry.Name()); matches && entry.Type().IsRegular() {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// RemoveTree deletes a directory, even if parts of it are read-only.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		// No mode is in root's way, and a chmod by root could be led astray by a link.
		if entry != nil && entry.IsDir() && os.Geteuid() != 0 {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
