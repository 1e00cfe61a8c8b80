package archive

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// anyExecute is the bits of a mode that let someone run a file.
const anyExecute = 0o111

// layout finds the wrapper directory that release tarballs put around their files.
type layout struct {
	top     string
	several bool
}

func (l *layout) see(header *tar.Header) {
	top, _, nested := strings.Cut(header.Name, "/")
	secondTop := l.top != "" && l.top != top
	fileAtTop := !nested && header.Typeflag != tar.TypeDir
	if secondTop || fileAtTop {
		l.several = true
	}
	l.top = top
}

func (l *layout) wrapper() string {
	if l.several || l.top == "bin" {
		return ""
	}
	return l.top
}

// Scan checks an archive. It lists the programs at its top and in bin/ by name, and those in DIR/bin/ by their paths.
func Scan(source io.Reader) (programs []string, err error) {
	var shape layout
	var executables []string
	err = walk(source, func(header *tar.Header, _ io.Reader) error {
		shape.see(header)
		const deepest = 3 // wrapper/dir/bin/program
		executable := header.Typeflag != tar.TypeDir && header.Mode&anyExecute != 0
		if executable && strings.Count(header.Name, "/") <= deepest {
			executables = append(executables, header.Name)
		}
		return nil
	})
	for _, name := range executables {
		inside := strings.TrimPrefix(name, shape.wrapper()+"/")
		isInFurtherBin, _ := path.Match("*/bin/*", inside)
		if dir, base := path.Split(inside); dir == "" || dir == "bin/" {
			programs = append(programs, base)
		} else if isInFurtherBin {
			programs = append(programs, inside)
		}
	}
	slices.Sort(programs)
	return slices.Compact(programs), err
}

// Unpack extracts an archive into dir. It returns the directory that holds the content, which is inside any wrapper.
func Unpack(source io.Reader, dir string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	var shape layout
	err = walk(source, func(header *tar.Header, content io.Reader) error {
		shape.see(header)
		return extract(root, header, content)
	})
	return path.Join(dir, shape.wrapper()), err
}

func extract(root *os.Root, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(header.Name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(header.Name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(header.Name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeLink:
		return root.Link(header.Linkname, header.Name)
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, portableMode(header.FileInfo().Mode()))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// portableMode keeps only whether a file is executable: no set-uid bit, and nothing that depends on a umask.
func portableMode(mode fs.FileMode) fs.FileMode {
	if mode&anyExecute != 0 {
		return 0o755
	}
	return 0o644
}
