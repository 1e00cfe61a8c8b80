package starter

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"caravan/internal/client"
	"caravan/internal/image"
)

func (a *app) imageCommand() *cobra.Command {
	return group("image", "Import and look at archives of software", a.imageImportCommand(), a.imageDeleteCommand(),
		a.command("list", "List images", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			images, err := get[[]image.Image](ctx, a, "/images")
			if err != nil {
				return err
			}
			return showList(a, images, newTable("NAME", "TAGS", "SIZE", "IMPORTED"), func(i image.Image) []any {
				return []any{i.Name, i.Tags, byteSize(i.Size), i.CreatedAt}
			})
		}),
		a.completing("/images", a.command("show NAME", "Show an image", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			found, err := get[image.Image](ctx, a, "/images/%s", args[0])
			if err != nil {
				return err
			}
			return a.showImage(found)
		})),
	)
}

func (a *app) showImage(i image.Image) error {
	return a.show(i, func() {
		a.say("Image %s\n%s", i.Name, indent((&table{
			{"id", i.ID}, {"tags", i.Tags}, {"size", byteSize(i.Size)}, {"sha256", i.Digest}, {"programs", i.Programs},
		}).String(), "  "))
	})
}

func (a *app) imageDeleteCommand() *cobra.Command {
	var yes bool
	command := a.command("delete NAME", "Delete an image that no cluster uses", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		found, err := get[image.Image](ctx, a, "/images/%s", args[0])
		if err == nil && !yes {
			err = a.confirm(ctx, "delete image "+found.Name)
		}
		if err == nil {
			_, err = call[image.Image](ctx, a, http.MethodDelete, client.Path("/images/%s", found.ID), nil)
		}
		if err != nil {
			return err
		}
		return a.show(found, func() { a.say("Image %s is deleted.", found.Name) })
	})
	yesFlag(command, &yes)
	return a.completing("/images", command)
}
