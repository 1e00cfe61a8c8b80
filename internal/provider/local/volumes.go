package local

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"caravan/internal/archive"
	"caravan/internal/durable"
)

// VolumeLocation implements provider.Provider. A volume lies outside its node's directory, which only links to it.
func (p *Provider) VolumeLocation(id string) string {
	return filepath.Join(p.Volumes, filepath.Base(id))
}

// MakeVolume implements provider.Provider.
func (p *Provider) MakeVolume(_ context.Context, id string, seed io.Reader) error {
	location := p.VolumeLocation(id)
	if _, err := os.Stat(location); err == nil {
		return nil
	}
	content := location + ".partial"
	err := errors.Join(durable.RemoveTree(content), os.MkdirAll(content, 0o700))
	if err == nil && seed != nil {
		content, err = archive.Unpack(seed, content)
	}
	if err == nil {
		err = durable.Rename(content, location)
	}
	return errors.Join(err, durable.RemoveTree(location+".partial"))
}

// ArchiveVolume implements provider.Provider. It compresses, because databases preallocate their logs.
func (p *Provider) ArchiveVolume(_ context.Context, id string, to io.Writer) error {
	compressed, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return err
	}
	return errors.Join(archive.Pack(p.VolumeLocation(id), compressed), compressed.Close())
}

// DeleteVolume implements provider.Provider.
func (p *Provider) DeleteVolume(_ context.Context, id string) error {
	return errors.Join(durable.RemoveTree(p.VolumeLocation(id)), durable.RemoveTree(p.VolumeLocation(id)+".partial"))
}
