package image

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"caravan/internal/sys/durable"
)

// OwnerFile names the control plane that the archives beside it belong to.
const OwnerFile = "caravan-owner"

// Files holds archives, each named by its digest.
type Files struct {
	// Dir holds uploads, and the archives too unless Remote is set.
	Dir    string
	Remote Remote
}

// Remote is a store of files elsewhere.
type Remote interface {
	// Put copies a file there, unless one has the name.
	Put(ctx context.Context, name, path string) error
	Open(name string) (io.ReadSeekCloser, error)
	Remove(ctx context.Context, name string) error
	List(ctx context.Context) ([]string, error)
}

// Digests lists the archives, and nothing else that may lie beside them.
func (f Files) Digests(ctx context.Context) ([]string, error) {
	names, err := f.list(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return !IsDigest(name) }), err
}

// IsDigest reports whether a name is an archive's.
func IsDigest(name string) bool {
	return len(name) == hex.EncodedLen(sha256.Size) && strings.Trim(name, "0123456789abcdef") == ""
}

func (f Files) list(ctx context.Context) (names []string, err error) {
	if f.Remote != nil {
		return f.Remote.List(ctx)
	}
	entries, err := os.ReadDir(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Send does the slow part of Keep ahead of it, and puts the upload in the place of a damaged archive of its digest.
func (f Files) Send(ctx context.Context, upload Upload) error {
	if f.Remote == nil {
		return nil
	}
	if IsDigest(upload.Digest) {
		if err := f.Verify(ctx, upload.Digest); !errors.Is(err, ErrDamaged) {
			return err
		}
		if err := f.Remote.Remove(ctx, upload.Digest); err != nil {
			return err
		}
	}
	return f.Keep(ctx, upload)
}

// Keep files an upload under its digest.
func (f Files) Keep(ctx context.Context, upload Upload) error {
	if f.Remote != nil {
		return f.Remote.Put(ctx, upload.Digest, upload.path)
	}
	return durable.Rename(upload.path, f.path(upload.Digest))
}

// Put files data that needs no scan, such as an archive from other Files. It checks data that is named by a digest.
func (f Files) Put(ctx context.Context, name string, source io.Reader) error {
	upload, err := f.ReceivePlain(source)
	if err != nil {
		return err
	}
	defer upload.Discard()
	if IsDigest(name) {
		if err := compareDigest(name, upload.Digest); err != nil {
			return err
		}
	}
	upload.Digest = name
	if f.Remote != nil {
		return f.Send(ctx, upload)
	}
	return f.Keep(ctx, upload)
}

// Open reads an archive.
func (f Files) Open(digest string) (io.ReadSeekCloser, error) {
	if f.Remote != nil {
		return f.Remote.Open(filepath.Base(digest))
	}
	return os.Open(f.path(digest))
}

// Remove deletes an archive.
func (f Files) Remove(ctx context.Context, digest string) error {
	if f.Remote != nil {
		return f.Remote.Remove(ctx, digest)
	}
	return durable.Remove(f.path(digest))
}

func (f Files) path(digest string) string { return filepath.Join(f.Dir, filepath.Base(digest)) }
