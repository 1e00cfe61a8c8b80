package starter

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
	"caravan/internal/wire/plantext"
)

const imagesRoute = wire.ImagePrefix + "/v2/images"

const (
	imagePageSize      = 1000
	maxCompletedImages = 200
)

func (a *app) imageCommand() *cobra.Command {
	show := func(_ context.Context, found image.Image, _ []string) error { return a.showImage(found) }
	return group("image", "Import, find and describe archives of software",
		a.imageImportCommand(),
		a.imageCreateCommand(),
		a.imageListCommand(),
		a.imageSetCommand(),
		a.imageDeleteCommand(),
		a.onImage("show NAME", "Show an image with its properties", cobra.ExactArgs(1), show),
	)
}

// imageAction gets the image that the first argument names, and the other arguments.
type imageAction func(ctx context.Context, found image.Image, rest []string) error

// onImage builds a command whose first argument is an image's name or id.
func (a *app) onImage(use, short string, args cobra.PositionalArgs, action imageAction) *cobra.Command {
	command := a.command(use, short, args, func(ctx context.Context, args []string) error {
		id, err := get[string](ctx, a, "/image-ids/%s", args[0])
		if err != nil {
			return err
		}
		found, err := get[image.Image](ctx, a, imagesRoute+"/%s", id)
		if err != nil {
			return err
		}
		return action(ctx, found, args[1:])
	})
	command.ValidArgsFunction = a.imageNames
	return command
}

func (a *app) imageNames(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	images, _ := a.listImages(command.Context(), url.Values{}, maxCompletedImages)
	var names []string
	for _, i := range images {
		names = append(names, i.Label())
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// listImages follows the pages until it has limit images; 0 means all.
func (a *app) listImages(ctx context.Context, filters url.Values, limit int) ([]image.Image, error) {
	filters.Set("limit", strconv.Itoa(cmp.Or(limit, imagePageSize)))
	var images []image.Image
	next := "/v2/images?" + filters.Encode()
	for next != "" {
		page, err := call[wire.ImagePage](ctx, a, http.MethodGet, wire.ImagePrefix+next, nil)
		if err != nil {
			return images, err
		}
		images = append(images, page.Images...)
		if limit > 0 && len(images) >= limit {
			return images[:limit], nil
		}
		next = page.Next
	}
	return images, nil
}

func (a *app) imageListCommand() *cobra.Command {
	var where, tags []string
	var sort, marker string
	var limit uint16
	run := func(ctx context.Context, _ []string) error {
		filters := url.Values{"where": where, "tag": tags, "sort": {sort}, "marker": {marker}}
		images, err := a.listImages(ctx, filters, int(limit))
		if err != nil {
			return err
		}
		return showList(a, images, newTable("NAME", "ID", "STATUS", "TAGS", "SIZE"), func(i image.Image) []any {
			return []any{i.Label(), i.ID, i.Status, i.Tags, wire.ByteSize(i.Bytes())}
		})
	}
	command := a.command("list", "List images, or those whose metadata match", cobra.NoArgs, run)
	flags := command.Flags()
	flags.StringArrayVar(&where, "where", nil,
		"such as 'mappings[].device_name=/dev/sda1'; may be repeated, and all must hold")
	flags.StringSliceVar(&tags, "tag", nil, "only those with this tag; may be repeated")
	flags.StringVar(&sort, "sort", "name:asc", "keys with :asc or :desc, separated by commas")
	flags.Uint16Var(&limit, "limit", 0, "at most this many")
	flags.StringVar(&marker, "marker", "", "start after the image with this id")
	return command
}

func (a *app) showImage(i image.Image) error {
	properties, err := document.YAML(i.Properties)
	if err != nil {
		return err
	}
	return a.show(i, func() {
		facts := table{
			{"id", i.ID},
			{"status", i.Status},
			{"owner", i.Owner + ", " + i.Visibility},
			{"tags", i.Tags},
			{"size", wire.ByteSize(i.Bytes())},
			{"sha256", i.Digest},
			{"programs", cmp.Or(i.Unusable, cellText(i.Programs))},
		}
		a.say("Image %s\n%s", i.Label(), plantext.Indent(facts.String(), "  "))
		if len(i.Properties) > 0 {
			a.say("Properties\n%s", plantext.Indent(properties, "  "))
		}
	})
}

func (a *app) imageDeleteCommand() *cobra.Command {
	var yes bool
	run := func(ctx context.Context, found image.Image, _ []string) error {
		if !yes {
			if err := a.confirm(ctx, "delete image "+found.Label()); err != nil {
				return err
			}
		}
		if err := a.deleteImage(ctx, found.ID); err != nil {
			return err
		}
		return a.show(found, func() { a.say("Image %s is deleted.", found.Label()) })
	}
	command := a.onImage("delete NAME", "Delete an image that no cluster uses", cobra.ExactArgs(1), run)
	yesFlag(command, &yes)
	return command
}

func (a *app) deleteImage(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, a, http.MethodDelete, client.Path(imagesRoute+"/%s", id), nil)
	return err
}
