package wire

import "time"

// Backup says what a backup holds.
type Backup struct {
	Format     int       `json:"format"`
	Version    string    `json:"version"`
	CreatedAt  time.Time `json:"created_at"`
	Clusters   int       `json:"clusters"`
	ImageFiles int       `json:"image_files"`
	// OpenChanges were running or queued. A restore does not resume them.
	OpenChanges []string `json:"open_changes,omitempty"`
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
