package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/provider/local"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestThereIsAWayOutWhenTheMemberThatRunsALeaveIsLost(t *testing.T) {
	p, mark := startPlane(t), filepath.Join(openDir(t), "removed")
	p.importWrappers("marking", "", fmt.Sprintf(`if [ "$1 $2 $CARAVAN_NODE" = "member remove db-m-001" ]; then
		"$real" "$@" || exit; touch '%s'; exec sleep 600; fi`, mark))
	p.apply(0, etcdFile("db", 3, "default_image: marking"))
	p.etcdctl("db", "put", "greeting", "hello")
	uid := p.show("db").UID

	p.ok("cluster", "replace", "db", "db-m-003", "--yes", "--detach")
	testkit.Await(t, "the member is removed", func() bool {
		_, err := os.Stat(mark)
		return err == nil
	})
	// Without its settings, the agent cannot be started again by the change that waits for it.
	require.NoError(t, os.Remove(filepath.Join(p.nodeRoot(uid, "db-m-001"), local.StateDir, protocol.ConfigFile)))
	p.switchOff(uid, "db-m-001")
	require.NoError(t, os.RemoveAll(p.nodeRoot(uid, "db-m-001")))
	p.exits(3, "cluster", "wait", "db")
	assert.Equal(t, wire.StatusDegraded, p.show("db").Status)

	p.ok("change", "abandon", "db", "--yes")
	p.ok("cluster", "replace", "db", "db-m-001", "--yes")
	p.requireHealthy("db", 3)
	assert.Equal(t, 3, strings.Count(p.members("db"), "\n"))
	assert.Contains(t, p.etcdctl("db", "get", "greeting"), "hello")
}

func TestTheSurvivorOfTwoEtcdMembersGoesOnAlone(t *testing.T) {
	p := startPlane(t)
	p.importWrappers("crashing", `echo $$ >var/etcd.pid; echo "$*" >>var/starts`, `if [ "$1 $2" = "member remove" ]; then
		"$real" "$@" || exit; kill -KILL "$(cat var/etcd.pid)"; exit; fi`)
	p.apply(0, etcdFile("db", 2, "default_image: crashing"))
	p.ok("cluster", "exec", "db", "--", "sh", "-ec", "for i in $(seq 20); do etcdctl put key-$i x; done")
	view := p.requireHealthy("db", 2)

	p.ok("cluster", "scale", "db", "m=1", "--yes")
	p.requireHealthy("db", 1)
	assert.Len(t, strings.Fields(p.etcdctl("db", "get", "key-", "--prefix", "--keys-only")), 20)
	// Now and then etcd is quicker than the kill, and needs no help.
	starts := readFile(t, p.nodeRoot(view.UID, view.Health.Leader), "var/starts")
	t.Log("the survivor was stranded:", strings.Contains(starts, "--force-new-cluster"))

	p.ok("cluster", "scale", "db", "m=2")
	p.requireHealthy("db", 2)
}
