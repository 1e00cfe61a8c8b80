package account

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/nofollow"
)

// descend opens a directory under the node's root, and calls before ahead of each step down.
func (k Keeper) descend(relative string, before func(parent nofollow.Dir, entry string) error) (nofollow.Dir, error) {
	dir, err := nofollow.Open(k.Root)
	if err != nil || relative == "." {
		return dir, err
	}
	for entry := range strings.SplitSeq(filepath.Clean(relative), "/") {
		parent := dir
		if before != nil {
			err = parent.Explain(before(parent, entry))
		}
		if err == nil {
			dir, err = parent.Enter(entry)
		}
		_ = parent.Close()
		if err != nil {
			return nofollow.Dir{}, err
		}
	}
	return dir, nil
}

// At calls use with a path for something under the node's root, on which there is no link that the account could have
// planted. The last part may be one, so use must not follow it.
func (k Keeper) At(relative string, use func(path string) error) error {
	if _, everHadOne, _ := k.read(); !everHadOne {
		return use(filepath.Join(k.Root, relative))
	}
	dir, err := k.descend(filepath.Dir(relative), nil)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Explain(use(dir.Path(filepath.Base(relative))))
}

// Open opens something under the node's root for reading, through no link that the account could have planted.
func (k Keeper) Open(relative string) (*os.File, error) {
	if _, everHadOne, _ := k.read(); !everHadOne {
		return os.Open(filepath.Join(k.Root, relative))
	}
	dir, err := k.descend(filepath.Dir(relative), nil)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, _, err := dir.Open(filepath.Base(relative))
	return file, err
}

// ReadFile reads a plain file by way of Open, up to a limit.
func (k Keeper) ReadFile(relative string, limit int64) ([]byte, error) {
	file, err := k.Open(relative)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", filepath.Join(k.Root, relative))
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// owner returns whom something new is to belong to. A number is -1 to leave it as it is.
func (r record) owner(relative string) (uid, gid int) {
	switch {
	case !r.isSeparate():
		return -1, -1
	case r.owns(relative):
		return r.UID, r.GID
	}
	return -1, r.GID
}

// MakeDirs makes a directory with those above it, each for the account to own or else to read.
func (k Keeper) MakeDirs(relative string, mode fs.FileMode) error {
	current, everHadOne, err := k.read()
	if err != nil {
		return err
	}
	if !everHadOne {
		return os.MkdirAll(filepath.Join(k.Root, relative), mode)
	}
	var reached string
	dir, err := k.descend(relative, func(parent nofollow.Dir, entry string) error {
		reached = filepath.Join(reached, entry)
		err := os.Mkdir(parent.Path(entry), mode)
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		if err != nil || !current.isSeparate() {
			return err
		}
		made, err := parent.Enter(entry)
		if err != nil {
			return err
		}
		defer made.Close()
		if current.owns(reached) && reached != protocol.SharedDir {
			return made.Chown(current.UID, current.GID)
		}
		return current.admit(made.File)
	})
	if err != nil {
		return err
	}
	return dir.Close()
}

// WriteFile replaces a file, which is the account's or has its group from the first moment.
func (k Keeper) WriteFile(relative string, data []byte, mode fs.FileMode) error {
	current, _, err := k.read()
	if err != nil {
		return err
	}
	uid, gid := current.owner(relative)
	return k.At(relative, func(path string) error { return durable.WriteFileFor(uid, gid, path, data, mode) })
}

// Create makes an empty file in the place of whatever is there.
func (k Keeper) Create(relative string, mode fs.FileMode) (file *os.File, _ error) {
	current, _, err := k.read()
	if err != nil {
		return nil, err
	}
	err = k.At(relative, func(path string) (err error) {
		if err := durable.Remove(path); err != nil {
			return err
		}
		file, err = os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
		return err
	})
	if err != nil || !current.isSeparate() {
		return file, err
	}
	if err := errors.Join(file.Chown(current.owner(relative)), file.Chmod(mode)); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// SyncTree makes a directory survive a power cut, with all that is in it.
func (k Keeper) SyncTree(relative string) error {
	if _, everHadOne, _ := k.read(); !everHadOne {
		return durable.SyncTree(filepath.Join(k.Root, relative))
	}
	dir, err := k.descend(relative, nil)
	if err != nil {
		return err
	}
	defer dir.Close()
	walkErr := dir.Walk(func(file *os.File, _ fs.FileInfo) error { return file.Sync() })
	return errors.Join(walkErr, dir.Sync())
}

// LogDir is the directory of the logs. It leads nowhere while the account has, or could have, put another in its place.
func (k Keeper) LogDir() string {
	path := filepath.Join(k.home(), logDir)
	if _, everHadOne, _ := k.read(); !everHadOne {
		return path
	}
	if info, err := os.Lstat(path); err != nil || !nofollow.IsOurs(info) {
		return os.DevNull
	}
	return path
}

// MakeLogDir makes the directory of the logs if it is gone.
func (k Keeper) MakeLogDir() error {
	path := filepath.Join(k.home(), logDir)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if k.LogDir() != path {
		return fmt.Errorf("%s must belong to root, which writes the logs there; remove it", path)
	}
	return nil
}
