// Package volumedir keeps a volume as a directory of this machine.
package volumedir

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"

	"caravan/agent/protocol"
	"caravan/internal/sys/archive"
	"caravan/internal/sys/durable"
)

// partialSuffix marks the directory in which a volume is put together.
const partialSuffix = ".partial"

// Make makes a volume unless it exists, with the content of an archive if seed is not nil.
func Make(location string, seed io.Reader) error {
	if _, err := os.Stat(location); err == nil {
		return nil
	}
	staging := location + partialSuffix
	err := assemble(location, staging, seed)
	return errors.Join(err, durable.RemoveTree(staging))
}

func assemble(location, staging string, seed io.Reader) error {
	if err := durable.RemoveTree(staging); err != nil {
		return err
	}
	if err := os.MkdirAll(staging, 0o700); err != nil {
		return err
	}
	if seed == nil {
		return durable.Rename(staging, location)
	}
	content, err := archive.Unpack(seed, staging)
	if err != nil {
		return err
	}
	return durable.Rename(content, location)
}

// Archive compresses, because databases preallocate their logs.
func Archive(location string, to io.Writer) error {
	compressed, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return err
	}
	err = archive.PackData(location, compressed)
	return errors.Join(err, compressed.Close())
}

// Delete deletes a volume, if it is there.
func Delete(location string) error {
	return errors.Join(Erase(location), Erase(location+partialSuffix))
}

// IsAttached reports whether the node with some root directory has a link to a volume.
func IsAttached(location, nodeRoot string) bool {
	for _, dir := range []string{protocol.DisksDir, protocol.VolumesDir} {
		entries, _ := os.ReadDir(filepath.Join(nodeRoot, dir))
		for _, entry := range entries {
			target, err := os.Readlink(filepath.Join(nodeRoot, dir, entry.Name()))
			if err == nil && filepath.Base(target) == filepath.Base(location) {
				return true
			}
		}
	}
	return false
}
