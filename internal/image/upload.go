package image

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"caravan/internal/sys/archive"
	"caravan/internal/sys/durable"
)

const uploadPrefix = "upload-"

// Upload is a checked archive that has yet to be kept or discarded.
type Upload struct {
	Digest   string
	Size     int64
	Programs []string
	// MD5 and SHA512 are for Glance's clients.
	MD5, SHA512 string
	// Unusable says why the data is not an archive that nodes can unpack.
	Unusable string
	path     string
}

// Receive streams an archive to disk and checks it.
func (f Files) Receive(source io.Reader) (Upload, error) {
	return f.spool(func(upload *Upload, file *os.File) error { return upload.fill(file, source) })
}

// ReceivePlain streams to disk a file that is no archive. It has only its Digest and its Size.
func (f Files) ReceivePlain(source io.Reader) (Upload, error) {
	return f.spool(func(upload *Upload, file *os.File) (err error) {
		sum := sha256.New()
		if upload.Size, err = io.Copy(io.MultiWriter(file, sum), source); err != nil {
			return err
		}
		upload.Digest = hex.EncodeToString(sum.Sum(nil))
		return file.Sync()
	})
}

func (f Files) spool(fill func(*Upload, *os.File) error) (upload Upload, err error) {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return upload, err
	}
	file, err := os.CreateTemp(f.Dir, uploadPrefix)
	if err != nil {
		return upload, err
	}
	defer file.Close()
	upload.path = file.Name()
	if err = fill(&upload, file); err != nil {
		upload.Discard()
	}
	return upload, err
}

func (u *Upload) fill(file *os.File, source io.Reader) (err error) {
	md5Sum, sha256Sum, sha512Sum := md5.New(), sha256.New(), sha512.New()
	destination := io.MultiWriter(file, md5Sum, sha256Sum, sha512Sum)
	if u.Size, err = io.Copy(destination, io.LimitReader(source, archive.MaxBytes+1)); err != nil {
		return err
	}
	if err := CheckSize(u.Size); err != nil {
		return err
	}
	u.MD5 = hex.EncodeToString(md5Sum.Sum(nil))
	u.Digest = hex.EncodeToString(sha256Sum.Sum(nil))
	u.SHA512 = hex.EncodeToString(sha512Sum.Sum(nil))
	u.Programs, err = archive.Scan(io.NewSectionReader(file, 0, u.Size))
	if err != nil && u.Size > 0 {
		u.Programs = nil
		u.Unusable = err.Error()
	}
	return file.Sync()
}

// CheckSize refuses data that is too large.
func CheckSize(size int64) error {
	if size > archive.MaxBytes {
		return Refuse(http.StatusRequestEntityTooLarge, "the data is larger than %d GiB", archive.MaxBytes>>30)
	}
	return nil
}

// Discard deletes an upload unless it has been kept.
func (u *Upload) Discard() { _ = os.Remove(u.path) }

// DiscardUploads deletes what a crash left of uploads: those that nothing has written to for some time.
func (f Files) DiscardUploads(idle time.Duration) (err error) {
	entries, _ := os.ReadDir(f.Dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), uploadPrefix) {
			continue
		}
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) >= idle {
			err = errors.Join(err, durable.Remove(f.path(entry.Name())))
		}
	}
	return err
}
