package backups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Import stores data in the software's own format as a backup of a cluster's name. The cluster need not exist.
func (b *Backups) Import(
	ctx context.Context, ref wire.ClusterRef, actor string, about wire.BackupImport, data io.Reader,
) (store.Backup, error) {
	backup, contents, err := b.describeImport(ctx, ref, about)
	if err != nil {
		return backup, err
	}
	backup.Actor = actor
	if err := b.add(ctx, backup); err != nil {
		return backup, err
	}
	imported, err := b.write(ctx, backup, contents, func(_ context.Context, to *digester) error {
		size, err := io.Copy(to, io.LimitReader(data, wire.MaxBackupImportBytes+1))
		switch {
		case err != nil:
			return problem.New("the data broke off: "+err.Error(), "import it again")
		case size == 0:
			return problem.New("the file is empty", "")
		case size > wire.MaxBackupImportBytes:
			return wire.BackupTooLarge("")
		case about.SHA256 != "" && !strings.EqualFold(about.SHA256, to.digest()):
			return problem.New("the file's SHA-256 is "+to.digest()+", not "+problem.Quote(about.SHA256), "get the file again")
		}
		return nil
	})
	if err != nil {
		// What cannot be deleted now is pruned later.
		_ = b.Delete(context.WithoutCancel(ctx), backup)
	}
	return imported, err
}

func (b *Backups) describeImport(ctx context.Context, ref wire.ClusterRef, about wire.BackupImport) (store.Backup, Contents, error) {
	var contents Contents
	record, revision, err := b.store.FindWithRevision(ctx, ref)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.Backup{}, contents, err
	}
	backup := newBackup(newID(rand.Text()), record)
	backup.Project = ref.Project
	backup.Cluster = ref.Name
	backup.ClusterUID = ""
	backup.Origin = wire.BackupImported
	backup.PluginName = cmp.Or(about.PluginName, record.PluginName)
	backup.PluginVersion = cmp.Or(about.PluginVersion, record.PluginVersion)
	var problems problem.List
	cluster.CheckName(&problems, "name", ref.Name)
	if about.TakenAt.After(backup.CreatedAt) {
		problems.Add("taken_at", "it is in the future", "give the time at which the data was backed up")
	}
	if !about.TakenAt.IsZero() {
		backup.CreatedAt = about.TakenAt.UTC()
	}
	if record.PluginName != "" && backup.PluginName != record.PluginName {
		problems.Add("plugin", "cluster "+ref.Name+" runs "+record.PluginName, "import it under another name")
	}
	if backup.PluginName == "" || backup.PluginVersion == "" {
		problems.Add("", "there is no cluster "+problem.Quote(ref.Name)+" to say what the data is", "give --plugin and --plugin-version")
		return backup, contents, problems
	}
	software, err := b.plugins.Get(ctx, backup.PluginName)
	if err != nil {
		return backup, contents, err
	}
	if !slices.Contains(software.Versions, backup.PluginVersion) {
		cause := "plugin " + software.Name + " has no version " + problem.Quote(backup.PluginVersion)
		problems.Add("plugin_version", cause, problem.Suggest(backup.PluginVersion, software.Versions))
	}
	_, err = software.Require(plugin.Restore)
	problems.AddAt("", err)
	operation, _ := software.Operation(plugin.Backup)
	backup.Extension = operation.Extension
	contents.Previous = &plugin.Previous{PluginVersion: backup.PluginVersion}
	if record.Revision > 0 {
		contents.Spec = &revision.Spec
		contents.Templates = revision.Templates
	}
	return backup, contents, problems.Err()
}
