package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/cluster/disk"
	"caravan/internal/testkit"
	"caravan/internal/testkit/testnet"
	"caravan/internal/wire"
)

// asAccount runs a script on a cluster's first node, as its services' account.
func (p *plane) asAccount(code int, name, script string) string {
	p.t.Helper()
	return p.exits(code, "cluster", "exec", name, "--unprivileged", "--", "sh", "-ec", script).text
}

func TestAClusterOnAHostGivesUpRootAndKeepsToItsFlavor(t *testing.T) {
	t.Parallel()
	network := testnet.New(t)
	s := siteOf(t, network, network.SystemdHosts(1, testnet.CgroupsV1))
	h := s.hosts["h1"]
	s.addAll("h1")
	s.importEtcd()
	file := func(name, volume, more string) string {
		mapping := "block_device_mapping: [{device_name: vdb, destination_type: volume, delete_on_termination: false, " + volume + "}],"
		return onHosts(etcdFile(name, 1, "cluster_configs: {etcd: {tls: true}}\n"+more), "flavor: m1.tiny, "+mapping)
	}
	const blank = "source_type: blank, volume_size: 1"
	// owners lists who runs etcd, and who has its data.
	owners := func() string {
		return h.Run(`{ stat -c %U "/proc/$(pidof etcd)"; find "$1/data/etcd" -printf '%u\n'; } | uniq`, protocol.HostRoot)
	}
	s.apply(0, file("db", blank, "unprivileged: false"))
	s.etcdctl("db", "put", "greeting", "hello")
	view := s.awaitGreen("db")
	s.apply(0, file("db", blank, ""))
	assert.Equal(t, servicePIDs(view), servicePIDs(s.awaitGreen("db")), "a file that does not say leaves the cluster as it is")

	confined := file("db", blank, "unprivileged: true\nenforce_flavors: true")
	preview := s.apply(0, confined, "--dry-run").text
	assert.Contains(t, preview, "the data of db-m-001 goes to an unprivileged account")
	assert.NotContains(t, preview, "not enforced")
	lift := s.inject("db", wire.PhaseVerify, "fail")
	s.apply(1, confined)
	lift()
	s.awaitGreen("db")
	assert.Equal(t, "root", owners())
	assert.NotContains(t, h.Footprint(), "caravan-etcd\n")

	s.apply(0, confined)
	h.Reboot()
	h.RequireCleanShutdown(1)
	s.awaitGreen("db")
	assert.Equal(t, "caravan-etcd", owners())
	assert.Equal(t, "536870912\n100000", h.Run(`pid=$(pidof etcd)
		group() { echo "/sys/fs/cgroup/$1$(sed -n "s/^[0-9]*:$1\(,cpuacct\)\?://p" "/proc/$pid/cgroup" | sed 's|/[^/]*scope$||')"; }
		cat "$(group memory)/memory.limit_in_bytes" "$(group cpu)/cpu.cfs_quota_us"`))
	assert.Contains(t, s.asAccount(1, "db", "cat .agent/identity.json"), "Permission denied")
	assert.Empty(t, s.asAccount(0, "db", `for file in .agent/* .agent/identity.json .agent/config.json etc/etcd/* image/etcd data var/log; do
		[ ! -w "$file" ] || echo "$file"; done`))

	assert.Contains(t, s.ok("cluster", "roll", "db", "--", "id").text, "uid=0(root)")
	s.ok("cluster", "stop", "db")
	s.ok("cluster", "rotate", "db", "certificates")
	assert.Contains(t, s.apply(0, confined).text, "is unchanged")
	assert.Equal(t, "caravan-etcd", h.Run(`stat -c %U "$1/data/etcd/member"`, protocol.HostRoot))
	s.ok("cluster", "start", "db")
	assert.Equal(t, "caravan-etcd", owners())

	backup := s.backUpCluster("db")
	s.etcdctl("db", "put", "later", "x")
	s.ok("cluster", "restore", "db", "--from", backup.ID, "--yes")
	assert.Equal(t, []string{"greeting"}, s.etcdKeys("db"))
	assert.Equal(t, "caravan-etcd", owners())

	// The link stays a link, in the volume and in its snapshot, and its target stays root's.
	h.Run("echo hush >/etc/private; chmod 600 /etc/private")
	s.asAccount(0, "db", "ln -s /etc/private data/etcd/link")
	s.ok("cluster", "delete", "db", "--yes")
	volume := decode[[]disk.Volume](s.plane, "volume", "list")[0]
	s.ok("volume", "snapshot", volume.ID, "--name", "copy")
	for name, source := range map[string]string{"again": "source_type: volume, uuid: " + volume.ID, "copy": "source_type: snapshot, uuid: copy"} {
		s.apply(0, file(name, source, ""))
		assert.Contains(t, s.etcdctl(name, "get", "greeting"), "hello")
		assert.Equal(t, "/etc/private\n", s.asAccount(0, name, "test ! -r data/etcd/link; readlink data/etcd/link"))
		s.ok("cluster", "delete", name, "--yes")
	}
	for _, volume := range decode[[]disk.Volume](s.plane, "volume", "list") {
		s.ok("volume", "delete", volume.ID, "--yes")
	}
	assert.Equal(t, "root", h.Run("stat -c %U /etc/private; rm /etc/private"))
	s.requireClean("h1")
}

func TestLocalServicesUnderRootRunAsNobody(t *testing.T) {
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root")
	}
	for _, mayMount := range []bool{true, false} {
		t.Run(fmt.Sprint("with mount namespaces: ", mayMount), func(t *testing.T) {
			t.Parallel()
			p := preparePlane(t)
			if !mayMount {
				// As in a container.
				p.programs = filepath.Dir(p.file("caravan", "#!/bin/sh\nexec "+testkit.Program(t, "setpriv")+
					" --bounding-set -sys_admin '"+checkout("bin", "caravan")+`' "$@"`))
			}
			p.up()
			p.importEtcd()
			text := p.apply(0, etcdFile("db", 1, "enforce_flavors: true\ncluster_configs: {etcd: {tls: true}}")).text
			assert.Contains(t, text, "the local provider sets no limits")
			require.Equal(t, !mayMount, strings.Contains(text, "with access to all files"), text)
			pid := servicePIDs(p.requireHealthy("db", 1))["db-m-001"]
			assert.Contains(t, readFile(t, "/proc", strconv.Itoa(pid), "status"), "Uid:\t65534\t65534\t65534\t65534\n")
			assert.Equal(t, "nobody\nOK\n", p.asAccount(0, "db", `id -un; test -w "$HOME"; etcdctl put greeting hello`))
			if mayMount {
				p.asAccount(0, "db", `test ! -r .agent/identity.json; test ! -e "$CARAVAN_NODE_ROOT/../../../secret.key"`)
			}
		})
	}
}
