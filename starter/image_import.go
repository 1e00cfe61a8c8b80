package starter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/sys/pattern"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

var sha256Hex = pattern.New(`^[0-9a-f]{64}$`)

func (a *app) imageImportCommand() *cobra.Command {
	var metadata metadataFlags
	var checksum string
	run := func(ctx context.Context, args []string) error {
		digest := strings.TrimPrefix(strings.ToLower(checksum), "sha256:")
		needsDigest := digest != "" || isURL(args[0])
		if needsDigest && !sha256Hex.MatchString(digest) {
			return problem.New("--checksum: a download needs its SHA-256, as 64 hex digits",
				"take it from the publisher's checksum file")
		}
		source, size, err := openArchive(ctx, args[0])
		if err != nil {
			return err
		}
		defer source.Close()
		if err := image.CheckSize(size); err != nil {
			return problem.List{{File: args[0], Cause: err.Error(), Fix: "leave some of it out"}}
		}
		data := &sourceReader{from: source, name: args[0], size: size}
		if isTerminal(a.stderr) {
			data.bar = a.stderr
		}
		return a.storeImage(ctx, metadata, data, url.Values{"sha256": {digest}, "archive": {"true"}})
	}
	command := a.command("import FILE|DIR|URL --name NAME", "Import a tar file, a directory or a download as an image",
		cobra.ExactArgs(1), run)
	metadata.bind(command)
	command.Flags().StringVar(&checksum, "checksum", "", "the archive's SHA-256; required for a URL")
	return command
}

func (a *app) imageCreateCommand() *cobra.Command {
	var metadata metadataFlags
	run := func(ctx context.Context, _ []string) error {
		return a.storeImage(ctx, metadata, &sourceReader{from: strings.NewReader(""), name: "the image"}, nil)
	}
	command := a.command("create --name NAME", "Make an image that has metadata and no data, to boot from a snapshot",
		cobra.NoArgs, run)
	metadata.bind(command)
	return command
}

// storeImage is safe to repeat: it takes up an image that an earlier try left queued,
// and only adds metadata to one with the same data.
func (a *app) storeImage(ctx context.Context, metadata metadataFlags, data *sourceReader, checks url.Values) error {
	fields, err := metadata.fields(a)
	if err != nil {
		return err
	}
	name := fields["name"].Text()
	if name == "" {
		return problem.New("the image has no name", "pass --name")
	}
	stored, err := a.ownImage(ctx, name)
	if err != nil {
		return err
	}
	switch {
	case stored.ID == "":
		stored, err = a.createImage(ctx, fields, data, checks)
		fields = nil // the new image has them already
	case stored.Status == image.Queued:
		err = a.uploadImage(ctx, stored.ID, data, checks)
	default:
		err = a.importAgain(ctx, stored, data, checks.Get("sha256"))
	}
	if err != nil {
		return err
	}
	stored, err = a.patchImage(ctx, stored.ID, additions(fields, metadata.tags))
	if err != nil {
		return err
	}
	return a.showImage(stored)
}

// createImage deletes the new image again if its data cannot be stored.
func (a *app) createImage(
	ctx context.Context, fields map[string]document.Value, data *sourceReader, checks url.Values,
) (image.Image, error) {
	fields["disk_format"] = `"raw"`
	fields["container_format"] = `"compressed"`
	fields["tags"] = cmp.Or(fields["tags"], "[]")
	created, err := call[image.Image](ctx, a, http.MethodPost, imagesRoute, fields)
	if err != nil {
		return image.Image{}, err
	}
	if err := a.uploadImage(ctx, created.ID, data, checks); err != nil {
		_ = a.deleteImage(context.WithoutCancel(ctx), created.ID)
		return image.Image{}, err
	}
	return created, nil
}

// ownImage returns the project's image of a name, or one without an id.
func (a *app) ownImage(ctx context.Context, name string) (image.Image, error) {
	status, err := get[wire.ServerStatus](ctx, a, "/status")
	if err != nil {
		return image.Image{}, err
	}
	images, err := a.listImages(ctx, url.Values{"name": {"eq:" + name}, "owner": {status.Project}}, 1)
	if err != nil || len(images) == 0 {
		return image.Image{}, err
	}
	return images[0], nil
}

func (a *app) uploadImage(ctx context.Context, id string, data *sourceReader, checks url.Values) error {
	defer data.finish()
	_, err := call[struct{}](ctx, a, http.MethodPut, client.Path(imagesRoute+"/%s/file?", id)+checks.Encode(), data)
	if err == nil {
		return nil
	}
	if problems, ok := problem.From(err); ok {
		return problems.Err()
	}
	return fmt.Errorf("%s: %w", data.name, err)
}

// importAgain sends the data only if the control plane's copy is damaged.
func (a *app) importAgain(ctx context.Context, stored image.Image, data *sourceReader, checksum string) error {
	check, err := a.checkFiles(ctx, stored.ID)
	if err != nil {
		return err
	}
	isOtherData := checksum != "" && checksum != stored.Digest
	if len(check.Damaged) == 0 || isOtherData {
		return checkSameData(stored, data, checksum)
	}
	defer data.finish()
	route := client.Path(imagesRoute+"/%s/repair", stored.ID)
	if _, err := call[struct{}](ctx, a, http.MethodPut, route, data); err != nil {
		return err
	}
	a.note("The stored file of image %s was damaged, and is mended.", stored.Label())
	return nil
}

func checkSameData(stored image.Image, data *sourceReader, checksum string) error {
	defer data.finish()
	hash := sha256.New()
	if _, err := io.Copy(hash, data); err != nil {
		return err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	failsChecksum := checksum != "" && checksum != digest
	if digest != stored.Digest || failsChecksum {
		return problem.New("image "+stored.Label()+" already exists with other content",
			"choose another name, or delete that image first")
	}
	return nil
}
