package local

import (
	"context"
	"io"
	"path/filepath"

	"caravan/internal/sys/volumedir"
)

// VolumeLocation implements provider.Volumes. A volume lies outside its node's directory, which only links to it.
func (p *Provider) VolumeLocation(id string) string {
	return filepath.Join(p.Volumes, filepath.Base(id))
}

// MakeVolume implements provider.Directories.
func (p *Provider) MakeVolume(_ context.Context, _, id string, seed io.Reader) error {
	return volumedir.Make(p.VolumeLocation(id), seed)
}

// ArchiveVolume implements provider.Directories.
func (p *Provider) ArchiveVolume(_ context.Context, id string, to io.Writer) error {
	return volumedir.Archive(p.VolumeLocation(id), to)
}

// DeleteVolume implements provider.Volumes.
func (p *Provider) DeleteVolume(_ context.Context, id string) error {
	return volumedir.Delete(p.VolumeLocation(id))
}
