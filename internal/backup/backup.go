// Package backup writes an embedded control plane's state to one file, and puts it back.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"caravan/internal/build"
	"caravan/internal/document"
	"caravan/internal/durable"
	"caravan/internal/home"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const (
	manifestName = "caravan-backup.json"
	format       = 1

	temporalDatabase = home.TemporalDir + "/" + home.TemporalDatabase
	temporalVersion  = home.TemporalDir + "/" + home.TemporalVersion
)

// State says where the parts of a control plane are.
type State struct {
	Home                           home.Home
	SecretKey, AdminToken, Plugins string
	Images                         image.Files
}

// Write makes a backup of a control plane that may be running. The file appears only once it is whole.
func Write(ctx context.Context, state State, key []byte, path string) (manifest wire.Backup, err error) {
	if err := checkReplaceable(path); err != nil {
		return manifest, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".caravan-backup-*")
	if err != nil {
		return manifest, problem.List{{File: path, Cause: errors.Unwrap(err).Error(), Fix: "name a file in a directory that you can write to"}}
	}
	defer os.Remove(file.Name())
	defer file.Close()
	staging, err := os.MkdirTemp(string(state.Home), ".backup-*")
	if err != nil {
		return manifest, err
	}
	defer os.RemoveAll(staging)
	manifest, digests, err := snapshot(ctx, state.Home, home.Home(staging), key)
	if err != nil {
		return manifest, err
	}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	w := writer{ctx: ctx, tar: tar.NewWriter(zipped)}
	w.add(manifestName, 0o600, strings.NewReader(string(document.ValueOf(manifest))))
	for _, part := range [][2]string{
		{home.Database, filepath.Join(staging, home.Database)}, {temporalDatabase, filepath.Join(staging, temporalDatabase)},
		{temporalVersion, state.Home.Path(temporalVersion)}, {home.SecretKey, state.SecretKey}, {home.TokenFile, state.AdminToken},
		{home.PortsFile, state.Home.Path(home.PortsFile)}, {home.ConfigFile, state.Home.Path(home.ConfigFile)}, {home.PluginsDir, state.Plugins},
		{home.SavesDir, state.Home.Path(home.SavesDir)},
	} {
		w.addTree(part[0], part[1], 0)
	}
	for _, digest := range digests {
		w.addImage(state.Images, digest)
	}
	if w.err != nil {
		return manifest, w.err
	}
	if err := errors.Join(w.tar.Close(), zipped.Close(), file.Sync()); err != nil {
		return manifest, err
	}
	return manifest, durable.Rename(file.Name(), path)
}

// checkReplaceable lets a backup take the place of an earlier one, and of nothing else.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	if info.Mode().IsRegular() {
		if earlier, err := open(path); err == nil {
			return earlier.file.Close()
		}
	}
	return problem.List{{File: path, Cause: "it exists, and is not a backup", Fix: "choose another name"}}
}

// snapshot copies both databases, and says what they hold and which image files they need.
func snapshot(ctx context.Context, from, to home.Home, key []byte) (manifest wire.Backup, digests []string, err error) {
	manifest = wire.Backup{Format: format, Version: build.Version(), CreatedAt: time.Now().UTC()}
	copyOf := func(entry string) store.Copy { return store.Copy{From: from.Path(entry), To: to.Path(entry)} }
	if err := os.Mkdir(to.Path(home.TemporalDir), 0o700); err != nil {
		return manifest, nil, err
	}
	if err := store.CopyTogether(ctx, copyOf(home.Database), copyOf(temporalDatabase)); err != nil {
		return manifest, nil, fmt.Errorf("copying the databases: %w", err)
	}
	records, err := store.Open(ctx, to.Path(home.Database), key)
	if err != nil {
		return manifest, nil, err
	}
	clusters, clustersErr := records.Clusters(ctx, "")
	changes, changesErr := records.AllOpenChanges(ctx)
	files, err := records.Digests(ctx)
	delete(files, "") // of images without data
	manifest.Clusters, manifest.ImageFiles = len(clusters), len(files)
	for _, change := range changes {
		manifest.OpenChanges = append(manifest.OpenChanges, change.ID)
	}
	return manifest, slices.Sorted(maps.Keys(files)), errors.Join(clustersErr, changesErr, err, records.Close())
}
