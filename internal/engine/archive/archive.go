// Package archive keeps the files of a cluster's log on the shelf, each encrypted. Their names are all the record that there is,
// so none is forgotten when the control plane is restored.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"filippo.io/age"

	"caravan/agent/protocol"
	"caravan/internal/control/shelf"
)

const extension = ".age"

// Archive is that of one cluster.
type Archive struct {
	Shelf      shelf.Shelf
	ClusterUID string
}

func (a Archive) prefix() string { return "log." + a.ClusterUID + "." }

// Put stores a file. It is there whole when Put succeeds, and otherwise not at all.
func (a Archive) Put(ctx context.Context, name string, content io.Reader, to age.Recipient) error {
	reader, writer := io.Pipe()
	var encrypting sync.WaitGroup
	defer encrypting.Wait()
	defer reader.Close()
	encrypting.Go(func() {
		if err := encrypt(writer, content, to); err != nil {
			// A shelf may take an unexpected end for the end, so that must not show through.
			writer.CloseWithError(errors.New("the file broke off: " + err.Error()))
		}
		_ = writer.Close()
	})
	return a.Shelf.Write(ctx, fmt.Sprintf("%s%019d.%s%s", a.prefix(), time.Now().UnixNano(), name, extension), reader)
}

func encrypt(file io.Writer, content io.Reader, to age.Recipient) error {
	encrypted, err := age.Encrypt(file, to)
	if err != nil {
		return err
	}
	if _, err := io.Copy(encrypted, content); err != nil {
		return err
	}
	return encrypted.Close()
}

// Since lists the files that have come from some time on, in the order in which they did.
func (a Archive) Since(ctx context.Context, moment time.Time) ([]protocol.Archived, error) {
	keys, err := a.Shelf.List(ctx)
	slices.Sort(keys)
	files := []protocol.Archived{}
	for _, key := range keys {
		if file, isOwn := a.describe(key); isOwn && !file.Received.Before(moment) {
			files = append(files, file)
		}
	}
	return files, err
}

func (a Archive) describe(key string) (file protocol.Archived, isOwn bool) {
	rest, isOwn := strings.CutPrefix(key, a.prefix())
	number, name, _ := strings.Cut(strings.TrimSuffix(rest, extension), ".")
	nanoseconds, err := strconv.ParseInt(number, 10, 64)
	file = protocol.Archived{Key: key, Name: name, Received: time.Unix(0, nanoseconds).UTC()}
	return file, isOwn && err == nil && protocol.IsArchivedName(name)
}

// Open reads a file. Damage ends the reading with an error.
func (a Archive) Open(ctx context.Context, key string, with age.Identity) (io.ReadCloser, error) {
	if _, isOwn := a.describe(key); !isOwn {
		return nil, fs.ErrNotExist
	}
	file, _, err := a.Shelf.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	plain, err := age.Decrypt(file, with)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{plain, file}, nil
}

// Trim deletes the files that came before some time.
func (a Archive) Trim(ctx context.Context, before time.Time) error {
	files, err := a.Since(ctx, time.Time{})
	if err != nil {
		return err
	}
	for _, file := range files {
		if !file.Received.Before(before) {
			continue
		}
		if err := a.Shelf.Remove(ctx, file.Key); err != nil {
			return err
		}
	}
	return nil
}
