package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"caravan/agent/protocol"
)

var (
	errRefused  = errors.New("the server refuses")
	errReleased = fmt.Errorf("%w: the node has been released", errRefused)
)

// uplink is the agent's way to the workers.
type uplink struct {
	stateDir string
	address  string
	identity *identity
	client   atomic.Pointer[http.Client]
	renewing sync.Mutex
}

// connect returns an uplink that has a certificate, enrolling first if need be.
func connect(ctx context.Context, stateDir string, config protocol.Config) (*uplink, error) {
	id, err := loadIdentity(stateDir)
	if err != nil {
		return nil, err
	}
	link := &uplink{stateDir: stateDir, address: config.Address, identity: id}
	if id.credentials.Load() == nil {
		if err := link.enrol(ctx, config.Token); err != nil {
			return nil, fmt.Errorf("enrolling: %w", err)
		}
	}
	link.dialWith(id.clientConfig())
	return link, nil
}

// dialWith has all later calls made over new connections, with other settings.
func (u *uplink) dialWith(config *tls.Config) {
	earlier := u.client.Swap(&http.Client{Transport: &http.Transport{
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   20 * time.Second,
		ResponseHeaderTimeout: 30 * time.Second,
	}})
	if earlier != nil {
		earlier.CloseIdleConnections()
	}
}

func (u *uplink) post(ctx context.Context, route string, request, reply any) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	body, err := u.send(ctx, http.MethodPost, route, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	defer body.Close()
	return json.NewDecoder(io.LimitReader(body, protocol.MaxMessageBytes)).Decode(reply)
}

func (u *uplink) putArchived(ctx context.Context, name string, content io.Reader) error {
	body, err := u.send(ctx, http.MethodPut, protocol.RouteArchive+name, content)
	if err != nil {
		return err
	}
	return body.Close()
}

// downloader reads what workers serve by name under a route.
// If the worker dies on the way, a download goes on from the same byte once one is back.
func (u *uplink) downloader(route string) func(ctx context.Context, name string) io.ReadCloser {
	return func(ctx context.Context, name string) io.ReadCloser {
		return &resumingReader{ctx: ctx, open: func(offset int64) (io.ReadCloser, error) {
			return u.send(ctx, http.MethodGet, fmt.Sprintf("%s%s?offset=%d", route, name, offset), nil)
		}}
	}
}

func (u *uplink) send(ctx context.Context, method, route string, body io.Reader) (io.ReadCloser, error) {
	// Read each time, because the provider rewrites it when the workers move to another port.
	config, err := readConfig(u.stateDir)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://"+config.Server+route, body)
	if err != nil {
		return nil, err
	}
	response, err := u.client.Load().Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, errorOf(response)
}

// errorOf tells a refusal, which is final, from a failure that may pass.
func errorOf(response *http.Response) error {
	const maxReasonBytes = 4096
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReasonBytes))
	reason := strings.TrimSpace(string(body))
	switch status := response.StatusCode; {
	case status == http.StatusGone:
		return errReleased
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", errRefused, reason)
	}
	return fmt.Errorf("%s: %s", response.Status, reason)
}
