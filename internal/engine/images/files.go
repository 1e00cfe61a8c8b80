package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"caravan/internal/control/damage"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/provider"
	"caravan/internal/store"
)

// filesSubject makes all that adds or removes a file of an image or snapshot take turns, since they may share one.
const filesSubject = "files"

// KeepFile files an upload, in one turn with the record that refers to it.
func (m *Images) KeepFile(ctx context.Context, upload image.Upload, record func(store.Queries) error) error {
	if err := m.files.Send(ctx, upload); err != nil {
		return err
	}
	return m.store.Write(ctx, filesSubject, func(q store.Queries) error {
		if err := record(q); err != nil {
			return err
		}
		return m.files.Keep(ctx, upload)
	})
}

// OpenWhole opens a file once it has been read through, for a user that would not notice damage.
func (m *Images) OpenWhole(ctx context.Context, project, digest string) (io.ReadCloser, error) {
	damaged, err := damage.Files{Records: m.store.Queries, Files: m.files, Project: project}.Check(ctx, digest)
	if err != nil {
		return nil, err
	}
	if damaged != nil {
		return nil, errors.New(damaged.String())
	}
	return m.files.Open(digest)
}

// OpenFor opens a file for a node, which checks the content itself. A node gets only what its own cluster uses.
func (m *Images) OpenFor(ctx context.Context, node store.Node, digest string) (io.ReadSeekCloser, error) {
	users, err := m.store.ImageUsers(ctx, digest)
	if err != nil {
		return nil, fmt.Errorf("finding who uses the image: %w", err)
	}
	if !slices.ContainsFunc(users, func(c store.Cluster) bool { return c.UID == node.ClusterUID }) {
		return nil, store.ErrNotFound
	}
	file, err := m.files.Open(digest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.New("the control plane's copy of the image is missing",
			"import the same file again with `caravan image import`")
	}
	return file, err
}

// Edit runs a transaction on images.
func (m *Images) Edit(ctx context.Context, edit func(store.Queries) error) error {
	return m.store.Write(ctx, filesSubject, edit)
}

// CollectFiles deletes the files that no record refers to. Records go first, so a crash leaves at worst a spare file.
func (m *Images) CollectFiles(ctx context.Context) error {
	digests, err := m.files.Digests(ctx)
	if err != nil {
		return fmt.Errorf("listing the files of images: %w", err)
	}
	return m.Edit(ctx, func(q store.Queries) error {
		wanted, err := q.Digests(ctx)
		if err != nil {
			return err
		}
		var failures []error
		for _, digest := range digests {
			if !wanted[digest] {
				failures = append(failures, m.removeIfUnused(ctx, q, digest))
			}
		}
		return errors.Join(failures...)
	})
}

// removeIfUnused spares a file that a cluster still runs, although its image's record is gone.
func (m *Images) removeIfUnused(ctx context.Context, q store.Queries, digest string) error {
	users, err := q.ImageUsers(ctx, digest)
	if err != nil || len(users) > 0 {
		return err
	}
	var failures []error
	for _, source := range m.providers {
		if keeper, keeps := source.(provider.ImageKeeper); keeps {
			failures = append(failures, keeper.ForgetImage(digest))
		}
	}
	return errors.Join(errors.Join(failures...), m.files.Remove(ctx, digest))
}
