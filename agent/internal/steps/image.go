package steps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"caravan/internal/archive"
	"caravan/internal/durable"
)

func (e *Executor) imageDir(digest string) string {
	return filepath.Join(e.ImageCache, filepath.Base(digest))
}

// fetchImage fills the cache. An image's directory appears there only once it is whole and verified.
func (e *Executor) fetchImage(ctx context.Context, digest string) error {
	if raw, err := hex.DecodeString(digest); err != nil || len(raw) != sha256.Size {
		return fmt.Errorf("%q is not a SHA-256 digest", digest)
	}
	dir := e.imageDir(digest)
	if err := os.MkdirAll(e.ImageCache, 0o700); err != nil {
		return err
	}
	lock, err := durable.Lock(ctx, dir+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	staging := dir + ".partial"
	if err := errors.Join(durable.RemoveTree(staging), os.Mkdir(staging, 0o755)); err != nil {
		return err
	}
	content, err := e.unpackVerified(ctx, digest, staging)
	if err == nil {
		err = durable.Rename(content, dir)
	}
	return errors.Join(err, durable.RemoveTree(staging))
}

func (e *Executor) unpackVerified(ctx context.Context, digest, dir string) (string, error) {
	download := e.Download(ctx, digest)
	defer download.Close()
	hash := sha256.New()
	content, err := archive.Unpack(io.TeeReader(download, hash), dir)
	if err != nil {
		return "", err
	}
	if _, err := io.Copy(hash, download); err != nil {
		return "", err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != digest {
		return "", fmt.Errorf("the download has the digest %s, not %s", got, digest)
	}
	return content, nil
}
