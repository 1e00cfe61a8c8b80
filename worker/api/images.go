package api

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"caravan/internal/engine"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// imagesSubject makes imports and deletes take turns, since images of any project may share a file.
const imagesSubject = "images"

type imageUpload struct {
	Named
	Tags   []string `query:"tag,explode"`
	Digest string   `query:"sha256" doc:"The archive is refused unless it has this digest"`
	Public bool     `query:"public" doc:"Let all projects use it; for admins"`
	body   io.Reader
}

// Resolve takes the body as a stream, which huma would otherwise read into memory.
func (u *imageUpload) Resolve(ctx huma.Context) []error {
	u.body = ctx.BodyReader()
	return nil
}

func (r routes) imageRoutes() {
	route(r, operation("list-images", "GET /images", wire.RoleReader, "List images"),
		func(ctx context.Context, who caller, _ *nothing) ([]image.Image, error) {
			return r.Engine.Store.Images(ctx, who.Project)
		})
	route(r, operation("get-image", "GET /images/{name}", wire.RoleReader, "Show an image"),
		func(ctx context.Context, who caller, input *Named) (image.Image, error) {
			return findImage(ctx, r.Engine.Store.Queries, who.Project, input.Name)
		})
	upload := operation("import-image", "PUT /images/{name}", wire.RoleMember, "Import a tar file as an image; the same file again only adds tags")
	upload.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	route(r, upload, r.importImage)
	route(r, operation("delete-image", "DELETE /images/{name}", wire.RoleMember, "Delete an image that no cluster uses"), r.deleteImage)
}

func findImage(ctx context.Context, q store.Queries, project, reference string) (image.Image, error) {
	images, err := q.Images(ctx, project)
	if err != nil {
		return image.Image{}, err
	}
	found, err := image.Find(images, reference)
	if reference == image.System {
		return found, problem.New("system is no archive: it stands for what is installed on the nodes", "name an imported image")
	}
	if err != nil {
		err = engine.NotFoundError{Message: err.Error()}
	}
	return found, err
}

func (r routes) importImage(ctx context.Context, who caller, input *imageUpload) (image.Image, error) {
	record := image.Image{ID: uuid.NewString(), Project: who.Project, Name: input.Name, Tags: input.Tags, CreatedAt: time.Now().UTC()}
	if err := record.Validate().Err(); err != nil {
		return record, err
	}
	if input.Public && !who.is(wire.RoleAdmin) {
		return record, forbidden("only an admin can make an image public, since other projects' clusters may choose it by its tags")
	}
	upload, err := r.Images.Receive(input.body, input.Digest)
	if err != nil {
		return record, err
	}
	defer upload.Discard()
	record.Digest, record.Size, record.Programs = upload.Digest, upload.Size, append([]string{}, upload.Programs...)
	err = r.Engine.Store.Write(ctx, imagesSubject, func(q store.Queries) error {
		earlier, err := findImage(ctx, q, who.Project, input.Name)
		if err == nil && earlier.Project != who.Project {
			earlier, err = image.Image{}, store.ErrNotFound
		}
		switch record.IsPublic = input.Public || earlier.IsPublic; {
		case err == nil && earlier.Digest != record.Digest:
			return problem.New("image "+input.Name+" already exists with other content", "choose another name, or delete that image first")
		case err == nil:
			record.ID, record.CreatedAt = earlier.ID, earlier.CreatedAt
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
		record.Tags = append([]string{}, slices.Compact(slices.Sorted(slices.Values(append(record.Tags, earlier.Tags...))))...)
		if err := errors.Join(record.Validate().Err(), r.Images.Keep(upload)); err != nil {
			return err
		}
		return q.SaveImage(ctx, record)
	})
	return record, err
}

func (r routes) deleteImage(ctx context.Context, who caller, input *Named) (deleted image.Image, err error) {
	err = r.Engine.Store.Write(ctx, imagesSubject, func(q store.Queries) error {
		if deleted, err = findImage(ctx, q, who.Project, input.Name); err != nil {
			return err
		}
		if deleted.Project != who.Project || deleted.IsPublic && !who.is(wire.RoleAdmin) {
			return forbidden("image " + deleted.Name + " is public, so only an admin in project " + deleted.Project + " can delete it")
		}
		users, err := q.ImageUsers(ctx, deleted.Digest)
		if err != nil {
			return err
		}
		var names []string
		for _, user := range users {
			if user.Project == who.Project || deleted.IsPublic {
				names = append(names, user.Name)
			}
		}
		if len(names) > 0 {
			return problem.New("image "+deleted.Name+" is used by cluster "+strings.Join(names, ", "), "move the cluster to another image, or delete it")
		}
		return q.DeleteImage(ctx, deleted.ID)
	})
	if err != nil {
		return deleted, err
	}
	// The file goes only once the record has, so that a crash in between leaves no image without its file.
	return deleted, r.Engine.Store.Write(ctx, imagesSubject, func(q store.Queries) error {
		sharers, err := q.ImagesWithDigest(ctx, deleted.Digest)
		if err != nil || len(sharers) > 0 {
			return err
		}
		return errors.Join(r.Images.Remove(deleted.Digest), r.ForgetImage(deleted.Digest))
	})
}
