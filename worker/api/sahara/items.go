package sahara

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// itemKind is a kind of the job library's, as the API has it.
type itemKind struct {
	kind string
	// keys names the envelopes of one and of many, in each version.
	v1Keys, v2Keys [2]string
	// fields are those that a request may have beside the common ones, and editable those of them that an update may.
	fields, editable []string
	// check refuses what Sahara's schema does.
	check func(wire.JobItem) error
}

func (k itemKind) keys(c *call) [2]string {
	if c.isV2 && k.v2Keys[0] != "" {
		return k.v2Keys
	}
	return k.v1Keys
}

// itemFields has those of all kinds.
type itemFields struct {
	Name, Description, Type, URL *string
	flagFields
	Credentials, Extra fields
	Mains, Libs        []string
	Interface          []wire.JobParameter
}

type flagFields struct {
	IsPublic    *bool `json:"is_public"`
	IsProtected *bool `json:"is_protected"`
}

func (f flagFields) over(flags wire.Flags) wire.Flags {
	return wire.Flags{IsPublic: *cmp.Or(f.IsPublic, &flags.IsPublic), IsProtected: *cmp.Or(f.IsProtected, &flags.IsProtected)}
}

func (f itemFields) applyTo(item *wire.JobItem) {
	item.Name = *cmp.Or(f.Name, &item.Name)
	item.Description = *cmp.Or(f.Description, &item.Description)
	item.Type = *cmp.Or(f.Type, &item.Type)
	item.URL = *cmp.Or(f.URL, &item.URL)
	item.Flags = f.over(item.Flags)
	credentials := fields{}
	for _, source := range []fields{item.Credentials, f.Credentials, f.Extra} {
		maps.Copy(credentials, source)
	}
	item.Credentials = credentials
}

func (c *call) readItem(allowed []string) (given itemFields, _ error) {
	var body fields
	if err := c.read(&body); err != nil {
		return given, err
	}
	allowed = append([]string{"name", "description", "is_public", "is_protected"}, allowed...)
	var problems problem.List
	for _, key := range slices.Sorted(maps.Keys(body)) {
		if !slices.Contains(allowed, key) {
			problems.Add(key, "this call has no such field", problem.Suggest(key, allowed))
		}
	}
	if len(problems) > 0 {
		return given, problems
	}
	err := decode(document.ValueOf(body), &given)
	return given, err
}

// itemObject takes the binaries that a template may refer to.
func (c *call) itemObject(item wire.JobItem, binaries []wire.JobItem) object {
	shown := c.stamped(item.ID, item.Project, item.CreatedAt, item.UpdatedAt)
	maps.Copy(shown, object{
		"name": item.Name, "description": item.Description, "is_public": item.Flags.IsPublic, "is_protected": item.Flags.IsProtected,
	})
	whole := func(ids []string) []object {
		objects := []object{}
		for _, id := range ids {
			binary := wire.JobItem{Kind: wire.ItemBinary, ID: id}
			if at := slices.IndexFunc(binaries, func(other wire.JobItem) bool { return other.ID == id }); at >= 0 {
				binary = binaries[at]
			}
			objects = append(objects, c.itemObject(binary, nil))
		}
		return objects
	}
	maps.Copy(shown, map[string]object{
		wire.ItemUpload:   {"datasize": item.Bytes},
		wire.ItemBinary:   {"url": item.URL},
		wire.ItemSource:   {"url": item.URL, "type": item.Type},
		wire.ItemTemplate: {"type": item.Type, "mains": whole(item.Mains), "libs": whole(item.Libs), "interface": orEmpty(item.Parameters)},
	}[item.Kind])
	return shown
}

func (k itemKind) objects(c *call, items ...wire.JobItem) (objects []object, _ error) {
	binaries, err := c.Service.JobLibrary.List(c.ctx, c.who, wire.ItemBinary)
	for _, item := range items {
		objects = append(objects, c.itemObject(item, binaries))
	}
	return objects, err
}

func (k itemKind) reply(c *call, item wire.JobItem, err error) error {
	if err != nil {
		return err
	}
	objects, err := k.objects(c, item)
	if err != nil {
		return err
	}
	return c.reply(object{k.keys(c)[0]: objects[0]})
}

func (k itemKind) list(c *call) error {
	items, err := c.Service.JobLibrary.List(c.ctx, c.who, k.kind)
	if err != nil {
		return err
	}
	objects, err := k.objects(c, items...)
	if err != nil {
		return err
	}
	return c.replyList(k.keys(c)[1], objects)
}

func (k itemKind) show(c *call) error {
	item, err := c.Service.JobLibrary.Show(c.ctx, c.who, k.kind, c.id())
	return k.reply(c, item, inPath(err))
}

func (k itemKind) create(c *call) error {
	given, err := c.readItem(k.fields)
	if err != nil {
		return err
	}
	item := wire.JobItem{Kind: k.kind, Mains: given.Mains, Libs: given.Libs, Parameters: given.Interface}
	given.applyTo(&item)
	if err := k.check(item); err != nil {
		return err
	}
	item, err = c.Service.JobLibrary.Add(c.ctx, c.who, item)
	return k.reply(c, item, err)
}

func (k itemKind) update(c *call) error {
	item, err := c.Service.JobLibrary.Show(c.ctx, c.who, k.kind, c.id())
	if err != nil {
		return inPath(err)
	}
	given, err := c.readItem(k.editable)
	if err != nil {
		return err
	}
	given.applyTo(&item)
	if err := k.check(item); err != nil {
		return err
	}
	item, err = c.Service.JobLibrary.Edit(c.ctx, c.who, k.kind, item.ID, given.applyTo)
	return k.reply(c, item, err)
}

func (k itemKind) remove(c *call) error {
	return c.done(inPath(c.Service.JobLibrary.Delete(c.ctx, c.who, k.kind, c.id())))
}

func (k itemKind) download(c *call) error {
	content, err := c.Service.JobLibrary.Download(c.ctx, c.who, k.kind, c.id())
	if err != nil {
		return inPath(err)
	}
	defer content.Close()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	if _, err := io.Copy(c.w, content); err != nil {
		// Or the client would take what it has for the whole.
		panic(http.ErrAbortHandler)
	}
	return nil
}
