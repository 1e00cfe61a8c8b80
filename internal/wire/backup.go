package wire

import "time"

// EncryptedBackupStart begins every file in the age format, and so a backup that has a passphrase.
const EncryptedBackupStart = "age-encryption.org/"

// MaxPassphraseBytes limits that of a backup.
const MaxPassphraseBytes = 1024

// Backup says what a backup holds.
type Backup struct {
	Format     int       `json:"format"`
	Version    string    `json:"version"`
	CreatedAt  time.Time `json:"created_at"`
	Clusters   int       `json:"clusters"`
	ImageFiles int       `json:"image_files"`
	// Encrypted is set if the file has a passphrase.
	Encrypted bool `json:"encrypted,omitempty"`
	// OpenChanges were running or queued. A restore does not resume them.
	OpenChanges []string `json:"open_changes,omitempty"`
	// Damaged lists the image files that the backup lacks, and the databases that it holds as they were.
	Damaged []Damage `json:"damaged,omitempty"`
	// Earlier is the new name of the backup that this one would have replaced, and that holds what this one lacks.
	Earlier string `json:"earlier,omitempty"`
}

// Damage is something stored that is no longer as it was written.
type Damage struct {
	What string `json:"what"`
	// Digest is set for the file of an image or a snapshot.
	Digest string `json:"digest,omitempty"`
	Cause  string `json:"cause"`
	Fix    string `json:"fix"`
}

func (d Damage) String() string { return d.What + ": " + d.Cause + "; " + d.Fix }

// FileCheck is the result of reading the files of images and snapshots.
type FileCheck struct {
	Read int `json:"read"`
	// Unread counts those for which there was no time.
	Unread  int      `json:"unread,omitempty"`
	Damaged []Damage `json:"damaged,omitempty"`
}

// Add counts a file that has been read, with its damage if it has any.
func (c *FileCheck) Add(damage *Damage) {
	c.Read++
	if damage != nil {
		c.Damaged = append(c.Damaged, *damage)
	}
}

// Restored says what a restore did.
type Restored struct {
	Backup
	// SetAside is the directory with the state that was replaced, if there was any.
	SetAside string `json:"set_aside,omitempty"`
}

// Migrated counts what went from an embedded control plane to PostgreSQL and an external Temporal.
type Migrated struct {
	Rows       int `json:"rows"`
	ImageFiles int `json:"image_files"`
	Schedules  int `json:"schedules"`
	Reactors   int `json:"reactors"`
}
