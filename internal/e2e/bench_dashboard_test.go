package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func (c *pageClient) measure(b *testing.B, what, path, want string) {
	var seconds, size samples
	for range 15 {
		seconds.time(func() {
			reply, body := c.send(http.MethodGet, c.base+path, "")
			require.Equal(b, http.StatusOK, reply.StatusCode)
			require.Contains(b, body, want)
			size = append(size, float64(len(body))/1000)
		})
	}
	seconds.report(b, what, "s")
	size.report(b, "  its size", "KB")
}

func (p *plane) loggedIn() *pageClient {
	c := p.newPageClient()
	c.send(http.MethodGet, p.dashboardLink(), "")
	return c
}

func BenchmarkDashboardOfAThousandClusters(b *testing.B) {
	p := startPlane(b)
	var files []string
	for i := range 1000 {
		files = append(files, bareFile(fmt.Sprint("c", i), 1, ""))
	}
	for some := range slices.Chunk(files, 100) {
		p.apply(0, strings.Join(some, "---\n"))
	}
	p.loggedIn().measure(b, "the fleet of 1,000 clusters", "", "of 1000")
}

func BenchmarkDashboardOfAThousandNodes(b *testing.B) {
	p := startPlane(b)
	p.apply(0, bareFile("b", 1000, ""))
	c := p.loggedIn()
	testkit.Await(b, "the nodes are graded", func() bool {
		_, body := c.send(http.MethodGet, c.base+"clusters/b", "")
		return strings.Contains(body, "1000 of 1000")
	})
	c.measure(b, "a cluster of 1,000 nodes", "clusters/b", "1000 of 1000")
	c.measure(b, "its table of nodes", "clusters/b/nodes", "of 1000")
}

// The time runs from when a stage that was held is let go, so it includes the workflow's own steps.
func BenchmarkDashboardShowsAStagesEnd(b *testing.B) {
	p := startPlane(b)
	p.apply(0, bareFile("b", 1, ""))
	browser := p.browse()
	var seconds samples
	for count := 2; count < 9; count++ {
		lift := p.inject("b", wire.PhaseSpawn, "hang")
		change := decode[wire.ChangeReply](p, "cluster", "scale", "b", fmt.Sprint("n=", count), "--detach").Change
		browser.Open(changePage(*change))
		p.awaitHang("b", wire.PhaseSpawn)
		browser.Await("Spawn running")
		time.Sleep(time.Duration(count) * 100 * time.Millisecond) // Each run meets the page's refresh at another point.
		seconds.time(func() {
			lift()
			browser.Await("wait for the agents")
		})
		p.ok("cluster", "wait", "b")
	}
	seconds.report(b, "from a stage's end to the browser", "s")
}
