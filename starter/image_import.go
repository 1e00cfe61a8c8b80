package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"caravan/internal/archive"
	"caravan/internal/client"
	"caravan/internal/image"
	"caravan/internal/problem"
)

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (a *app) imageImportCommand() *cobra.Command {
	var wanted image.Image
	command := a.command("import FILE|DIR|URL --name NAME", "Import a tar file, a directory or a download as an image", cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
		problems := wanted.Validate()
		digest := strings.TrimPrefix(strings.ToLower(wanted.Digest), "sha256:")
		if digest != "" && !sha256Hex.MatchString(digest) || digest == "" && isURL(args[0]) {
			problems.Add("--checksum", "a download needs its SHA-256, as 64 hex digits", "take it from the publisher's checksum file")
		}
		if err := problems.Err(); err != nil {
			return err
		}
		source, err := openArchive(ctx, args[0])
		if err != nil {
			return err
		}
		defer source.Close()
		query := url.Values{"tag": wanted.Tags, "sha256": {digest}, "public": {strconv.FormatBool(wanted.IsPublic)}}
		imported, err := call[image.Image](ctx, a, http.MethodPut, client.Path("/images/%s?", wanted.Name)+query.Encode(), sourceReader{source, args[0]})
		if problems, ok := problem.From(err); ok {
			return problems
		}
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return a.showImage(imported)
	})
	command.Flags().StringVar(&wanted.Name, "name", "", "the image's name")
	command.Flags().StringSliceVar(&wanted.Tags, "tag", nil, "a tag; clusters choose the newest image tagged with their plugin's name and version")
	command.Flags().StringVar(&wanted.Digest, "checksum", "", "the archive's SHA-256; required for a URL")
	command.Flags().BoolVar(&wanted.IsPublic, "public", false, "let all projects use it (admins only)")
	_ = command.MarkFlagRequired("name")
	return command
}

func isURL(source string) bool {
	return strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://")
}

// openArchive streams the source through this process, so the control plane never fetches a URL on a user's word.
func openArchive(ctx context.Context, source string) (io.ReadCloser, error) {
	if isURL(source) {
		return download(ctx, source)
	}
	info, err := os.Stat(source)
	if err != nil {
		return nil, unreadable(source, err)
	}
	if info.IsDir() {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(archive.Pack(source, writer)) }()
		return reader, nil
	}
	file, err := os.Open(source)
	if err != nil {
		return nil, unreadable(source, err)
	}
	return file, nil
}

func download(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, problem.New(err.Error(), "check the URL")
	}
	// Otherwise Go would unpack a file served with Content-Encoding: gzip, and its checksum would not match.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, problem.New(err.Error(), "check the URL")
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(problem.New(request.URL.Redacted()+" answers "+response.Status, "check the URL"), response.Body.Close())
	}
	return response.Body, nil
}

// sourceReader marks the source's own failures, which would otherwise look like the control plane's.
type sourceReader struct {
	from io.Reader
	name string
}

func (r sourceReader) Read(p []byte) (int, error) {
	count, err := r.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable(r.name, err)
	}
	return count, err
}
