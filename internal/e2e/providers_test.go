package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
	"caravan/internal/control/home"
	"caravan/internal/provider"
	"caravan/internal/provider/local"
	"caravan/internal/provider/openstack"
	"caravan/internal/provider/providertest"
	"caravan/internal/provider/ssh"
	"caravan/internal/sys/proc"
	"caravan/internal/testkit/testnet"
)

const absentWorker = testnet.Hub + ":7173"

func builtProgram(name string) (string, error) { return checkout("bin", name), nil }

func TestTheLocalProviderKeepsTheContract(t *testing.T) {
	t.Parallel()
	p := preparePlane(t)
	providertest.Check(t, providertest.Subject{
		New: func() provider.Provider {
			return &local.Provider{
				Dir: p.home.Path(home.NodesDir), ImageCache: t.TempDir(), Volumes: t.TempDir(),
				Agent: checkout("bin", "caravan-agent"), Server: "127.0.0.1:1",
			}
		},
		Complete: func(order provider.Order) provider.Order { return order },
		Count: func() (nodes int) {
			for id := range proc.Marked(protocol.NodeIDVariable) {
				if strings.HasSuffix(id, providertest.First) || strings.HasSuffix(id, providertest.Second) {
					nodes++
				}
			}
			return nodes
		},
	})
}

func TestTheSSHProviderKeepsTheContract(t *testing.T) {
	t.Parallel()
	if !testnet.Enclose(t) {
		return
	}
	s := newSite(t, 2)
	s.addAll("h1", "h2")
	s.ok("down")
	records := s.store()
	used := 0
	providertest.Check(t, providertest.Subject{
		New: func() provider.Provider {
			return &ssh.Provider{Store: records, FindProgram: builtProgram, Server: absentWorker, CADigest: func() string { return "" }}
		},
		Complete: func(order provider.Order) provider.Order {
			used++
			order.Host = fmt.Sprint("h", used)
			require.NoError(t, records.ReserveHost(t.Context(), order.Project, order.Host, cluster.NodeID(order.Owner, order.Name)))
			return order
		},
		Count: func() (nodes int) {
			for name, h := range s.hosts {
				if h.Footprint() != s.pristine[name] {
					nodes++
				}
			}
			return nodes
		},
	})
}

func (s *cloudSite) keepTheContract() {
	s.ok("down")
	defer s.up()
	records := s.store()
	build := func() *openstack.Provider {
		return &openstack.Provider{Store: records, FindProgram: builtProgram, Server: absentWorker, CA: func() []byte { return nil }}
	}
	providertest.Check(s.t, providertest.Subject{
		New: func() provider.Provider { return build() },
		Complete: func(order provider.Order) provider.Order {
			order.Flavor = cluster.Flavor{ID: "1"}
			order.Settings = cluster.ProviderSettings{"cloud": `"sky"`, "image": `"guest"`, "network": `"private"`}
			settled, err := build().Settle(s.t.Context(), []provider.Order{order})
			require.NoError(s.t, err)
			return settled[0]
		},
		Count: func() int { return len(s.values("server list -n", "ID")) },
	})
}
