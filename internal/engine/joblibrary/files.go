package joblibrary

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"caravan/internal/control/bucket"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// unclaimedTime is how long an upload waits for its one job.
const unclaimedTime = 24 * time.Hour

// Upload stores a file.
func (l *Library) Upload(ctx context.Context, item wire.JobItem, content io.Reader) (wire.JobItem, error) {
	item.Kind = wire.ItemUpload
	item.ID = uuid.NewString()
	item.CreatedAt = time.Now().UTC()
	if err := check(ctx, l.store.Queries, item); err != nil {
		return item, err
	}
	upload, err := l.files.ReceivePlain(io.LimitReader(content, wire.MaxJobFileBytes+1))
	if err != nil {
		return item, err
	}
	defer upload.Discard()
	if err := CheckSize(item.Name, upload.Size); err != nil {
		return item, err
	}
	item.Bytes = upload.Size
	item.SHA256 = upload.Digest
	return item, l.images.KeepFile(ctx, upload, func(q store.Queries) error { return save(ctx, q, item) })
}

// CheckSize refuses a file that is too large for a job.
func CheckSize(name string, size int64) error {
	if size > wire.MaxJobFileBytes {
		return problem.New(name+" is larger than 1 GiB", "put it in an image, or have the job read it")
	}
	return nil
}

// File is a job's file, with all that is needed to read it.
type File struct {
	wire.JobFile
	// SHA256 is set for an upload.
	SHA256 string `json:"sha256,omitempty"`
}

// FileOf returns the file of an upload or a binary.
func (l *Library) FileOf(ctx context.Context, item wire.JobItem) (File, error) {
	if item.Kind == wire.ItemUpload {
		return File{JobFile: wire.JobFile{Name: item.Name, Upload: item.ID}, SHA256: item.SHA256}, nil
	}
	scheme, rest, _ := strings.Cut(item.URL, "://")
	switch scheme + "://" {
	case "s3://", "s3a://":
		return File{JobFile: wire.JobFile{Name: item.Name, URL: item.URL, S3: new(accessOf(item))}}, nil
	case wire.UploadScheme:
		upload, err := l.Find(ctx, item.Project, wire.ItemUpload, rest)
		if errors.Is(err, store.ErrNotFound) {
			return File{}, problem.New("the file of job binary "+item.Name+" has been deleted", "make the binary anew")
		}
		return File{JobFile: wire.JobFile{Name: item.Name, Upload: upload.ID}, SHA256: upload.SHA256}, err
	}
	return File{}, problem.New("job binary "+item.Name+" is in "+scheme+", which Caravan does not read", "upload it, or put it in S3")
}

// accessOf reads a binary's credentials, which have Sahara's names.
func accessOf(binary wire.JobItem) wire.S3Access {
	text := func(name string) string {
		if value := binary.Credentials[name]; !value.IsNull() {
			return value.Text()
		}
		return ""
	}
	return wire.S3Access{Endpoint: text("endpoint"), Region: text("region"), AccessKey: text("accesskey"), SecretKey: text("secretkey")}
}

// Open reads a file from an offset.
func (l *Library) Open(ctx context.Context, file File, offset int64) (io.ReadCloser, error) {
	if file.URL != "" {
		return openInS3(ctx, file, offset)
	}
	if file.Upload == "" {
		return io.NopCloser(io.NewSectionReader(strings.NewReader(file.Text), offset, int64(len(file.Text)))), nil
	}
	content, err := l.files.Open(file.SHA256)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New("the control plane's copy of "+file.Name+" is missing", "upload it again")
	}
	if err != nil {
		return nil, err
	}
	if _, err := content.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return content, nil
}

func openInS3(ctx context.Context, file File, offset int64) (io.ReadCloser, error) {
	content, size, err := bucket.Object{URL: file.URL, Access: *cmp.Or(file.S3, new(wire.S3Access))}.Open(ctx, offset)
	if err != nil {
		return nil, err
	}
	if err := CheckSize(file.URL, size); err != nil {
		_ = content.Close()
		return nil, err
	}
	return content, nil
}

// Release deletes those of a finished job's uploads that were only for it.
func (l *Library) Release(ctx context.Context, job store.Job) error {
	return l.deleteSpare(ctx, job.Project, func(upload wire.JobItem) bool { return slices.Contains(job.Uploads, upload.ID) })
}

// Expire deletes the uploads whose job never came.
func (l *Library) Expire(ctx context.Context, now time.Time) error {
	return l.deleteSpare(ctx, "", func(upload wire.JobItem) bool { return now.Sub(upload.CreatedAt) > unclaimedTime })
}

func (l *Library) deleteSpare(ctx context.Context, project string, isSpare func(wire.JobItem) bool) error {
	uploads, err := l.store.JobItems(ctx, project, wire.ItemUpload)
	for _, upload := range uploads {
		if !upload.ForOneJob || !isSpare(upload) {
			continue
		}
		failure := l.Delete(ctx, upload.Project, wire.ItemUpload, upload.ID)
		if !errors.Is(failure, problem.ErrInUse) && !errors.Is(failure, store.ErrNotFound) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
