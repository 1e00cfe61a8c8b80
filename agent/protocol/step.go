// Package protocol is what workers and agents say to each other.
package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"
)

// Step is one action on a node. Exactly one of its action fields is set.
type Step struct {
	// ID is unique within a change. The agent journals the step under it.
	ID      string `json:"id"`
	Summary string `json:"summary"`
	// MayFail lets the later steps run even if this one fails.
	MayFail bool `json:"may_fail,omitempty"`
	// MayStayUnready has the undo of a stop start the service again without waiting for it.
	MayStayUnready bool `json:"may_stay_unready,omitempty"`

	WriteFile  *File  `json:"write_file,omitempty"`
	RemoveFile string `json:"remove_file,omitempty"`
	MakeDisk   string `json:"make_disk,omitempty"`
	Link       *Link  `json:"link,omitempty"`
	// FetchImage puts the image with this digest in the node's cache.
	FetchImage string `json:"fetch_image,omitempty"`
	// UseImage points ImageDir, by default the node's own image directory, at a fetched image.
	UseImage     string   `json:"use_image,omitempty"`
	ImageDir     string   `json:"image_dir,omitempty"`
	Run          *Action  `json:"run,omitempty"`
	StartService *Service `json:"start_service,omitempty"`
	StopService  string   `json:"stop_service,omitempty"`
	Await        *Await   `json:"await,omitempty"`

	// StageDisk makes an empty directory beside a disk, at Staged, for the data that is to replace the disk's.
	StageDisk    string        `json:"stage_disk,omitempty"`
	FetchBackup  *Fetch        `json:"fetch_backup,omitempty"`
	FetchArchive *FetchArchive `json:"fetch_archive,omitempty"`
	SwapDisk     *Swap         `json:"swap_disk,omitempty"`
	// DeleteDir deletes data that was set aside. It has no undo.
	DeleteDir string `json:"delete_dir,omitempty"`

	// UseAccount makes the node's account if need be, and gives it its files.
	UseAccount *Account `json:"use_account,omitempty"`
	Reboot     *Reboot  `json:"reboot,omitempty"`
}

// Reboot ends in a later boot of the node's machine than the change's step before it. The caller asks again until it has.
type Reboot struct {
	// OnlyFollow starts no reboot. It waits for one that is pending, and otherwise ends at once.
	OnlyFollow bool `json:"only_follow,omitempty"`
	// TimeoutSeconds bounds the wait for the machine to go down.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
}

// ImageDir is where a node sees its image, relative to its root.
const ImageDir = "image"

// SecondImageDir is where it sees one that has come along, whose programs follow the first's on the PATH.
const SecondImageDir = "image-2"

// Link is a symbolic link under the node's root.
type Link struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// File is a file under the node's root.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`

	// Mode is the permission bits; 0 means 0644.
	Mode uint32 `json:"mode,omitempty"`
}

// Permissions returns the file's mode with the default filled in.
func (f File) Permissions() uint32 {
	if f.Mode == 0 {
		return 0o644
	}
	return f.Mode
}

// Environment is added to the node's own for a process.
type Environment struct {
	Vars map[string]string `json:"vars,omitempty"`
	// Path lists directories to search after the image's. It may refer to the node's variables: $JAVA_HOME/bin.
	Path []string `json:"path,omitempty"`
	// Account names the node's account for a process that is to run as that. A plugin may set it only to Root.
	Account string `json:"account,omitempty"`
}

// Command is a program to run in the node's root. No shell reads Args.
type Command struct {
	Args []string    `json:"args"`
	Env  Environment `json:"env,omitzero"`
	// Script is written just before each run. It is neither synced nor taken back, since it matters only to that run.
	Script *Script `json:"script,omitempty"`
	// TimeoutSeconds bounds one run; 0 means a minute.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
	// RetrySeconds says for how long a failing command is run again.
	RetrySeconds float64 `json:"retry_seconds,omitempty"`
	// Retries says how many more times a failing command is run.
	Retries int `json:"retries,omitempty"`
	// Repeatable allows a new run when the outcome of the last one is unknown.
	Repeatable bool `json:"repeatable,omitempty"`
}

