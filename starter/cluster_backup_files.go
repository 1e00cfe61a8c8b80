package starter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"caravan/internal/problem"
	"caravan/internal/sys/durable"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

func (a *app) downloadBackupCommand() *cobra.Command {
	run := func(ctx context.Context, args []string) error {
		backup, err := get[wire.ClusterBackup](ctx, a, "/backups/%s", args[0])
		if err != nil {
			return err
		}
		path := argOr(args, 1, filepath.Base(backup.ID+backup.Extension))
		if path == "-" {
			return a.downloadBackup(ctx, backup, a.stdout)
		}
		if err := a.saveBackup(ctx, backup, path); err != nil {
			return err
		}
		return a.show(map[string]string{"id": backup.ID, "file": path, "sha256": backup.SHA256}, func() {
			a.say("%s has the %s of backup %s, not encrypted.", path, wire.ByteSize(backup.Bytes), backup.ID)
		})
	}
	const short = "Save a backup in the software's own format; - is standard output"
	return a.completing("/backups", a.command("download-backup ID [FILE]", short, cobra.RangeArgs(1, 2), run))
}

// saveBackup overwrites nothing, and leaves no file but a whole one.
func (a *app) saveBackup(ctx context.Context, backup wire.ClusterBackup, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return problem.List{{File: path, Cause: "it exists", Fix: "name another file"}}
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return problem.List{{File: path, Cause: "it cannot be made: " + errors.Unwrap(err).Error(), Fix: "name another file"}}
	}
	defer os.Remove(file.Name())
	if err := errors.Join(a.downloadBackup(ctx, backup, file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return durable.Rename(file.Name(), path)
}

func (a *app) downloadBackup(ctx context.Context, backup wire.ClusterBackup, to io.Writer) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	data, err := c.Open(ctx, http.MethodGet, client.Path("/backups/%s/data", backup.ID), nil)
	if err != nil {
		return err
	}
	defer data.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, sum), data); err != nil {
		if now, _ := get[wire.ClusterBackup](ctx, a, "/backups/%s", backup.ID); now.State == wire.BackupDamaged {
			return problem.New("backup "+backup.ID+" is damaged: "+now.Reason, "`caravan cluster backups` lists the others")
		}
		return fmt.Errorf("the download broke off: %w", err)
	}
	if hex.EncodeToString(sum.Sum(nil)) != backup.SHA256 {
		return errors.New("what arrived does not have the backup's checksum")
	}
	return nil
}

func (a *app) importBackupCommand() *cobra.Command {
	var about wire.BackupImport
	run := func(ctx context.Context, args []string) error {
		data, modified, err := a.openBackupFile(args[1])
		if err != nil {
			return err
		}
		defer data.Close()
		query := url.Values{
			"plugin":         {about.PluginName},
			"plugin_version": {about.PluginVersion},
			"sha256":         {about.SHA256},
		}
		if takenAt := cmp.Or(about.TakenAt, modified); !takenAt.IsZero() {
			query.Set("taken_at", takenAt.Format(time.RFC3339Nano))
		}
		route := client.Path("/clusters/%s/backups/import?", args[0]) + query.Encode()
		backup, err := call[wire.ClusterBackup](ctx, a, http.MethodPost, route, data)
		if err != nil {
			return err
		}
		return a.show(backup, func() {
			a.say("Backup %s has %s. Try it with: caravan cluster verify-backup %[1]s", backup.ID, wire.ByteSize(backup.Bytes))
		})
	}
	const short = "Store a file in the software's own format as a backup of a cluster; - is standard input"
	command := a.command("import-backup NAME FILE", short, cobra.ExactArgs(2), run)
	flags := command.Flags()
	flags.StringVar(&about.PluginName, "plugin", "", "the software, if there is no such cluster")
	flags.StringVar(&about.PluginVersion, "plugin-version", "", "the version that made the file; by default the cluster's")
	flags.StringVar(&about.SHA256, "sha256", "", "refuse a file with another digest")
	flags.TimeVar(&about.TakenAt, "taken-at", time.Time{}, []string{time.RFC3339},
		"when it was made, such as 2026-01-31T03:00:00Z; by default the file's time")
	return command
}

// openBackupFile also returns when the file was written, if that is known and in the past.
func (a *app) openBackupFile(path string) (io.ReadCloser, time.Time, error) {
	if path == "-" {
		return a.stdin, time.Time{}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, time.Time{}, unreadable(path, err)
	}
	if info.IsDir() {
		return nil, time.Time{}, problem.List{{File: path, Cause: "it is a directory", Fix: "name the backup's file"}}
	}
	// The worker would find out only once it has stored that much.
	if info.Size() > wire.MaxBackupImportBytes {
		return nil, time.Time{}, wire.BackupTooLarge(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, time.Time{}, unreadable(path, err)
	}
	// The worker's clock may be a little behind.
	if time.Since(info.ModTime()) < time.Minute {
		return file, time.Time{}, nil
	}
	return file, info.ModTime(), nil
}
