package wire

import "caravan/internal/image"

// ImagePrefix starts every route of the image API, which is Glance's v2.
const ImagePrefix = "/image"

// PatchMediaType is the type of a patch of an image.
const PatchMediaType = "application/openstack-images-v2.1-json-patch"

// ImagePage is one page of a list of images.
type ImagePage struct {
	Images []image.Image `json:"images"`
	First  string        `json:"first"`
	Next   string        `json:"next,omitempty"`
	Schema string        `json:"schema"`
}

// SnapshotRequest asks for a snapshot of a volume.
type SnapshotRequest struct {
	Name string `json:"name,omitempty"`
	// Force takes it even though a node has the volume.
	Force bool `json:"force,omitempty"`
}
