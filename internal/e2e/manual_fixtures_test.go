package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

// localReader has what the page on installing leaves.
func localReader(t *testing.T) *reader {
	r := newPlane(t).newReader()
	r.ok("image", "import", checkout("bin", "etcd-image"), "--name", "etcd-3.6", "--tag", "etcd,3.6")
	r.replace("http://127.0.0.1:7170", r.status().APIURL)
	return r
}

func readerWhoHas(programs ...string) func(*testing.T) *reader {
	return func(t *testing.T) *reader {
		for _, program := range programs {
			testkit.Program(t, program)
		}
		return localReader(t)
	}
}

func readerWithPostgreSQL(t *testing.T) *reader {
	needPostgreSQL(t)
	return localReader(t)
}

// readerWithAnArchive has one whose bin/ is a link to the checkout's, since make dist takes minutes.
func readerWithAnArchive(t *testing.T) *reader {
	r := preparePlane(t).newReader()
	r.replace("caravan up --detach", "caravan up --detach --port 0")
	r.prepare(`mkdir caravan-test
		mv bin deploy examples caravan-test
		tar -czf caravan-test.tar.gz caravan-test
		rm -r caravan-test
		sha256sum caravan-test.tar.gz >SHA256SUMS`)
	return r
}

func readerWithAReceiver(t *testing.T) *reader {
	r := localReader(t)
	r.replace("https://alerts.example.com/caravan", testkit.NewReceiver(t).URL)
	return r
}

func readerWithServers(t *testing.T) *reader {
	database, temporal := testkit.Postgres(t), testkit.Temporal(t)
	r := localReader(t)
	r.database = database
	r.replace("postgres://caravan@db.example.com/caravan?sslmode=verify-full", database)
	r.replace("temporal.example.com:7233", temporal.Address)
	r.replace("/srv/caravan/images", t.TempDir())
	return r
}

const plainEtcdByHand = `exec etcd --name old$0 --data-dir data-$0 \
	--listen-client-urls http://$1$0:12379 --advertise-client-urls http://$1$0:12379 \
	--listen-peer-urls http://$1$0:12380 --initial-advertise-peer-urls http://$1$0:12380 \
	--initial-cluster old1=http://${1}1:12380,old2=http://${1}2:12380,old3=http://${1}3:12380`

func readerWithAnOldEtcd(t *testing.T) *reader {
	old := newByHand(t)
	r := localReader(t)
	for member := 1; member <= 3; member++ {
		old.start(member, plainEtcdByHand)
		r.replace(fmt.Sprintf("192.0.2.%d:2379", member), old.address(member, "12379"))
	}
	view := wire.ClusterView{Endpoints: map[string]string{"client": old.addresses("http://", "12379")}}
	client := etcdClient{t: t, dir: old.dir}
	testkit.Await(t, "the old members serve", func() bool { return client.command(view, "endpoint", "health").Run() == nil })
	return r
}

// newReader can log in to the site's hosts, which the pages know as 192.0.2.11 and on.
func (s *site) newReader() *reader {
	r := s.plane.newReader()
	r.keep(".ssh/caravan", readFile(s.t, s.Key))
	r.keep(".ssh/known_hosts", readFile(s.t, s.KnownHosts))
	r.replace("192.0.2.", strings.TrimSuffix(testnet.Hub, "1"))
	return r
}

func readerWithHosts(t *testing.T) *reader {
	s := newSite(t, 4)
	s.importEtcd()
	// The page itself tells the worker where to listen.
	s.env = slices.DeleteFunc(s.env, func(variable string) bool { return strings.HasPrefix(variable, "CARAVAN_AGENTS_LISTEN=") })
	return s.newReader()
}

// stubAptGet stands in for an upgrade, which would need a mirror. One host then asks for a reboot.
const stubAptGet = `#!/bin/sh
[ "$(cat /proc/sys/kernel/hostname)" != h2 ] || touch /run/reboot-required
`

func readerWithAClusterOnHosts(t *testing.T) *reader {
	network := testnet.New(t)
	s := siteOf(t, network, network.SystemdHosts(3, testnet.CgroupsV2))
	for _, h := range s.hosts {
		testkit.WriteProgram(t, h.Path("/usr/local/bin/stub-apt-get"), stubAptGet)
	}
	s.addAll("h1", "h2", "h3")
	s.importEtcd()
	r := s.newReader()
	r.replace("apt-get", "stub-apt-get")
	return r
}
