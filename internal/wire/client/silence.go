package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"caravan/internal/sys/wait"
)

// usualPatience is how long a call waits before it asks whether the worker lives, and how long that question then waits.
const usualPatience = 30 * time.Second

var errSilent = errors.New("it has stopped responding")

// watch returns a context that ends if the worker is paused or cut off. A time-out could not tell that from a call that takes long.
func (c Client) watch(ctx context.Context) (watched context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	patience := cmp.Or(c.Patience, usualPatience)
	go func() {
		for wait.Sleep(ctx, patience) {
			if c.isSilent(ctx, patience) {
				cancel(errSilent)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// isSilent is false of a worker that refuses connections, which may be finishing its calls before it stops.
func (c Client) isSilent(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.URL, "/")+"/healthz", nil)
	if err != nil {
		return false
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err == nil {
		_ = response.Body.Close()
	}
	return errors.Is(err, context.DeadlineExceeded)
}

// watchedBody ends the watch when it is closed.
type watchedBody struct {
	io.ReadCloser
	stop func()
}

func (b watchedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}
