package wire

import (
	"fmt"
	"time"

	"caravan/internal/problem"
)

// LatestBackup stands for a cluster's newest good backup.
const LatestBackup = "latest"

// States of a backup, and of its verification.
const (
	BackupRunning   = "running"
	BackupSucceeded = "succeeded"
	BackupFailed    = "failed"
	// BackupDamaged was once good, and could not be read through the last time.
	BackupDamaged = "damaged"
)

// Where a backup comes from.
const (
	BackupOnDemand  = "on demand"
	BackupScheduled = "scheduled"
	BackupImported  = "imported"
)

// ClusterBackup is a copy of a cluster's data. It outlives the cluster.
type ClusterBackup struct {
	ID            string `json:"id"`
	Project       string `json:"project"`
	Cluster       string `json:"cluster"`
	ClusterUID    string `json:"cluster_uid,omitempty"`
	PluginName    string `json:"plugin_name"`
	PluginVersion string `json:"plugin_version"`
	Revision      int    `json:"revision,omitempty"`
	Origin        string `json:"origin"`
	Actor         string `json:"actor"`
	State         string `json:"state"`
	// Reason says why it has failed, or how it is damaged.
	Reason   string   `json:"reason,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Node     string   `json:"node,omitempty"`
	// Bytes and SHA256 are those of the data in the software's own format. While the backup runs, Bytes is its progress.
	Bytes     int64  `json:"bytes"`
	SHA256    string `json:"sha256,omitempty"`
	Extension string `json:"extension,omitempty"`
	// HasArchive is set while the cluster's archived log goes on from it, so that it can be restored up to a later time.
	HasArchive bool `json:"has_archive,omitempty"`
	// CreatedAt is the age of the data: it has every write that was acknowledged before then.
	CreatedAt    time.Time     `json:"created_at"`
	FinishedAt   time.Time     `json:"finished_at,omitzero"`
	Verification *Verification `json:"verification,omitempty"`
	UIURL        string        `json:"ui_url,omitempty"`
}

// HasData reports whether the backup was ever whole.
func (b ClusterBackup) HasData() bool { return b.State == BackupSucceeded || b.State == BackupDamaged }

// IsBusy reports whether the backup is being taken or verified.
func (b ClusterBackup) IsBusy() bool { return b.State == BackupRunning || b.Verified(BackupRunning) }

// Verified reports whether the backup has a verification in a state.
func (b ClusterBackup) Verified(state string) bool {
	return b.Verification != nil && b.Verification.State == state
}

// Verification is the newest try of a backup in a throwaway cluster.
type Verification struct {
	State string `json:"state"`
	// Detail is what the plugin found in the data, or why the try has failed.
	Detail string `json:"detail,omitempty"`
	// Cluster is the throwaway one.
	Cluster    string    `json:"cluster"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	UIURL      string    `json:"ui_url,omitempty"`
}

// BackupOrder is the input of the Backup and VerifyBackup workflows.
type BackupOrder struct {
	Cluster ClusterRef `json:"cluster"`
	// ID is empty when a schedule starts the workflow, which then makes a new backup, or verifies the newest.
	ID string `json:"id,omitempty"`
}

// BackupEnding is what either workflow reports when it is over.
type BackupEnding struct {
	ID string `json:"id"`
	// Failure is empty if all went well.
	Failure string `json:"failure,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// MaxBackupImportBytes is just under what an upload to S3 can take.
const MaxBackupImportBytes = 150 << 30

// BackupTooLarge refuses an import past that limit. The file's name may be empty.
func BackupTooLarge(file string) error {
	cause := fmt.Sprintf("the file is larger than %d GiB", MaxBackupImportBytes>>30)
	return problem.List{{File: file, Cause: cause, Fix: "import a smaller backup, or a compressed one"}}
}

// BackupImport describes data that was backed up elsewhere.
type BackupImport struct {
	// PluginName and PluginVersion are by default those of the cluster, if it exists.
	PluginName, PluginVersion string
	TakenAt                   time.Time
	// SHA256 refuses data that has another digest.
	SHA256 string
}

// BackupWorkflowID is that of a backup that was asked for.
func (c ClusterRef) BackupWorkflowID(id string) string {
	return "backup/" + c.Project + "/" + c.Name + "/" + id
}

// Age puts a length of time in a few words.
func Age(age time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case age < 2*time.Minute:
		return Plural(int(max(age, 0).Seconds()), "second")
	case age < 2*time.Hour:
		return Plural(int(age.Minutes()), "minute")
	case age < 2*day:
		return Plural(int(age.Hours()), "hour")
	}
	return Plural(int(age/day), "day")
}

// VerifyWorkflowID is that of a verification that was asked for.
func (c ClusterRef) VerifyWorkflowID(id string) string { return "verify-" + c.BackupWorkflowID(id) }

// ParsePointInTime reads a time as RFC 3339 or PostgreSQL writes it.
// For LatestBackup, which is the archive's end, it returns the zero time.
func ParsePointInTime(text string) (time.Time, error) {
	if text == LatestBackup {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime + "Z07:00", time.DateTime + "Z07", time.DateTime + " UTC"} {
		moment, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		if year := moment.Year(); year < 1970 || year > 9000 {
			return time.Time{}, problem.New("no archive reaches to "+problem.Quote(text), "check the year")
		}
		return moment.UTC(), nil
	}
	return time.Time{}, problem.New(problem.Quote(text)+" is no time with a zone", "write it like 2026-03-01T14:05:00Z, or write latest")
}