// Script is a program's text and its path under the node's root. It need not be UTF-8.
type Script struct {
	Path string `json:"path"`
	Text []byte `json:"text"`
}

// Action is a command with the means to skip it and to take it back.
type Action struct {
	Command
	// Done succeeds when the command's work is already there.
	Done *Probe `json:"done,omitempty"`
	// Undo must also succeed when the command did only part of its work, or none.
	Undo *Command `json:"undo,omitempty"`
	// Offline stops the node's services while the command runs, and starts them again afterwards.
	Offline bool `json:"offline,omitempty"`
}

// StopTime is the time from SIGTERM to SIGKILL for a service that names none.
const StopTime = 10 * time.Second

// Service is a process that the agent keeps running.
type Service struct {
	Name string   `json:"name"`
	Args []string `json:"args"`
	// OnceArgs follow Args. They are fixed when the node first gets the service.
	OnceArgs []string    `json:"once_args,omitempty"`
	Env      Environment `json:"env,omitzero"`
	// Ready passes when the service does its job. Without it, running is ready.
	Ready *Probe `json:"ready,omitempty"`
	// StartSeconds bounds the wait for Ready; 0 means a minute.
	StartSeconds float64 `json:"start_seconds,omitempty"`
	// StopSeconds is the time from SIGTERM to SIGKILL; 0 means ten seconds.
	StopSeconds float64 `json:"stop_seconds,omitempty"`
	// Limits are set by Caravan, from the node's flavor.
	Limits *Limits `json:"limits,omitempty"`
}

// Grace is the service's time from SIGTERM to SIGKILL.
func (s Service) Grace() time.Duration { return Duration(s.StopSeconds, StopTime) }

// Fingerprint identifies the definition: a service is restarted when it changes.
func (s Service) Fingerprint() string {
	s.OnceArgs = nil
	encoded, _ := json.Marshal(s)
	return Digest(encoded)
}

// Await waits for a service, and gives up early if it keeps exiting.
type Await struct {
	Service string `json:"service"`
	// Probe replaces the service's own Ready.
	Probe *Probe `json:"probe,omitempty"`
}

// Probe reads a fact and changes nothing. Exactly one of HTTP, TCP and Exec is set.
type Probe struct {
	// HTTP is a URL to GET; it must answer 2xx.
	HTTP string `json:"http,omitempty"`
	// AnyStatus lets the URL answer with any status.
	AnyStatus bool `json:"any_status,omitempty"`
	// TLS holds the files for an https URL.
	TLS *ProbeTLS `json:"tls,omitempty"`
	// TCP is a host:port to connect to. Send is written, and the answer read until it matches or ends.
	TCP  string `json:"tcp,omitempty"`
	Send string `json:"send,omitempty"`
	// Exec is a program that must exit 0.
	Exec []string    `json:"exec,omitempty"`
	Env  Environment `json:"env,omitzero"`
	// Expect is a regular expression that the answer must match.
	Expect string `json:"expect,omitempty"`
	// TimeoutSeconds bounds one try; 0 means two seconds.
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
	// Keep is a regular expression. Once the probe has passed, the lines of the answer that do not match are dropped.
	Keep string `json:"keep,omitempty"`
	// EverySeconds is for a costly probe. An agent that watches repeats it only so often, or when a service changes.
	EverySeconds float64 `json:"every_seconds,omitempty"`
}

// ProbeTLS names PEM files under the node's root.
type ProbeTLS struct {
	CA   string `json:"ca"`
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// Digest is the SHA-256 of data, in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Duration converts one of the protocol's seconds fields.
func Duration(seconds float64, ifZero time.Duration) time.Duration {
	if seconds <= 0 {
		return ifZero
	}
	return time.Duration(seconds * float64(time.Second))
}
