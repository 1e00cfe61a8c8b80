package e2e

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"caravan/internal/sys/wait"
	"caravan/internal/testkit/testcloud"
)

func BenchmarkThreeServersBesideBareCreates(b *testing.B) {
	s := newCloudSite(b)
	nova := s.nova()
	request := servers.CreateOpts{
		Name: "bare", FlavorRef: "1", ImageRef: s.values("image show guest", "id")[0],
		Networks: []servers.Network{{UUID: s.values("network show private", "id")[0]}},
	}
	var ours, theirs samples
	// The first round warms the cloud up.
	for range 6 {
		ours.time(func() { s.apply(0, inCloud(bareFile("c", 3, "soak_seconds: 0"), "", "")) })
		s.ok("cluster", "delete", "c", "--yes")
		theirs.time(func() {
			var creates errgroup.Group
			for range 3 {
				creates.Go(func() error { return createServer(b.Context(), nova, request) })
			}
			require.NoError(b, creates.Wait())
		})
		for _, id := range s.values("server list -n", "ID") {
			require.NoError(b, servers.ForceDelete(b.Context(), nova, id).ExtractErr())
		}
		s.awaitEmptyCloud()
	}
	ours, theirs = ours[1:], theirs[1:]
	ours.report(b, "Caravan, until the agents answer", "s")
	theirs.report(b, "Bare creates, until ACTIVE", "s")
	ours.against(theirs, excess).report(b, "Caravan's excess", "s")
}

func (s *cloudSite) nova() *gophercloud.ServiceClient {
	client, err := openstack.NewClient(testcloud.Keystone + "/v3")
	require.NoError(s.t, err)
	client.HTTPClient = http.Client{Transport: &http.Transport{DialContext: s.dial}}
	login := gophercloud.AuthOptions{Username: "demo", Password: "secret", DomainName: "Default", TenantName: "demo"}
	require.NoError(s.t, openstack.Authenticate(s.t.Context(), client, login))
	nova, err := openstack.NewComputeV2(client, gophercloud.EndpointOpts{})
	require.NoError(s.t, err)
	return nova
}

func createServer(ctx context.Context, nova *gophercloud.ServiceClient, request servers.CreateOpts) error {
	server, err := servers.Create(ctx, nova, request, nil).Extract()
	for err == nil && server.Status != "ACTIVE" && wait.Sleep(ctx, 250*time.Millisecond) {
		server, err = servers.Get(ctx, nova, server.ID).Extract()
	}
	return err
}
