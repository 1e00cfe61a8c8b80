// Package backup writes an embedded control plane's state to one file, and puts it back.
package backup

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"caravan/internal/control/home"
	"caravan/internal/control/keyfile"
	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/durable"
	"caravan/internal/wire"
)

const (
	manifestName = "caravan-backup.json"
	format       = 1

	temporalDatabase = home.TemporalDir + "/" + home.TemporalDatabase
	temporalVersion  = home.TemporalDir + "/" + home.TemporalVersion

	// stampLayout is how a time goes into the name of something that is set aside.
	stampLayout = "20060102T150405.000"
)

// State says where the parts of a control plane are.
type State struct {
	Home                home.Home
	AdminToken, Plugins string
	// SecretKeys are saved as they are here, where they have been checked. A rotation may change their file meanwhile.
	SecretKeys [][]byte
	Images     image.Files
	// Approve makes the check of the records that a restore will make.
	Approve func(*store.Store) error
}

// File is where a backup is, with its passphrase if it has one.
type File struct{ Path, Passphrase string }

// Write makes a backup of a control plane that may be running. The file appears only once it is whole.
// What is damaged is listed in the manifest, and the rest is saved.
func Write(ctx context.Context, state State, to File) (manifest wire.Backup, err error) {
	path := to.Path
	earlier, err := readEarlier(to)
	if err != nil {
		return manifest, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".caravan-backup-*")
	if err != nil {
		const fix = "name a file in a directory that you can write to"
		return manifest, problemWith(path, errors.Unwrap(err).Error(), fix)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	staging, err := os.MkdirTemp(string(state.Home), ".backup-*")
	if err != nil {
		return manifest, err
	}
	defer os.RemoveAll(staging)
	manifest, digests, err := snapshot(ctx, state, home.Home(staging))
	if err != nil {
		return manifest, err
	}
	if _, err := os.Stat(state.Home.Path(temporalVersion)); err != nil {
		return manifest, unrestorable(err)
	}
	manifest.Encrypted = to.Passphrase != ""
	content, err := encrypting(file, to.Passphrase)
	if err != nil {
		return manifest, err
	}
	if err := writeArchive(ctx, content, state, home.Home(staging), manifest, digests); err != nil {
		return manifest, err
	}
	if err := errors.Join(content.Close(), file.Sync()); err != nil {
		return manifest, err
	}
	if manifest.Earlier, err = keepEarlier(path, earlier, manifest.Damaged); err != nil {
		return manifest, err
	}
	return manifest, durable.Rename(file.Name(), path)
}

// writeArchive takes the databases from their copies, and all else from the state itself.
func writeArchive(
	ctx context.Context, file io.Writer, state State, copies home.Home, manifest wire.Backup, digests []string,
) error {
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	w := writer{ctx: ctx, tar: tar.NewWriter(zipped)}
	w.add(manifestName, 0o600, strings.NewReader(string(document.ValueOf(manifest))))
	w.add(home.SecretKey, 0o600, strings.NewReader(keyfile.Format(state.SecretKeys)))
	parts := []struct{ name, path string }{
		{home.Database, copies.Path(home.Database)},
		{temporalDatabase, copies.Path(temporalDatabase)},
		{temporalVersion, state.Home.Path(temporalVersion)},
		{home.TokenFile, state.AdminToken},
		{home.PortsFile, state.Home.Path(home.PortsFile)},
		{home.ConfigFile, state.Home.Path(home.ConfigFile)},
		{home.PluginsDir, state.Plugins},
		{home.SavesDir, state.Home.Path(home.SavesDir)},
	}
	for _, part := range parts {
		w.addTree(part.name, part.path, 0)
	}
	for _, digest := range digests {
		w.addImage(state.Images, digest)
	}
	if w.err != nil {
		return w.err
	}
	return errors.Join(w.tar.Close(), zipped.Close())
}

func problemWith(file, cause, fix string) error {
	return problem.List{{File: file, Cause: cause, Fix: fix}}
}

// readEarlier lets a backup take the place of an earlier one that it can read, and of nothing else. It returns that one's manifest.
func readEarlier(file File) (*wire.Backup, error) {
	info, err := os.Lstat(file.Path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil, nil
	}
	if info.Mode().IsRegular() {
		earlier, err := open(file)
		if err == nil {
			return &earlier.manifest, earlier.file.Close()
		}
		if _, isLocked := errors.AsType[lockedOut](err); isLocked {
			const cause = "it exists, and is encrypted with a passphrase that was not given"
			return nil, problemWith(file.Path, cause, "give that, or choose another name")
		}
	}
	return nil, problemWith(file.Path, "it exists, and is not a backup", "choose another name")
}

// keepEarlier renames the backup at a path, if that may hold the last whole copy of something.
func keepEarlier(path string, earlier *wire.Backup, damaged []wire.Damage) (kept string, _ error) {
	if earlier == nil {
		return "", nil
	}
	isNew := func(now wire.Damage) bool {
		return !slices.ContainsFunc(earlier.Damaged, func(then wire.Damage) bool {
			return cmp.Or(then.Digest, then.What) == cmp.Or(now.Digest, now.What)
		})
	}
	if !slices.ContainsFunc(damaged, isNew) {
		return "", nil
	}
	kept = path + "." + earlier.CreatedAt.UTC().Format(stampLayout)
	return kept, durable.Rename(path, kept)
}
