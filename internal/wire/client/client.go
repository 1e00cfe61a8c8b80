// Package client calls Caravan's HTTP API.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"caravan/internal/wire"
)

// ErrUnreachable means that the control plane did not answer.
var ErrUnreachable = errors.New("the control plane does not answer")

// Client calls one control plane with one token.
type Client struct {
	URL   string
	Token string
	// Project, if set, replaces the token's own.
	Project string
	// HTTP, if set, replaces the default client.
	HTTP *http.Client
	// Patience, if set, replaces the 30 s after which a call checks that the worker still responds.
	Patience time.Duration
}

// Path builds a route from a format, with the arguments escaped.
func Path(format string, args ...any) string {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			// Dots are escaped too, or "." and ".." would be read as steps in the path.
			args[i] = strings.NewReplacer("+", "%20", ".", "%2E").Replace(url.QueryEscape(text))
		}
	}
	return fmt.Sprintf(format, args...)
}

// Get fetches JSON.
func Get[Reply any](ctx context.Context, c Client, path string) (Reply, error) {
	return Call[Reply](ctx, c, http.MethodGet, path, nil)
}

// Call sends a body, which is a stream or else a value to encode as JSON, and decodes the reply.
func Call[Reply any](ctx context.Context, c Client, method, path string, body any) (reply Reply, err error) {
	stream, err := c.Open(ctx, method, path, body)
	if err != nil {
		return reply, err
	}
	defer stream.Close()
	if err := json.NewDecoder(stream).Decode(&reply); err != nil && stream != http.NoBody {
		return reply, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return reply, nil
}

// Open sends a call and returns the body of its reply. A refusal is a *wire.Error.
func (c Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	ctx, stop := c.watch(ctx)
	reply, err := c.send(ctx, method, path, body)
	if err != nil || reply == http.NoBody {
		stop()
		return reply, err
	}
	return watchedBody{reply, stop}, nil
}

func (c Client) send(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	content, isStream := body.(io.Reader)
	contentType := "application/octet-stream"
	if !isStream && body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(encoded)
		contentType = "application/json"
	}
	if method == http.MethodPatch {
		contentType = wire.PatchMediaType
	}
	if !strings.HasPrefix(path, wire.ImagePrefix+"/") {
		path = wire.APIPrefix + path
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", contentType)
	if c.Project != "" {
		request.Header.Set(wire.ProjectHeader, c.Project)
	}
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if distrust, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("%s is not trusted: %w; set CARAVAN_CA_FILE to the ca.crt in a worker's home, and call a name that is in its api.url",
			c.URL, distrust.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, c.URL, errors.Unwrap(err))
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &wire.Error{Status: response.StatusCode, Message: c.URL + " answers " + response.Status}
	// The image API wraps its refusals.
	err = json.NewDecoder(response.Body).Decode(&struct {
		*wire.Error
		Wrapped *wire.Error `json:"error"`
	}{refusal, refusal})
	// A worker says so when it is going down or has lost its database. A load balancer says it in a page of its own.
	if response.StatusCode == http.StatusServiceUnavailable || err != nil && response.StatusCode >= http.StatusBadGateway {
		return nil, fmt.Errorf("%w: %s", ErrUnreachable, refusal.Message)
	}
	return nil, refusal
}
