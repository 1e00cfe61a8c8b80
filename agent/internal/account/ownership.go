package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"caravan/agent/protocol"
	"caravan/internal/sys/nofollow"
)

// Bits of a mode.
const (
	groupEnters = 0o010
	groupReads  = 0o040
	groupWrites = 0o020
	allEnter    = 0o011
)

// logDir is the one entry of protocol.SharedDir that stays root's.
const logDir = "log"

// give leaves the directories above what the account owns with root, so that the account cannot put links in their place.
func (k Keeper) give(to record) error {
	if err := k.openWayToImages(to); err != nil {
		return err
	}
	for _, path := range to.Reads {
		if err := k.visit(path, to.admit, func(_ nofollow.Dir, file *os.File, _ fs.FileInfo) error { return to.admit(file) }); err != nil {
			return err
		}
	}
	image, _ := os.Stat(filepath.Join(k.Root, protocol.ImageDir))
	for _, path := range to.Owns {
		err := k.visit(path, to.admit, func(inner nofollow.Dir, file *os.File, info fs.FileInfo) error {
			if image != nil && os.SameFile(image, info) {
				return fmt.Errorf("%s also holds the node's software, which root runs; give the node another volume for its data", path)
			}
			return chownTree(inner, file, info, to.UID, to.GID)
		})
		if err != nil {
			return err
		}
	}
	if err := k.MakeLogDir(); err != nil {
		return err
	}
	return k.share(to.UID, to.GID, fs.ModeSticky|0o770)
}

// takeBack takes from an account what its successor will not get.
func (k Keeper) takeBack(from record, successor protocol.Account) error {
	for _, path := range from.Owns {
		if successor.Name != "" && slices.Contains(successor.Owns, path) {
			continue
		}
		err := k.visit(path, nil, func(inner nofollow.Dir, file *os.File, info fs.FileInfo) error {
			return chownTree(inner, file, info, 0, 0)
		})
		if err != nil {
			return err
		}
	}
	if successor.Name != "" {
		return nil
	}
	if err := k.share(0, 0, 0o700); err != nil {
		return err
	}
	// What is inside keeps the account's group, and is out of the reach of a later one with the same number.
	if k.Ledger != "" {
		if err := CloseVolumes(k.volumes()); err != nil {
			return err
		}
	}
	return errors.Join(closeDir(k.Root), closeDir(k.StateDir))
}

// visit opens a path, if it exists, and calls onTheWay for each directory above it.
func (k Keeper) visit(relative string, onTheWay func(*os.File) error, use func(nofollow.Dir, *os.File, fs.FileInfo) error) error {
	dir, err := k.descend(filepath.Dir(relative), func(parent nofollow.Dir, _ string) error {
		if onTheWay == nil {
			return nil
		}
		return onTheWay(parent.File)
	})
	if err != nil {
		return ignoreAbsence(err)
	}
	defer dir.Close()
	if onTheWay != nil {
		if err := onTheWay(dir.File); err != nil {
			return err
		}
	}
	name := filepath.Base(relative)
	file, info, err := dir.Open(name)
	if err != nil {
		return ignoreAbsence(err)
	}
	defer file.Close()
	return dir.Explain(use(dir.Inner(name, file), file, info))
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// admit gives something of root's the account's group, and lets that into a directory. A file keeps the mode that its plugin chose.
func (r record) admit(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !nofollow.IsOurs(info) {
		return err
	}
	if err := file.Chown(-1, r.GID); err != nil || !info.IsDir() {
		return err
	}
	mode := info.Mode() | groupReads | groupEnters
	if mode&fs.ModeSticky == 0 {
		mode &^= groupWrites
	}
	return file.Chmod(mode)
}

func chownTree(inner nofollow.Dir, file *os.File, info fs.FileInfo, uid, gid int) error {
	chown := chowner(uid, gid)
	if info.IsDir() {
		if err := inner.Walk(chown); err != nil {
			return err
		}
	}
	if err := chown(file, info); err != nil {
		return err
	}
	if owner, _ := nofollow.Owner(info); owner == uid {
		return nil
	}
	// After a power cut, the files must not be another's than the journal says. One call syncs them all.
	return unix.Syncfs(int(file.Fd()))
}

// chowner gives away a file of root's only once it has met all of its names. One that lies elsewhere too may be a hard link
// that an earlier account has left.
func chowner(uid, gid int) func(*os.File, fs.FileInfo) error {
	met := map[[2]uint64]uint64{}
	return func(file *os.File, info fs.FileInfo) error {
		if owner, group := nofollow.Owner(info); owner == uid && group == gid {
			return nil
		}
		if status := info.Sys().(*syscall.Stat_t); !info.IsDir() && status.Nlink > 1 && nofollow.IsOurs(info) {
			inode := [2]uint64{status.Dev, status.Ino}
			met[inode]++
			if met[inode] < uint64(status.Nlink) { //nolint:unconvert // It has 32 bits on arm64.
				return nil
			}
		}
		return file.Chown(uid, gid)
	}
}

// share hands over what is in the shared directory. Being sticky, that lets the account replace only its own entries.
func (k Keeper) share(uid, gid int, mode fs.FileMode) error {
	return k.visit(protocol.SharedDir, nil, func(shared nofollow.Dir, file *os.File, _ fs.FileInfo) error {
		entries, err := shared.ReadDir(-1)
		if err != nil {
			return err
		}
		chown := chowner(uid, gid)
		for _, entry := range entries {
			if entry.Name() == logDir {
				continue
			}
			if err := shared.WalkEntry(entry, chown); err != nil {
				return err
			}
		}
		return errors.Join(file.Chown(0, gid), file.Chmod(mode))
	})
}

// openWayToImages lets the account pass through directories without listing them. Each file of the agent's has a mode that keeps it out.
func (k Keeper) openWayToImages(to record) error {
	if err := os.MkdirAll(k.ImageCache, 0o700); err != nil {
		return err
	}
	failures := []error{os.Chown(k.Root, 0, to.GID), os.Chmod(k.Root, 0o750), os.Chmod(k.ImageCache, 0o700|allEnter)}
	if k.Ledger != "" {
		failures = append(failures,
			ignoreAbsence(os.Chmod(filepath.Join(k.StateDir, protocol.LogFile), 0o600)),
			letPass(k.StateDir, to.GID), ignoreAbsence(letPass(k.volumes(), to.GID)))
		// An operator may have made this directory, or have a strict umask.
		if info, err := os.Stat(filepath.Dir(k.Root)); err == nil {
			failures = append(failures, os.Chmod(filepath.Dir(k.Root), info.Mode()|allEnter))
		}
	}
	return errors.Join(failures...)
}

func (k Keeper) volumes() string {
	return filepath.Join(filepath.Dir(k.Root), filepath.Base(protocol.HostVolumes))
}

func letPass(dir string, gid int) error {
	if err := os.Chown(dir, 0, gid); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700|groupEnters)
}

func closeDir(dir string) error {
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	return os.Chown(dir, os.Geteuid(), os.Getegid())
}

// CloseVolumes keeps a host's volumes from whoever gets the number of an account that has been removed.
func CloseVolumes(dir string) error { return ignoreAbsence(closeDir(dir)) }
