package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// wrapperName keeps a packed directory's own layout intact, since Unpack strips one wrapper.
const wrapperName = "image"

// Pack writes a directory as a tar file. The same content always gives the same bytes.
// A link that leaves the directory is replaced by what it points at, because other nodes may not have that.
func Pack(dir string, to io.Writer) error {
	writer := tar.NewWriter(to)
	if err := packDir(writer, dir, "", nil); err != nil {
		return err
	}
	return writer.Close()
}

func packDir(writer *tar.Writer, dir, name string, parents []fs.FileInfo) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := beginDir(writer, name, info, parents); err != nil {
		return err
	}
	parents = append(parents, info)
	for _, entry := range entries {
		source := filepath.Join(dir, entry.Name())
		if err := packEntry(writer, source, path.Join(name, entry.Name()), parents); err != nil {
			return err
		}
	}
	return nil
}

func packEntry(writer *tar.Writer, source, name string, parents []fs.FileInfo) error {
	info, statErr := os.Stat(source)
	if target, err := os.Readlink(source); err == nil && (statErr != nil || staysInside(name, target)) {
		return packLink(writer, name, target)
	}
	switch {
	case statErr != nil:
		return statErr
	case info.IsDir():
		return packDir(writer, source, name, parents)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a device, pipe or socket", source)
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	return errors.Join(packFile(writer, name, file, info), file.Close())
}

func beginDir(writer *tar.Writer, name string, info fs.FileInfo, parents []fs.FileInfo) error {
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		return fmt.Errorf("%s is a link that leads back to one of its parents", name)
	}
	return writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path.Join(wrapperName, name), Mode: 0o755})
}

func staysInside(name, target string) bool {
	return !path.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target))
}

func packLink(writer *tar.Writer, name, target string) error {
	return writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: path.Join(wrapperName, name), Linkname: target, Mode: 0o777})
}

func packFile(writer *tar.Writer, name string, content io.Reader, info fs.FileInfo) error {
	mode := int64(portableMode(info.Mode()))
	header := &tar.Header{Typeflag: tar.TypeReg, Name: path.Join(wrapperName, name), Size: info.Size(), Mode: mode}
	if err := writer.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(writer, content, header.Size)
	return err
}
