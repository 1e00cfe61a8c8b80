package steps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"syscall"

	"caravan/agent/internal/journal"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

func (e *Executor) stageDisk(disk string) error {
	if err := e.removeDisk(protocol.Staged(disk)); err != nil {
		return err
	}
	return e.makeDisk(protocol.Staged(disk))
}

func (e *Executor) fetchBackup(ctx context.Context, fetch protocol.Fetch) error {
	if err := checkPath(fetch.Path); err != nil {
		return err
	}
	file, err := e.Host.Account().Create(fetch.Path, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	backup := e.DownloadBackup(ctx, fetch.Backup)
	defer backup.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, sum), backup); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != fetch.SHA256 {
		return errors.New("what arrived does not have the backup's checksum")
	}
	return file.Sync()
}

func (e *Executor) exists(relative string) bool {
	_, err := e.lstat(relative)
	return err == nil
}

func (e *Executor) rename(from, to string) error {
	return e.at(from, func(source string) error {
		return e.at(to, func(target string) error { return durable.Rename(source, target) })
	})
}

// swapDisk goes on from wherever a crash has left it: the old data is aside exactly when that directory exists.
func (e *Executor) swapDisk(swap protocol.Swap) error {
	if err := errors.Join(checkPath(swap.Disk), checkPath(swap.Aside)); err != nil {
		return err
	}
	staged := protocol.Staged(swap.Disk)
	if !e.exists(swap.Aside) {
		if err := e.Host.Account().SyncTree(staged); err != nil {
			return err
		}
		if err := e.setAside(swap); err != nil {
			return err
		}
	}
	if e.exists(staged) {
		if err := e.rename(staged, swap.Disk); err != nil {
			return err
		}
	}
	return e.Services.Data.Forget(swap.Disk)
}

func (e *Executor) setAside(swap protocol.Swap) error {
	live := filepath.Join(e.Host.Root, swap.Disk)
	if found, _ := e.snapshot(swap.Disk); found.Link != "" {
		return fmt.Errorf("%s is a link to %s, which the new data would not be on; link or mount its parent instead", live, found.Link)
	}
	if err := e.makeDisk(swap.Disk); err != nil {
		return err
	}
	err := e.rename(swap.Disk, swap.Aside)
	if errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("%s is a mount point, so its data cannot be set aside; mount the disk on its parent instead", live)
	}
	return err
}

func (e *Executor) swapBack(back journal.SwapBack) error {
	undone := protocol.Undone(back.Disk)
	if e.exists(back.Aside) && e.exists(back.Disk) {
		if err := e.remove(undone, durable.RemoveTree); err != nil {
			return err
		}
		if err := e.rename(back.Disk, undone); err != nil {
			return err
		}
	}
	if e.exists(back.Aside) {
		if err := e.rename(back.Aside, back.Disk); err != nil {
			return err
		}
	}
	return e.Services.Data.Remember(back.Disk, back.Filled)
}
