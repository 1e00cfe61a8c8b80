package image

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"caravan/internal/archive"
	"caravan/internal/durable"
	"caravan/internal/problem"
)

const uploadPrefix = "upload-"

// Files is a directory of archives, each named by its digest.
type Files struct{ Dir string }

// Upload is a checked archive that has yet to be kept or discarded.
type Upload struct {
	Digest   string
	Size     int64
	Programs []string
	path     string
}

// Receive streams an archive to disk and checks it, against a digest too if one is given.
func (f Files) Receive(source io.Reader, digest string) (upload Upload, err error) {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return upload, err
	}
	file, err := os.CreateTemp(f.Dir, uploadPrefix)
	if err != nil {
		return upload, err
	}
	defer file.Close()
	upload.path = file.Name()
	if err = upload.fill(file, source, digest); err != nil {
		upload.Discard()
	}
	return upload, err
}

func (u *Upload) fill(file *os.File, source io.Reader, digest string) (err error) {
	hash := sha256.New()
	if u.Size, err = io.Copy(io.MultiWriter(file, hash), io.LimitReader(source, archive.MaxBytes+1)); err != nil {
		return err
	}
	if u.Size > archive.MaxBytes {
		return problem.New(fmt.Sprintf("the archive is larger than %d GiB", archive.MaxBytes>>30), "leave data out of it")
	}
	if u.Digest = hex.EncodeToString(hash.Sum(nil)); digest != "" && u.Digest != digest {
		return problem.New("the archive has the SHA-256 "+u.Digest+", not the one given", "check the checksum and the source")
	}
	if u.Programs, err = archive.Scan(io.NewSectionReader(file, 0, u.Size)); err != nil {
		return problem.New("the archive cannot be an image: "+err.Error(), "import a tar file, or unpack it and import the directory")
	}
	return file.Sync()
}

// Discard deletes an upload unless it has been kept.
func (u *Upload) Discard() { _ = os.Remove(u.path) }

// Keep files an upload under its digest.
func (f Files) Keep(upload Upload) error { return durable.Rename(upload.path, f.path(upload.Digest)) }

// Open reads an archive.
func (f Files) Open(digest string) (*os.File, error) { return os.Open(f.path(digest)) }

// Remove deletes an archive.
func (f Files) Remove(digest string) error { return durable.Remove(f.path(digest)) }

// DiscardUploads deletes what a crash left of uploads. None may be under way.
func (f Files) DiscardUploads() (err error) {
	entries, _ := os.ReadDir(f.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), uploadPrefix) {
			err = errors.Join(err, f.Remove(entry.Name()))
		}
	}
	return err
}

func (f Files) path(digest string) string { return filepath.Join(f.Dir, filepath.Base(digest)) }
