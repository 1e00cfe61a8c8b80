package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"caravan/internal/durable"
	"caravan/internal/home"
	"caravan/internal/wire"
)

// Restore unpacks a backup beside a home's state, has it approved, and then swaps it in. What it replaces is set aside, not
// deleted. Nodes and volumes are left alone. The caller holds the home's lock.
func Restore(ctx context.Context, path string, h home.Home, approve func(unpacked home.Home) error) (restored wire.Restored, err error) {
	backup, err := open(path)
	if err != nil {
		return restored, err
	}
	defer backup.file.Close()
	restored.Backup = backup.manifest
	staging := home.Home(h.Path(home.RestoringDir + ".partial"))
	defer os.RemoveAll(string(staging))
	if err := errors.Join(os.RemoveAll(string(staging)), staging.Create()); err != nil {
		return restored, err
	}
	if err := backup.unpack(ctx, staging); err != nil {
		return restored, err
	}
	if err := errors.Join(approve(staging), durable.WriteJSON(staging.Path(home.RestoredFile), backup.manifest)); err != nil {
		return restored, err
	}
	// No worker starts while this directory is there, so a crash cannot leave one running on a mix of old and new.
	ready := h.Path(home.RestoringDir)
	if err := errors.Join(os.RemoveAll(ready), durable.Rename(string(staging), ready)); err != nil {
		return restored, err
	}
	aside := h.Path("replaced-" + time.Now().UTC().Format("20060102T150405.000"))
	if err := swap(home.Home(ready), h, home.Home(aside)); err != nil {
		return restored, err
	}
	if os.Remove(aside) != nil { // succeeds only if it is empty
		restored.SetAside = aside
	}
	return restored, errors.Join(os.RemoveAll(ready), durable.Sync(string(h)))
}

func swap(fresh, h, aside home.Home) error {
	if err := aside.Create(); err != nil {
		return err
	}
	state := []string{
		home.Database, home.Database + "-wal", home.Database + "-shm", home.TemporalDir, home.SecretKey, home.TokenFile,
		home.ImagesDir, home.SavesDir, home.CAFile, home.MovedFile, home.RestoredFile,
	}
	for _, entry := range state {
		if err := errors.Join(move(h, aside, entry), move(fresh, h, entry)); err != nil {
			return err
		}
	}
	// These describe the machine more than the state, so the home's own come first.
	settings := []string{home.PortsFile, home.ConfigFile}
	plugins, _ := os.ReadDir(fresh.Path(home.PluginsDir))
	for _, plugin := range plugins {
		settings = append(settings, filepath.Join(home.PluginsDir, plugin.Name()))
	}
	err := os.MkdirAll(h.Path(home.PluginsDir), 0o700)
	for _, entry := range settings {
		if !h.Has(entry) {
			err = errors.Join(err, move(fresh, h, entry))
		}
	}
	return err
}

func move(from, to home.Home, entry string) error {
	if err := durable.Rename(from.Path(entry), to.Path(entry)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
