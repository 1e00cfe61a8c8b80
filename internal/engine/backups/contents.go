package backups

import (
	"context"
	"encoding/json"
	"fmt"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

// Contents is what a backup knows beside the data. It is stored encrypted.
type Contents struct {
	// Key is the age identity that the file is encrypted for.
	Key string `json:"key"`
	// ArchiveKey is the one that the files of the cluster's archive are encrypted for.
	ArchiveKey string `json:"archive_key,omitempty"`
	// Spec is the cluster that a copy is made like. A backup that was imported for no cluster has none.
	Spec      *cluster.Cluster `json:"spec,omitempty"`
	Templates template.Copies  `json:"templates,omitempty"`
	// Previous is what the data was set up with.
	Previous *plugin.Previous  `json:"previous"`
	Secrets  map[string]string `json:"secrets,omitempty"`
	// Pins says which values of the user's secrets the cluster ran with. They are among Secrets.
	Pins map[string]secret.Pin `json:"pins,omitempty"`
	// Links has what the cluster used of others.
	Links map[string]plugin.Linked `json:"links,omitempty"`
}

func labelOf(id string) string { return "backup/" + id }

// Contents decrypts those of a backup that has data.
func (b *Backups) Contents(backup store.Backup) (contents Contents, _ error) {
	switch backup.State {
	case wire.BackupRunning:
		return contents, problem.New("backup "+backup.ID+" is still being taken", "wait for it")
	case wire.BackupFailed:
		return contents, problem.New("backup "+backup.ID+" has failed, and holds no data", useAnother)
	}
	plain, err := b.store.Unseal(labelOf(backup.ID), backup.Sealed)
	if err != nil {
		return contents, err
	}
	err = json.Unmarshal(plain, &contents)
	return contents, err
}

// HandOverSecrets gives a cluster that is about to get a backup's data what it needs to use that.
// A new cluster takes over the passwords, and one of the same name the certificates too, so that its old clients can call it.
func (b *Backups) HandOverSecrets(ctx context.Context, q store.Queries, id string, to store.Cluster) error {
	backup, err := q.Backup(ctx, id)
	if err != nil {
		return fmt.Errorf("reading backup %s: %w", id, err)
	}
	contents, err := b.Contents(backup)
	if err != nil {
		return err
	}
	secrets := secret.Former(contents.Secrets)
	for name, value := range contents.Secrets {
		_, isUsers := secret.CopyOf(name)
		if isUsers || to.Revision == 0 && (secret.GoesWithData(name) || to.Name == backup.Cluster) {
			secrets[name] = value
		}
	}
	for name, value := range secrets {
		if err := q.PutSecret(ctx, to.UID, name, value); err != nil {
			return err
		}
	}
	return nil
}
