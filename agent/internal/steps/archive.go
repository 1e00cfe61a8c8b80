package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"

	"golang.org/x/sys/unix"

	"caravan/agent/protocol"
)

func (e *Executor) fetchArchive(ctx context.Context, fetch protocol.FetchArchive) error {
	if err := checkPath(fetch.Dir); err != nil {
		return err
	}
	if err := e.Host.Account().MakeDirs(fetch.Dir, 0o700); err != nil {
		return err
	}
	listing := e.DownloadBackup(ctx, protocol.ArchiveOf(fetch.Backup))
	defer listing.Close()
	var files []protocol.Archived
	if err := json.NewDecoder(listing).Decode(&files); err != nil {
		return fmt.Errorf("listing the archive: %w", err)
	}
	for _, file := range files {
		if err := e.fetchArchived(ctx, fetch, file); err != nil {
			return fmt.Errorf("fetching %s: %w", file.Name, err)
		}
	}
	return e.Host.Account().SyncTree(fetch.Dir)
}

func (e *Executor) fetchArchived(ctx context.Context, fetch protocol.FetchArchive, archived protocol.Archived) error {
	file, err := e.Host.Account().Create(path.Join(fetch.Dir, path.Base(archived.Name)), 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	content := e.DownloadBackup(ctx, protocol.ArchiveOf(fetch.Backup)+"/"+archived.Key)
	defer content.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	received := unix.NsecToTimeval(archived.Received.UnixNano())
	return unix.Futimes(int(file.Fd()), []unix.Timeval{received, received})
}
