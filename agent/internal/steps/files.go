package steps

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"caravan/agent/internal/journal"
	"caravan/internal/sys/durable"
)

const maxSnapshotBytes = 16 << 20

func checkPath(relative string) error {
	if !filepath.IsLocal(relative) || filepath.Clean(relative) == "." {
		return fmt.Errorf("%q is not a path inside the node's root", relative)
	}
	return nil
}

// at gives use a path to something in the node's root, whose last part it must not follow.
func (e *Executor) at(relative string, use func(path string) error) error {
	if err := checkPath(relative); err != nil {
		return err
	}
	return e.Host.Account().At(relative, use)
}

func (e *Executor) lstat(relative string) (info fs.FileInfo, err error) {
	err = e.at(relative, func(path string) error {
		info, err = os.Lstat(path)
		return err
	})
	return info, err
}

// remove takes a directory above the path that is missing for the path's own absence.
func (e *Executor) remove(relative string, how func(path string) error) error {
	err := e.at(relative, how)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

func (e *Executor) snapshot(relative string) (*journal.Snapshot, error) {
	snapshot := &journal.Snapshot{Path: relative}
	info, err := e.lstat(relative)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		snapshot.Absent = true
		return snapshot, nil
	case err != nil:
		return snapshot, err
	case info.Mode()&fs.ModeSymlink != 0:
		err = e.at(relative, func(path string) error {
			snapshot.Link, err = os.Readlink(path)
			return err
		})
	case !info.Mode().IsRegular() || info.Size() > maxSnapshotBytes:
		err = fmt.Errorf("%s is not a plain file of at most %d MiB, so it could not be put back; move it away",
			filepath.Join(e.Host.Root, relative), maxSnapshotBytes>>20)
	default:
		snapshot.Mode = uint32(info.Mode().Perm())
		snapshot.Content, err = e.Host.Account().ReadFile(relative, maxSnapshotBytes)
	}
	return snapshot, err
}

// restore makes a path look like a snapshot. Steps and undos both end here.
func (e *Executor) restore(snapshot journal.Snapshot) error {
	if snapshot.Absent {
		return e.remove(snapshot.Path, durable.Remove)
	}
	if err := checkPath(snapshot.Path); err != nil {
		return err
	}
	if err := e.Host.Account().MakeDirs(filepath.Dir(snapshot.Path), 0o755); err != nil {
		return err
	}
	// A later step, since undone, may have left an empty directory in the way.
	_ = e.at(snapshot.Path, syscall.Rmdir)
	if snapshot.Link == "" {
		return e.Host.Account().WriteFile(snapshot.Path, snapshot.Content, fs.FileMode(snapshot.Mode))
	}
	return e.at(snapshot.Path, func(path string) error {
		next := path + ".caravan-next"
		if err := durable.Remove(next); err != nil {
			return err
		}
		if err := os.Symlink(snapshot.Link, next); err != nil {
			return err
		}
		return durable.Rename(next, path)
	})
}

func (e *Executor) makeDisk(relative string) error {
	if err := checkPath(relative); err != nil {
		return err
	}
	return e.Host.Account().MakeDirs(relative, 0o700)
}

func (e *Executor) removeDisk(relative string) error {
	if err := checkPath(relative); err != nil {
		return err
	}
	if err := e.Services.Data.Forget(relative); err != nil {
		return err
	}
	return e.remove(relative, durable.RemoveTree)
}
