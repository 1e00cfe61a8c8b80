// Package nofollow lets root work in directories that another account can write to, where any name may turn into a
// link at any moment. It reaches each file through a directory that it holds open.
package nofollow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// ErrPlanted marks a link that another account could have made.
var ErrPlanted = errors.New("it is a link that the services' account could have made, so Caravan does not follow it")

// Dir is an open directory.
type Dir struct {
	*os.File
	// name is what a user knows it by.
	name string
}

// Open opens a directory whose own path can be trusted.
func Open(path string) (Dir, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	return Dir{File: file, name: path}, err
}

// Path leads to an entry for as long as the directory is open, wherever that is moved meanwhile.
// It is safe for calls that do not follow the last part of a path, such as rename, unlink and mkdir.
func (d Dir) Path(entry string) string { return d.handle() + entry }

func (d Dir) handle() string { return "/proc/self/fd/" + strconv.Itoa(int(d.Fd())) + "/" }

// Explain puts the directory's name in the place of its Path in a message.
func (d Dir) Explain(err error) error {
	if err == nil {
		return nil
	}
	return explained{error: err, text: strings.ReplaceAll(err.Error(), d.handle(), d.name+"/")}
}

type explained struct {
	error
	text string
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.error }

// Owner returns the user and the group that a file belongs to.
func Owner(info fs.FileInfo) (uid, gid int) {
	status := info.Sys().(*syscall.Stat_t)
	return int(status.Uid), int(status.Gid)
}

// IsOurs reports whether a file belongs to root or to this process's user.
func IsOurs(info fs.FileInfo) bool {
	uid, _ := Owner(info)
	return uid == 0 || uid == os.Geteuid()
}

// Trusts reports whether nobody else can have put an entry there, or can replace it.
func (d Dir) Trusts(entry fs.FileInfo) bool {
	const othersMayWrite = 0o022
	info, err := d.Stat()
	if err != nil || !IsOurs(info) || !IsOurs(entry) {
		return false
	}
	return info.Mode()&othersMayWrite == 0 || info.Mode()&fs.ModeSticky != 0
}

// Open opens an entry for reading, and never waits for a pipe. It follows only a link that it trusts.
func (d Dir) Open(entry string) (*os.File, fs.FileInfo, error) {
	file, info, err := d.open(entry)
	return file, info, d.Explain(err)
}

func (d Dir) open(entry string) (*os.File, fs.FileInfo, error) {
	path := d.Path(entry)
	planted := &fs.PathError{Op: "open", Path: path, Err: ErrPlanted}
	flags := os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOFOLLOW
	if link, err := os.Lstat(path); err == nil && link.Mode()&fs.ModeSymlink != 0 && d.Trusts(link) {
		flags &^= syscall.O_NOFOLLOW
	}
	file, err := os.OpenFile(path, flags, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, nil, planted
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && d.mayBeHardLinked(info) {
		err = planted
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// mayBeHardLinked is true of a file of root's that has other names too, in a directory where another may have given it
// this one. Most kernels are set to forbid that.
func (d Dir) mayBeHardLinked(info fs.FileInfo) bool {
	hasOtherNames := !info.IsDir() && info.Sys().(*syscall.Stat_t).Nlink > 1
	if !hasOtherNames || !IsOurs(info) {
		return false
	}
	own, err := d.Stat()
	return err != nil || !IsOurs(own) || own.Mode()&fs.ModeSticky != 0
}

// Enter opens a directory in this one.
func (d Dir) Enter(entry string) (Dir, error) {
	file, info, err := d.Open(entry)
	if err != nil {
		return Dir{}, err
	}
	inner := d.Inner(entry, file)
	if !info.IsDir() {
		_ = file.Close()
		return Dir{}, fmt.Errorf("%s: %w", inner.name, syscall.ENOTDIR)
	}
	return inner, nil
}

// Inner is the directory that Open has returned for an entry.
func (d Dir) Inner(entry string, file *os.File) Dir {
	return Dir{File: file, name: filepath.Join(d.name, entry)}
}

// Walk visits the plain files and directories under a directory, each directory after its content. It passes over
// links of every kind, and over what vanishes meanwhile.
func (d Dir) Walk(visit func(*os.File, fs.FileInfo) error) error {
	entries, err := d.ReadDir(-1)
	if err != nil {
		return d.Explain(err)
	}
	for _, entry := range entries {
		if err := d.WalkEntry(entry, visit); err != nil {
			return err
		}
	}
	return nil
}

// WalkEntry is Walk for one entry, which it visits too.
func (d Dir) WalkEntry(entry fs.DirEntry, visit func(*os.File, fs.FileInfo) error) error {
	if !entry.IsDir() && !entry.Type().IsRegular() {
		return nil
	}
	file, info, err := d.Open(entry.Name())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrPlanted) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if info.IsDir() {
		if err := d.Inner(entry.Name(), file).Walk(visit); err != nil {
			return err
		}
	}
	return d.Explain(visit(file, info))
}
