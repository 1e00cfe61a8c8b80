package sahara

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/problem"
)

// The properties in which Sahara has kept its registry.
const (
	userProperty        = "_sahara_username"
	descriptionProperty = "_sahara_description"
)

// systemImageID stands for the image "system", since `cluster create` insists on an image.
const systemImageID = "00000000-0000-8000-8000-000000000000"

const maxImagesListed = 10_000

func imageRows() []row {
	return []row{
		{"list-images", "GET /images", "=", reader, (*call).listImages},
		{"list-images", "GET /images/detail", "=", reader, (*call).listImages},
		{"get-image", "GET /images/{id}", "=", reader, (*call).showImage},
		{"register-image", "POST /images/{id}", "=", member, (*call).registerImage},
		{"unregister-image", "DELETE /images/{id}", "=", member, (*call).unregisterImage},
		{"tag-image", "POST /images/{id}/tag", "", member, retag(func(has, given []string) []string { return append(has, given...) })},
		{"untag-image", "POST /images/{id}/untag", "", member, retag(without)},
		{"get-image-tags", "", "GET /images/{id}/tags", reader, (*call).showImage},
		{"set-image-tags", "", "PUT /images/{id}/tags", member, retag(func(_, given []string) []string { return given })},
		{"clear-image-tags", "", "DELETE /images/{id}/tags", member, (*call).clearTags},
	}
}

func without(has, given []string) []string {
	return slices.DeleteFunc(has, func(tag string) bool { return slices.Contains(given, tag) })
}

func systemImage() image.Image {
	system := image.New(systemImageID, "")
	system.Name = new(image.System)
	system.Status = image.Active
	system.Properties[descriptionProperty] = document.ValueOf("Whatever is installed on the nodes")
	return system
}

func imageObject(i image.Image) object {
	property := func(name string) string {
		if i.Properties[name].IsNull() {
			return ""
		}
		return i.Properties[name].Text()
	}
	return object{
		"id": i.ID, "name": i.Label(), "username": property(userProperty), "description": property(descriptionProperty),
		"tags": orEmpty(i.Tags), "status": i.Status, "metadata": i.Properties, "created": i.CreatedAt, "updated": i.UpdatedAt,
		"minDisk": i.MinDisk, "minRam": i.MinRAM, "progress": 100,
	}
}

// listImages takes an image with tags for registered. A search by name finds the others too, since `image register` begins with one.
func (c *call) listImages() error {
	query := c.r.URL.Query()
	matches := func(i image.Image) bool {
		isRegistered := len(i.Tags) > 0 || !i.Properties[userProperty].IsNull() || i.ID == systemImageID
		hasTags := len(without(slices.Clone(query["tags"]), i.Tags)) == 0
		return (isRegistered || i.Label() == query.Get("name")) && hasTags && strings.Contains(i.Label(), query.Get("name"))
	}
	found, err := c.Service.Images.Search(c.ctx, c.who, image.Search{Accept: matches, Limit: maxImagesListed}, "")
	if err != nil {
		return err
	}
	list := []object{}
	for _, i := range append(found, systemImage()) {
		if matches(i) {
			list = append(list, imageObject(i))
		}
	}
	return c.reply(object{"images": list})
}

func (c *call) findImage() (image.Image, error) {
	if c.id() == systemImageID {
		return systemImage(), nil
	}
	found, err := c.Service.Images.Show(c.ctx, c.who, c.id())
	return found, inPath(err)
}

func (c *call) showImage() error {
	found, err := c.findImage()
	if err != nil {
		return err
	}
	return c.replyImage(found)
}

// replyImage repeats the fields beside the envelope, where the client of version 2 looks for them.
func (c *call) replyImage(i image.Image) error {
	reply := imageObject(i)
	reply["image"] = imageObject(i)
	if c.r.Method == http.MethodPut {
		writeJSON(c.w, http.StatusOK, reply)
		return nil
	}
	return c.reply(reply)
}

func (c *call) patchImage(patch ...image.Operation) (image.Image, error) {
	if c.id() == systemImageID {
		return image.Image{}, badRequest("UPDATE_FAILED", "the image system is built in, and cannot be changed")
	}
	patched, err := c.Service.Images.Patch(c.ctx, c.who, c.id(), patch)
	return patched, inPath(err)
}

func setting(name string, value any) image.Operation {
	return image.Operation{Op: "add", Path: image.Pointer(name), Value: document.ValueOf(value)}
}

func (c *call) registerImage() error {
	var body struct{ Username, Description string }
	if err := c.read(&body); err != nil {
		return err
	}
	if body.Username == "" {
		return required("username")
	}
	registered, err := c.patchImage(setting(userProperty, body.Username), setting(descriptionProperty, body.Description))
	if err != nil {
		return err
	}
	return c.replyImage(registered)
}

func required(field string) error {
	return problem.List{{Path: field, Cause: "this field is required", Fix: "add it"}}
}

func (c *call) unregisterImage() error {
	found, err := c.findImage()
	if err != nil {
		return err
	}
	patch := []image.Operation{setting("tags", []string{})}
	for _, name := range []string{userProperty, descriptionProperty} {
		if _, isSet := found.Properties[name]; isSet {
			patch = append(patch, image.Operation{Op: "remove", Path: image.Pointer(name)})
		}
	}
	_, err = c.patchImage(patch...)
	return c.done(err)
}

func (c *call) clearTags() error {
	_, err := c.patchImage(setting("tags", []string{}))
	return c.done(err)
}

func retag(combine func(has, given []string) []string) func(*call) error {
	return func(c *call) error {
		found, err := c.findImage()
		if err != nil {
			return err
		}
		var body struct{ Tags []string }
		if err := c.read(&body); err != nil {
			return err
		}
		tagged, err := c.patchImage(setting("tags", orEmpty(combine(found.Tags, body.Tags))))
		if err != nil {
			return err
		}
		return c.replyImage(tagged)
	}
}

// imageID returns the id of the image that a reference means, the reference if it means none, or nil if it is empty.
func (c *call) imageID(reference string) any {
	switch reference {
	case "":
		return nil
	case image.System:
		return systemImageID
	}
	id, _ := c.Service.Images.Resolve(c.ctx, c.who, reference)
	return cmp.Or(id, reference)
}
