// Package imagecache keeps unpacked images, for one agent or for all those of a machine,
// and mends the ones that are damaged.
package imagecache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"caravan/internal/sys/archive"
	"caravan/internal/sys/durable"
)

// Cache is a directory. For each image it holds DIGEST/, the list DIGEST.contents, and DIGEST.lock.
type Cache struct {
	Dir      string
	Download func(ctx context.Context, digest string) io.ReadCloser
}

// Path is the directory of an image.
func (c Cache) Path(digest string) string { return filepath.Join(c.Dir, filepath.Base(digest)) }

func (c Cache) contentsPath(digest string) string { return c.Path(digest) + ".contents" }

// Listed reports whether the cache knows what an image should hold. An agent of release 0.1 made no list.
func (c Cache) Listed(digest string) bool {
	_, err := os.Stat(c.contentsPath(digest))
	return err == nil
}

// Ensure makes an image's directory hold all of the image. The directory appears only once it is whole and verified.
func (c Cache) Ensure(ctx context.Context, digest string) error {
	if raw, err := hex.DecodeString(digest); err != nil || len(raw) != sha256.Size {
		return fmt.Errorf("%q is not a SHA-256 digest", digest)
	}
	dir := c.Path(digest)
	if c.contents(digest).untouchedIn(dir) {
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	lock, err := durable.Lock(ctx, dir+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	// Of the agents that get here together, the first does the work.
	listed := c.contents(digest)
	if listed.untouchedIn(dir) {
		return nil
	}
	if len(listed.Entries) == 0 || len(listed.differingIn(dir)) > 0 {
		if listed, err = c.fetch(ctx, digest); err != nil {
			return err
		}
	}
	return durable.WriteJSON(c.contentsPath(digest), listed.seenIn(dir))
}

// contents is empty if the list is missing, or is itself damaged.
func (c Cache) contents(digest string) contents {
	listed, err := durable.ReadJSON[contents](c.contentsPath(digest))
	if err != nil {
		return contents{}
	}
	return listed
}

func (c Cache) fetch(ctx context.Context, digest string) (_ contents, err error) {
	dir := c.Path(digest)
	staging := dir + ".partial"
	if err := durable.RemoveTree(staging); err != nil {
		return contents{}, err
	}
	if err := os.Mkdir(staging, 0o755); err != nil {
		return contents{}, err
	}
	defer func() { err = errors.Join(err, durable.RemoveTree(staging)) }()
	fresh, err := c.unpackVerified(ctx, digest, staging)
	if err != nil {
		return contents{}, err
	}
	if err := openToAll(fresh); err != nil {
		return contents{}, err
	}
	listed, err := list(fresh)
	if err != nil {
		return contents{}, err
	}
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return listed, durable.Rename(fresh, dir)
	}
	return listed, mend(dir, fresh, listed.differingIn(dir))
}

// openToAll makes up for a strict umask, since the services' account runs the image's programs.
func openToAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		const ownerReadsAndRuns = 0o500
		rights := info.Mode() & ownerReadsAndRuns
		return os.Chmod(path, info.Mode()|rights>>3|rights>>6)
	})
}

// mend replaces single entries, since services may be running from the directory and may have added files of their own.
func mend(dir, fresh string, damaged []entry) error {
	if len(damaged) > 0 {
		slog.Warn("a cached image is damaged, and is mended",
			"image", dir, "entries", len(damaged), "first", string(damaged[0].Path))
	}
	for _, e := range damaged {
		path := filepath.Join(dir, string(e.Path))
		if info, err := os.Lstat(path); err == nil && (info.IsDir() || e.Mode.IsDir()) {
			// A rename puts only a file in the place of a file.
			if err := durable.RemoveTree(path); err != nil {
				return err
			}
		}
		var err error
		if e.Mode.IsDir() {
			err = os.Mkdir(path, 0o755)
		} else {
			err = durable.Rename(filepath.Join(fresh, string(e.Path)), path)
		}
		if err != nil {
			return fmt.Errorf("mending the cached image: %w", err)
		}
	}
	return nil
}

func (c Cache) unpackVerified(ctx context.Context, digest, dir string) (string, error) {
	download := c.Download(ctx, digest)
	defer download.Close()
	hash := sha256.New()
	content, unpackErr := archive.Unpack(io.TeeReader(download, hash), dir)
	// Damage can make the archive unreadable, and only its digest tells that from any other failure.
	if _, err := io.Copy(hash, download); err != nil {
		return "", err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != digest {
		return "", fmt.Errorf("the control plane's copy of the image is damaged: "+
			"the download has the digest %s, not %s; import the same file again with `caravan image import`", got, digest)
	}
	return content, unpackErr
}
