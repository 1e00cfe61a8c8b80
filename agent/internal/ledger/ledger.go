// Package ledger records what a node makes outside its own directory, so that this and nothing else is removed with it.
package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

// Ledger is the path of a directory. It holds a link for each path on record, as making a link is atomic.
type Ledger string

// Paths lists what is on record, with each directory before its content.
func (l Ledger) Paths() (paths []string) {
	entries, _ := os.ReadDir(string(l))
	for _, entry := range entries {
		if path, err := os.Readlink(filepath.Join(string(l), entry.Name())); err == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Foreign reports whether something that is not on record lies at a path.
func (l Ledger) Foreign(path string) bool {
	_, err := os.Lstat(path)
	return err == nil && !slices.Contains(l.Paths(), path)
}

// WriteFile writes a file, with the directories that it needs. It replaces only a file that is on record.
func (l Ledger) WriteFile(path string, data []byte, mode fs.FileMode) error {
	if l.Foreign(path) {
		return fmt.Errorf("%s is there already, and Caravan did not write it; move it away", path)
	}
	for missing := path; ; missing = filepath.Dir(missing) {
		if _, err := os.Lstat(missing); err == nil {
			break
		}
		if err := l.record(missing); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return durable.WriteFile(path, data, mode)
}

func (l Ledger) record(path string) error {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return err
	}
	link := filepath.Join(string(l), protocol.Digest([]byte(path)))
	if err := os.Symlink(path, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.Sync(string(l))
}

// Teardown is the path of the script that takes back what the node's software has done to the host.
func (l Ledger) Teardown() string { return filepath.Join(string(l), "teardown.sh") }

// KeepTeardown replaces that script.
func (l Ledger) KeepTeardown(script string) error {
	if kept, _ := os.ReadFile(l.Teardown()); string(kept) == script {
		return nil
	}
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(l.Teardown(), []byte(script), 0o600)
}

// RemovePaths removes all that is on record, and keeps the record. A directory in which others have put something stays.
func (l Ledger) RemovePaths() error {
	for _, path := range slices.Backward(l.Paths()) {
		durable.RemoveUnfinished(filepath.Dir(path))
		err := durable.Remove(path)
		isInUse := errors.Is(err, syscall.ENOTEMPTY) || errors.Is(err, syscall.EBUSY)
		if err != nil && !isInUse {
			return err
		}
	}
	return nil
}
