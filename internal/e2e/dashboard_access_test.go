package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/testkit/testbrowser"
	"caravan/internal/wire"
)

func TestAReaderSeesAllAndIsOfferedNothingThatWouldBeRefused(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, "policy: {require_approval: true}"))
	change := *decode[wire.ChangeReply](p, "cluster", "scale", "b", "n=2", "--detach").Change
	token := strings.TrimSpace(p.ok("token", "create", "viewer", "--role", wire.RoleReader).stdout)
	b := testbrowser.Start(t)
	b.Excuse("status of 401", "/clusters/b/scale", "/projects/other/", "/clusters/nosuch")

	b.Open(p.status().APIURL + "/dashboard/projects/default/clusters/b/nodes")
	b.Fill("token", "wrong")
	assert.Equal(t, http.StatusUnauthorized, b.Press("\r"))
	b.Inspect("login-refused")
	b.Fill("token", token)
	b.Press("\r")
	b.Await("b-n-001")

	// Every link is followed, once for each path. None is refused, and no page has a form that changes anything.
	const links = `[...document.querySelectorAll("a")].filter(a => a.origin === location.origin).map(a => a.pathname)`
	paths := testbrowser.Evaluate[[]string](b, links)
	for i := 0; i < len(paths); i++ {
		require.Equal(t, http.StatusOK, b.Open(paths[i]), paths[i])
		assert.Zero(t, testbrowser.Evaluate[int](b, `document.querySelectorAll("main form[method=post]").length`), paths[i])
		for _, path := range testbrowser.Evaluate[[]string](b, links) {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	assert.Contains(t, paths, "/dashboard/projects/default/"+changePage(change))
	assert.Equal(t, http.StatusForbidden, b.Open("clusters/b/scale"))
	b.Inspect("forbidden")
	assert.Equal(t, http.StatusNotFound, b.Open("clusters/nosuch"))
	assert.Equal(t, http.StatusForbidden, b.Open("../other/"))

	b.Open("/dashboard/projects/default/" + changePage(change))
	b.Inspect("change-for-a-reader")
	p.ok("token", "revoke", "viewer")
	b.Await("Log in")
	assert.Contains(t, b.Address(), "/dashboard/login")
}

func TestChangesAreApprovedAndRejectedInTheDashboard(t *testing.T) {
	p := startPlane(t)
	p.apply(0, bareFile("b", 1, "policy: {require_approval: true}"))
	b := p.as(wire.RoleMember).browse()

	change := *decode[wire.ChangeReply](p, "cluster", "scale", "b", "n=3", "--detach").Change
	b.Await("waits for approval")
	b.Click(change.Summary)
	b.Fill("reason", "too many")
	b.Click("Reject")
	b.Await("too many")

	b.Click("Fleet")
	change = *decode[wire.ChangeReply](p, "cluster", "scale", "b", "n=2", "--detach").Change
	b.Await("waits for approval")
	b.Inspect("fleet-with-approval")
	b.Click(change.Summary)
	b.Await("b-n-002")
	b.Inspect("change-waiting")
	b.Click("Approve this plan")
	awaitOutcome(b, "succeeded")
	assert.Equal(t, 2, p.show("b").NodeGroups[0].Count)
}

func TestAPageSaysThatTheWorkerIsAwayAndCatchesUp(t *testing.T) {
	p := startPlane(t)
	api, err := url.Parse(p.status().APIURL)
	require.NoError(t, err)
	b := p.browse()
	b.Excuse("net::ERR_")
	b.Await("No clusters yet")

	p.killWorker()
	b.Await("The control plane does not answer")
	b.Inspect("offline")
	p.ok("up", "--detach", "--port", api.Port())
	p.apply(0, bareFile("meanwhile", 1, ""))

	b.Await("meanwhile", "active")
	assert.NotContains(t, b.Text(), "does not answer")
}

// pageClient keeps cookies, as a browser does.
type pageClient struct {
	t testing.TB
	http.Client
	// base is the address of the project's pages.
	base string
}

func (p *plane) newPageClient() *pageClient {
	jar, err := cookiejar.New(nil)
	require.NoError(p.t, err)
	return &pageClient{t: p.t, Client: http.Client{Jar: jar}, base: p.status().APIURL + "/dashboard/projects/default/"}
}

// send takes headers as names and values in turn. It has read the reply's body.
func (c *pageClient) send(method, address, form string, headers ...string) (reply http.Response, body string) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, address, strings.NewReader(form))
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := c.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return *response, string(content)
}

