package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"caravan/internal/control/bucket"
	"caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/store"
)

// filesClaimed is the name of a mark among the control plane's secrets.
const filesClaimed = "claims/files"

func (in installation) homeFiles() image.Files { return image.Files{Dir: in.home.Path(home.ImagesDir)} }

func (in installation) openFiles(ctx context.Context) (files image.Files, err error) {
	files.Dir = cmp.Or(in.settings.Images.Directory, in.homeFiles().Dir)
	if in.settings.Images.S3 != (config.S3{}) {
		ctx, cancel := context.WithTimeout(ctx, startTimeout)
		defer cancel()
		files.Remote, err = bucket.Open(ctx, in.settings.Images.S3)
	}
	return files, err
}

// claimFiles makes sure that a directory or bucket serves one control plane, which deletes the files there that it does not
// know, and that all of its workers have the same one.
func (c *controlPlane) claimFiles(ctx context.Context) error {
	if c.settings.Images == (config.Images{}) {
		return nil
	}
	return c.engine.Images.Edit(ctx, func(q store.Queries) error {
		marks, err := q.Secrets(ctx, store.ControlPlaneScope)
		if err != nil {
			return err
		}
		othersHavePlace := marks[filesClaimed] != "" && !c.settings.Embedded()
		if err := c.markFiles(ctx, othersHavePlace); err != nil {
			return err
		}
		_, err = q.KeepSecret(ctx, store.ControlPlaneScope, filesClaimed, "yes")
		return err
	})
}

func (c *controlPlane) markFiles(ctx context.Context, othersHavePlace bool) error {
	self := c.engine.Authorities.Origin()
	owner, err := ownerOf(c.files)
	switch {
	case err != nil:
		return err
	case owner == "" && othersHavePlace:
		fix := "name that one; to move, copy all of its files here, " + image.OwnerFile + " too"
		return problem.List{{Path: "images", Cause: "this is not the place that the other workers use", Fix: fix}}
	case owner == "":
		return c.files.Put(ctx, image.OwnerFile, strings.NewReader(self))
	case owner != self:
		const fix = "check database.url, or use another directory or prefix"
		return problem.List{{Path: "images", Cause: "this place belongs to another control plane", Fix: fix}}
	}
	return nil
}

func ownerOf(files image.Files) (string, error) {
	file, err := files.Open(image.OwnerFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	owner, err := io.ReadAll(io.LimitReader(file, 1024))
	return string(owner), err
}

// takeHomeFiles copies the home's images to the place that the settings name, and counts them.
func (c *controlPlane) takeHomeFiles(ctx context.Context) (int, error) {
	from := c.homeFiles()
	digests, err := from.Digests(ctx)
	if err != nil || c.files == from {
		return len(digests), err
	}
	for _, digest := range digests {
		file, err := from.Open(digest)
		if err != nil {
			return 0, err
		}
		if err := errors.Join(c.files.Put(ctx, digest, file), file.Close()); err != nil {
			return 0, fmt.Errorf("copying an image or a snapshot, which `caravan doctor` can name: %w", err)
		}
	}
	return len(digests), nil
}
