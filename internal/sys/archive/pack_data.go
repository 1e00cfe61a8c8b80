package archive

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"caravan/internal/sys/nofollow"
)

// PackData is Pack for a directory in which another account may be at work. A link that this could have made stays a link,
// wherever it points, so the archive holds nothing that the account could not read.
func PackData(dir string, to io.Writer) error {
	top, err := nofollow.Open(dir)
	if err != nil {
		return err
	}
	defer top.Close()
	writer := tar.NewWriter(to)
	if err := packDataDir(writer, top, "", nil); err != nil {
		return err
	}
	return writer.Close()
}

func packDataDir(writer *tar.Writer, dir nofollow.Dir, name string, parents []fs.FileInfo) error {
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	entries, err := dir.ReadDir(-1)
	if err != nil {
		return dir.Explain(err)
	}
	if err := beginDir(writer, name, info, parents); err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		if err := packDataEntry(writer, dir, path.Join(name, entry.Name()), append(parents, info)); err != nil {
			return dir.Explain(err)
		}
	}
	return nil
}

func packDataEntry(writer *tar.Writer, dir nofollow.Dir, name string, parents []fs.FileInfo) error {
	entry := path.Base(name)
	file, info, openErr := dir.Open(entry)
	if openErr == nil {
		defer file.Close()
	}
	if target, err := os.Readlink(dir.Path(entry)); err == nil && (openErr != nil || staysInside(name, target)) {
		return packLink(writer, name, target)
	}
	switch {
	case openErr != nil:
		return openErr
	case info.IsDir():
		return packDataDir(writer, dir.Inner(entry, file), name, parents)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a device, pipe or socket", dir.Path(entry))
	}
	return packFile(writer, name, file, info)
}
