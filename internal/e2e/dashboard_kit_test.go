package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/stretchr/testify/require"

	"caravan/internal/testkit/testbrowser"
	"caravan/internal/wire"
)

// markup would run, and show in the console, if a page took it for more than text.
const markup = `<img src=x onerror="console.error(1)"><script>console.error(2)</script>`

func projectPages() []string {
	return []string{"", "jobs", "templates", "images", "scripts", "machines", "reactor", "reactor/events", "audit"}
}

func clusterTabs() []string {
	return []string{"", "/nodes", "/health", "/logs", "/changes", "/settings", "/revisions", "/backups", "/jobs", "/scripts", "/operations"}
}

func changePage(change wire.Change) string {
	return fmt.Sprintf("clusters/%s/changes/%s/%d", change.Cluster, change.ClusterUID, change.Number)
}

// dashboardLink leads through a proxy on loopback if the control plane is in a network of its own.
func (p *plane) dashboardLink() string {
	link, err := url.Parse(strings.TrimSpace(p.ok("dashboard", "--print").stdout))
	require.NoError(p.t, err)
	if p.dial != nil {
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: link.Scheme, Host: link.Host})
		proxy.Transport = &http.Transport{DialContext: p.dial}
		// The test's own goroutine is in that network too, and the browser is not.
		started := make(chan *httptest.Server)
		go func() { started <- httptest.NewServer(proxy) }()
		server := <-started
		p.t.Cleanup(server.Close)
		link.Host = server.Listener.Addr().String()
	}
	return link.String()
}

// browse returns a browser that is logged in, and shows the fleet.
func (p *plane) browse() *testbrowser.Browser {
	link := p.dashboardLink()
	b := testbrowser.Start(p.t)
	require.Equal(p.t, http.StatusOK, b.Open(link))
	b.Await("Fleet")
	return b
}

// tour opens and inspects pages, and returns all their text.
func (p *plane) tour(b *testbrowser.Browser, state, prefix string, paths []string) string {
	p.t.Helper()
	var text strings.Builder
	for _, path := range paths {
		require.Equal(p.t, http.StatusOK, b.Open("./"+prefix+path), "%s: %s", path, b.Text())
		b.Inspect(state + "-" + strings.ReplaceAll(prefix+path, "/", "-"))
		text.WriteString(b.Text())
	}
	return text.String()
}

// previewAndRun sends a form, and runs its plan if that shows some texts.
func previewAndRun(b *testbrowser.Browser, texts ...string) {
	b.Click("Preview")
	b.Await(texts...)
	b.Click("Run this plan")
}

// awaitOutcome waits on the page of a change.
func awaitOutcome(b *testbrowser.Browser, state string) { b.Await(state + "\nOpen in Temporal") }
