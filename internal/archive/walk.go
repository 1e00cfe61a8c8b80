// Package archive packs, checks and unpacks the tar files that images are made of.
package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/ulikunitz/xz"
)

// Limits on one image.
const (
	MaxBytes         = 16 << 30
	maxUnpackedBytes = 32 << 30
	maxEntries       = 500_000
)

// walk visits each entry under its cleaned name, and refuses any that could reach outside the archive's directory.
func walk(source io.Reader, visit func(*tar.Header, io.Reader) error) error {
	plain, err := decompress(source)
	if err != nil {
		return err
	}
	reader := tar.NewReader(plain)
	kinds := map[string]byte{}
	var total int64
	for count := 0; ; count++ {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && len(kinds) == 0:
			return errors.New("it holds no files")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("it is not a whole tar file (plain, gzip, bzip2 or xz): %w", err)
		case count >= maxEntries || header.Size > maxUnpackedBytes-total:
			return fmt.Errorf("it unpacks to more than %d GiB or %d files", maxUnpackedBytes>>30, maxEntries)
		}
		total += header.Size
		if header.Name = path.Clean(header.Name); header.Name == "." || header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		if err := checkEntry(header, kinds); err != nil {
			return fmt.Errorf("entry %q %w", header.Name, err)
		}
		kinds[header.Name] = header.Typeflag
		if err := visit(header, reader); err != nil {
			return err
		}
	}
}

func checkEntry(header *tar.Header, earlier map[string]byte) error {
	if !filepath.IsLocal(header.Name) {
		return errors.New("points outside the archive")
	}
	for dir := path.Dir(header.Name); dir != "."; dir = path.Dir(dir) {
		if kind, seen := earlier[dir]; seen && kind != tar.TypeDir {
			return fmt.Errorf("lies under %q, which is not a directory", dir)
		}
	}
	switch header.Typeflag {
	case tar.TypeGNUSparse:
		header.Typeflag = tar.TypeReg
	case tar.TypeReg, tar.TypeDir, tar.TypeSymlink:
	case tar.TypeLink:
		if header.Linkname = path.Clean(header.Linkname); earlier[header.Linkname] != tar.TypeReg {
			return errors.New("is a hard link to something that is not an earlier file of the archive")
		}
	default:
		return errors.New("is a device or a pipe")
	}
	return nil
}

func decompress(source io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(source, 1<<16)
	magic, _ := buffered.Peek(6)
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("BZh")):
		return bzip2.NewReader(buffered), nil
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		return xz.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return nil, errors.New("it is a zip file, and only tar files are read")
	}
	return buffered, nil
}
