package wire

import (
	"time"

	"caravan/internal/document"
)

// What a project's job library holds.
const (
	// ItemUpload is a file that the control plane keeps.
	ItemUpload = "upload"
	// ItemBinary names a file: an upload, or one in S3.
	ItemBinary = "binary"
	// ItemTemplate is a kind of job with its binaries.
	ItemTemplate = "template"
	// ItemSource names the URL of some data.
	ItemSource = "source"
)

// UploadScheme begins the URL of a binary that is an upload. Its id follows.
const UploadScheme = "internal-db://"

// Flags are those that Sahara has on everything.
type Flags struct {
	// IsPublic lets other projects see and use an item of the job library. It has no effect on a job.
	IsPublic bool `json:"is_public,omitempty"`
	// IsProtected refuses edits and deletion, and the cancellation of a job.
	IsProtected bool `json:"is_protected,omitempty"`
}

// JobItem is something in a project's job library.
type JobItem struct {
	Kind        string `json:"kind" enum:"upload,binary,template,source"`
	ID          string `json:"id"`
	Project     string `json:"project"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Flags       Flags  `json:"flags,omitzero"`
	// Type is a template's kind of job, or a source's kind of storage.
	Type string `json:"type,omitempty"`
	// URL is a binary's or a source's.
	URL string `json:"url,omitempty"`
	// Credentials are stored encrypted, and never shown.
	Credentials map[string]document.Value `json:"-"`
	// Bytes and SHA256 are an upload's. One that is ForOneJob goes when its job ends, or after a day without one.
	Bytes     int64  `json:"bytes,omitempty"`
	SHA256    string `json:"sha256,omitempty"`
	ForOneJob bool   `json:"for_one_job,omitempty"`
	// Mains and Libs are the ids of a template's binaries.
	Mains      []string       `json:"mains,omitempty"`
	Libs       []string       `json:"libs,omitempty"`
	Parameters []JobParameter `json:"parameters,omitempty"`
	CreatedAt  time.Time      `json:"created_at"`
	UpdatedAt  time.Time      `json:"updated_at,omitzero"`
}

// JobParameter is an entry of a template's interface, in Sahara's terms.
type JobParameter struct {
	Name        string  `json:"name"`
	Description string  `json:"description,omitempty"`
	MappingType string  `json:"mapping_type"`
	Location    string  `json:"location"`
	ValueType   string  `json:"value_type,omitempty"`
	Required    bool    `json:"required"`
	Default     *string `json:"default,omitempty"`
}
