package starter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"caravan/internal/problem"
	"caravan/internal/sys/archive"
	"caravan/internal/wire"
)

func isURL(source string) bool {
	return strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://")
}

// openArchive streams the source through this process, so the control plane never fetches a URL on a user's word.
func openArchive(ctx context.Context, source string) (_ io.ReadCloser, size int64, _ error) {
	if isURL(source) {
		return download(ctx, source)
	}
	info, err := os.Stat(source)
	if err != nil {
		return nil, 0, unreadable(source, err)
	}
	if info.IsDir() {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(archive.Pack(source, writer)) }()
		return reader, 0, nil
	}
	file, err := os.Open(source)
	if err != nil {
		return nil, 0, unreadable(source, err)
	}
	return file, info.Size(), nil
}

func download(ctx context.Context, address string) (_ io.ReadCloser, size int64, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, 0, problem.New(err.Error(), "check the URL")
	}
	// Otherwise Go would unpack a file served with Content-Encoding: gzip, and its checksum would not match.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, 0, problem.New(err.Error(), "check the URL")
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, 0, problem.New(request.URL.Redacted()+" answers "+response.Status, "check the URL")
	}
	return response.Body, response.ContentLength, nil
}

// sourceReader draws a progress bar, and marks the source's own failures,
// which would otherwise look like the control plane's.
type sourceReader struct {
	from io.Reader
	name string
	// size is 0 or less if it is not known.
	size, read int64
	bar        io.Writer
	drawn      time.Time
}

func (r *sourceReader) Read(p []byte) (int, error) {
	count, err := r.from.Read(p)
	r.read += int64(count)
	if r.bar != nil && time.Since(r.drawn) > redrawInterval {
		r.draw()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreadable(r.name, err)
	}
	return count, err
}

func (r *sourceReader) draw() {
	const width = 30
	r.drawn = time.Now()
	line := wire.ByteSize(r.read)
	if r.size > 0 {
		filled := strings.Repeat("=", int(min(width, width*r.read/r.size)))
		line = fmt.Sprintf("[%-*s] %s of %s", width, filled, line, wire.ByteSize(r.size))
	}
	fmt.Fprint(r.bar, clearLine+line)
}

func (r *sourceReader) finish() {
	if r.bar != nil {
		fmt.Fprint(r.bar, clearLine)
	}
}
