package starter

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"caravan/internal/control/config"
	"caravan/internal/control/home"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// app is one run of the command line.
type app struct {
	stdin          *os.File
	stdout, stderr *os.File
	answers        *bufio.Reader
	format         string
	project        string
	https          *http.Client
	// running is set once a command's arguments have been accepted.
	running bool
	// changesNothing is set for a preview, or a command that only looks.
	changesNothing bool
}

func newApp(stdin, stdout, stderr *os.File) *app {
	return &app{stdin: stdin, stdout: stdout, stderr: stderr, answers: bufio.NewReader(stdin)}
}

var errDown = fmt.Errorf("%w; start it with `caravan up --detach`", client.ErrUnreachable)

// client finds the control plane: at CARAVAN_URL, or else the one of CARAVAN_HOME.
func (a *app) client() (client.Client, error) {
	c := client.Client{
		URL:     os.Getenv("CARAVAN_URL"),
		Token:   strings.TrimSpace(os.Getenv("CARAVAN_TOKEN")),
		Project: a.project,
	}
	if c.URL != "" {
		if isRemoteWithoutTLS(c.URL) {
			return c, problem.New("CARAVAN_URL would send the token to another machine without TLS", "write https://")
		}
		return a.trusting(c, os.Getenv("CARAVAN_CA_FILE"))
	}
	h, err := home.Find()
	if err != nil {
		return c, err
	}
	running, up := h.Running()
	if !up {
		return c, errDown
	}
	c.URL = running.Status.APIURL
	if c.Token == "" {
		token, err := document.ReadText(cmp.Or(running.Status.TokenFile, h.Path(home.TokenFile)))
		if err != nil {
			return c, fmt.Errorf("reading the token: %w", err)
		}
		c.Token = strings.TrimSpace(token)
	}
	return a.trusting(c, cmp.Or(os.Getenv("CARAVAN_CA_FILE"), running.CAFile))
}

func isRemoteWithoutTLS(address string) bool {
	remote, err := url.Parse(address)
	return err == nil && remote.Scheme == "http" && !config.Loopback(remote.Host)
}

// trusting has a client trust the CAs in a file rather than the system's.
func (a *app) trusting(c client.Client, caFile string) (_ client.Client, err error) {
	if caFile != "" && a.https == nil {
		a.https, err = client.Trusting(caFile)
	}
	c.HTTP = a.https
	return c, err
}

func call[Reply any](ctx context.Context, a *app, method, path string, body any) (reply Reply, err error) {
	c, err := a.client()
	if err != nil {
		return reply, err
	}
	reply, err = client.Call[Reply](ctx, c, method, path, body)
	if method != http.MethodGet && !a.changesNothing && mayHaveArrived(err) {
		err = lostAnswer{err}
	}
	return reply, err
}

func get[Reply any](ctx context.Context, a *app, format string, args ...any) (Reply, error) {
	return call[Reply](ctx, a, http.MethodGet, client.Path(format, args...), nil)
}

// refusedWith reports whether the API has refused a call with an HTTP status.
func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[*wire.Error](err)
	return ok && refusal.Status == status
}