func (c *pageClient) status(method, address, form string, headers ...string) int {
	reply, _ := c.send(method, address, form, headers...)
	return reply.StatusCode
}

func TestALinkLogsInOnceAndOtherSitesGetNothing(t *testing.T) {
	p := startPlane(t)
	p.load("n: {reg.list: [{add: n}, {match: n}]}")
	link := p.dashboardLink()
	c := p.newPageClient()

	_, body := c.send(http.MethodGet, link, "", "Sec-Fetch-Site", "cross-site")
	assert.Contains(t, body, "<h1>Log in")
	reply, body := c.send(http.MethodGet, link+"&next=//example.invalid/", "")
	assert.Contains(t, body, "<h1>Fleet")
	assert.Contains(t, reply.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.Equal(t, http.StatusUnauthorized, p.newPageClient().status(http.MethodGet, link, ""))

	assert.Equal(t, http.StatusForbidden, c.status(http.MethodPost, c.base+"reactor/pause", "", "Sec-Fetch-Site", "same-site"))
	assert.Equal(t, http.StatusForbidden, c.status(http.MethodPost, c.base+"reactor/pause", "", "Origin", "http://example.invalid"))
	assert.Equal(t, wire.ReactorRunning, p.reactorStatus().State)
	_, body = c.send(http.MethodPost, c.base+"new/yaml", "text="+strings.Repeat("x", 8<<20))
	assert.Contains(t, body, "larger than 8 MiB")

	base, err := url.Parse(c.base)
	require.NoError(t, err)
	cookie := c.Jar.Cookies(base)[0].String()
	c.send(http.MethodPost, p.status().APIURL+"/dashboard/logout", "")
	_, body = p.newPageClient().send(http.MethodGet, c.base, "", "Cookie", cookie)
	assert.Contains(t, body, "<h1>Log in")
}

func TestAStaleOrRepeatedFormDoesNoHarm(t *testing.T) {
	p := startPlane(t)
	twoGroups := strings.Replace(bareFile("b", 1, ""), "}]", "}, {name: m, count: 1}]", 1)
	p.apply(0, twoGroups+"---\n"+bareFile("other", 1, ""))
	member := p.as(wire.RoleMember).browse()
	member.Open("clusters/b/edit")
	member.Fill("description", "new")
	member.Click("Preview")
	member.Await("may preview this, but not run it")
	b := p.browse()
	b.Excuse("status of 422")

	b.Open("clusters/b/yaml")
	b.Fill("text", bareFile("other", 2, ""))
	b.Click("Preview")
	b.Await("only for cluster b")
	b.Open("clusters/b/yaml")
	p.ok("cluster", "delete", "b", "--yes")
	p.apply(0, twoGroups)
	b.Click("Preview")
	b.Await("has changed since it was opened")

	b.Open("clusters/b/scale")
	p.ok("cluster", "scale", "b", "n=2")
	b.Fill("count-m", "2")
	b.Click("Preview")
	assert.NotContains(t, b.Text(), "b-n-002")
	const sendTwice = `(form => { const body = new FormData(form); body.set("step", "run"); window.sent = fetch(form.action, {method: "POST", body})
		.then(() => fetch(form.action, {method: "POST", body})).then(reply => document.body.append(reply.url)); return true })
		(document.querySelector("main form"))`
	testbrowser.Evaluate[bool](b, sendTwice)
	b.Await("/changes/")
	assert.Equal(t, 3, p.lastChange("b").Number)
}
