// Package image describes archives of software with their metadata, as Glance does, and keeps their files by digest.
package image

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"caravan/internal/document"
)

// System is the built-in image: whatever is already installed on the node.
const System = "system"

// Statuses. An image stays queued until all of its data is there.
const (
	Queued      = "queued"
	Active      = "active"
	Deactivated = "deactivated"
)

// Visibilities. Shared is Glance's default, and the same as private here, since images have no members.
const (
	Public    = "public"
	Community = "community"
	Shared    = "shared"
	Private   = "private"
)

// Image is an archive and what is known of it. In JSON its properties stand beside its fields, as in Glance.
type Image struct {
	Fields
	Properties map[string]document.Value
}

// Fields are the ones that every image has.
type Fields struct {
	ID              string    `json:"id"`
	Name            *string   `json:"name"`
	Owner           string    `json:"owner"`
	Status          string    `json:"status"`
	Visibility      string    `json:"visibility"`
	Protected       bool      `json:"protected"`
	Hidden          bool      `json:"os_hidden"`
	Tags            []string  `json:"tags"`
	MinRAM          int64     `json:"min_ram"`
	MinDisk         int64     `json:"min_disk"`
	DiskFormat      *string   `json:"disk_format"`
	ContainerFormat *string   `json:"container_format"`
	Size            *int64    `json:"size"`
	VirtualSize     *int64    `json:"virtual_size"`
	MD5             *string   `json:"checksum"`
	HashAlgorithm   *string   `json:"os_hash_algo"`
	SHA512          *string   `json:"os_hash_value"`
	CreatedAt       time.Time `json:"created_at"`
	UpdatedAt       time.Time `json:"updated_at"`
	Self            string    `json:"self"`
	File            string    `json:"file"`
	Schema          string    `json:"schema"`

	// Digest is the SHA-256 of the data, by which agents fetch it.
	Digest string `json:"caravan_sha256,omitempty"`
	// Programs are the executables at the archive's top and in its bin/, and the paths of those in DIR/bin/.
	Programs []string `json:"caravan_programs,omitempty"`
	// Unusable says why the data is not an archive that nodes can unpack.
	Unusable string `json:"caravan_unusable,omitempty"`
}

// New returns a queued image.
func New(id, owner string) Image {
	now := time.Now().UTC().Truncate(time.Microsecond)
	self := "/v2/images/" + id
	return Image{Properties: map[string]document.Value{}, Fields: Fields{
		ID:         id,
		Owner:      owner,
		Status:     Queued,
		Visibility: Shared,
		Tags:       []string{},
		CreatedAt:  now,
		UpdatedAt:  now,
		Self:       self,
		File:       self + "/file",
		Schema:     "/v2/schemas/image",
	}}
}

// Label is the image's name, or else its id.
func (i Image) Label() string {
	if i.Name == nil || *i.Name == "" {
		return i.ID
	}
	return *i.Name
}

// Bytes is the size of the data.
func (i Image) Bytes() int64 {
	if i.Size == nil {
		return 0
	}
	return *i.Size
}

// VisibleTo reports whether a project may read and use the image.
func (i Image) VisibleTo(project string) bool {
	return i.Owner == project || i.Visibility == Public || i.Visibility == Community
}

// FieldNames lists the names that are not properties.
func FieldNames() (names []string) {
	for field := range reflect.TypeFor[Fields]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// MarshalJSON writes one flat object.
func (i Image) MarshalJSON() ([]byte, error) {
	fields, properties := document.ValueOf(i.Fields), document.ValueOf(i.Properties)
	if len(i.Properties) == 0 {
		return []byte(fields), nil
	}
	return []byte(fields[:len(fields)-1] + "," + properties[1:]), nil
}

// UnmarshalJSON reads one flat object.
func (i *Image) UnmarshalJSON(data []byte) error {
	var all map[string]json.RawMessage
	if err := json.Unmarshal(data, &all); err != nil {
		return err
	}
	// Go matches field names in any case, and a property called Name must not become the name.
	fields := map[string]json.RawMessage{}
	for _, name := range FieldNames() {
		if value, present := all[name]; present {
			fields[name] = value
			delete(all, name)
		}
	}
	*i = Image{Properties: make(map[string]document.Value, len(all))}
	for name, value := range all {
		i.Properties[name] = document.Value(value)
	}
	return json.Unmarshal([]byte(document.ValueOf(fields)), &i.Fields)
}

// Tree is the image as queries see it.
func (i Image) Tree() any { return document.ValueOf(i).Tree() }

// Indexed is the part of the tree that is worth an index: the name, the tags and the properties.
func (i Image) Indexed() any {
	indexed := map[string]document.Value{"name": document.ValueOf(i.Name), "tags": document.ValueOf(i.Tags)}
	maps.Copy(indexed, i.Properties)
	return document.ValueOf(indexed).Tree()
}

// IsIndexed reports whether a query's path lies in that part.
func IsIndexed(path string) bool {
	top, _, _ := strings.Cut(path, "[")
	return top == "name" || top == "tags" || !slices.Contains(FieldNames(), top)
}
