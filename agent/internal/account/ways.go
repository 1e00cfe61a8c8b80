package account

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"caravan/internal/sys/nofollow"
)

// errNoNamespace means that root may not mount here, as in most containers.
var errNoNamespace = errors.New("there is no mount namespace to be had")

// buildWays lets the account reach directories that lie below closed ones, such as Caravan's home and /root, without
// opening those. In a mount namespace of this process alone, an empty directory covers each closed one,
// and only what the account needs is mounted back.
func (o order) buildWays() error {
	if len(o.Reach) == 0 {
		return nil
	}
	// The machine's later mounts still arrive, and none of these leaves.
	if unix.Unshare(unix.CLONE_NEWNS) != nil || unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") != nil {
		return errNoNamespace
	}
	workDir, err := os.Getwd()
	if err != nil {
		return err
	}
	defer syscall.Umask(syscall.Umask(0o022))
	var held []nofollow.Dir
	for _, path := range o.Reach {
		if dir, err := nofollow.Open(path); err == nil {
			defer dir.Close()
			held = append(held, dir)
		}
	}
	// The paths are sorted, so a directory is back before those inside it.
	for _, dir := range held {
		if err := o.buildWay(dir); err != nil {
			return err
		}
	}
	return os.Chdir(workDir)
}

func (o order) buildWay(dir nofollow.Dir) error {
	path := filepath.Clean(dir.Name())
	above := "/"
	for entry := range strings.SplitSeq(filepath.Dir(path), "/") {
		above = filepath.Join(above, entry)
		if o.isClosed(above) {
			if err := unix.Mount("caravan", above, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
				return &os.PathError{Op: "cover", Path: above, Err: err}
			}
		}
	}
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(dir.Path("."), path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return &os.PathError{Op: "mount", Path: path, Err: err}
	}
	return nil
}

func (o order) isClosed(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	uid, gid := nofollow.Owner(info)
	switch {
	case uid == o.UID:
		return false
	case gid == o.GID:
		return info.Mode()&groupEnters == 0
	}
	return info.Mode()&(allEnter&^groupEnters) == 0
}
