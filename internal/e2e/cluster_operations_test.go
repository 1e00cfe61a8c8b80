package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plugin"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestEtcdsOperationsRunAsChanges(t *testing.T) {
	p, view := startEtcd(t)
	assert.Regexp(t, `(?s)compact .*keep=INT`, p.ok("plugin", "show", "etcd").stdout)
	heir := followers(view)[0]
	p.ok("cluster", "run", "db", "move-leader", "to="+heir)
	assert.Equal(t, heir, p.show("db").Health.Leader)

	assert.Contains(t, p.exits(2, "cluster", "run", "db", "compact").text, "the history of all keys")
	p.etcdctl("db", "put", "k", "1")
	p.etcdctl("db", "put", "k", "2")
	p.ok("cluster", "run", "db", "compact", "keep=1", "--yes")
	assert.Contains(t, p.exits(1, "cluster", "exec", "db", "--", "etcdctl", "get", "k", "--rev", "1").text, "compacted")

	outputs := decode[wire.ChangeReply](p, "cluster", "run", "db", "defragment").Change.Outputs
	require.Len(t, outputs, 3)
	assert.Equal(t, heir, outputs[2].Node)
	p.replayLastChange("operation", "db")
	after := p.requireHealthy("db", 3)
	assert.Equal(t, view.Revision, after.Revision)
	assert.Equal(t, servicePIDs(view), servicePIDs(after))

	wrong := p.exits(2, "cluster", "run", "db", "compact", "keep=-1", "kep=2").text
	assert.Contains(t, wrong, "keep: ")
	assert.Contains(t, wrong, `no parameter "kep"`)
	assert.Contains(t, p.exits(2, "cluster", "run", "db", "defrag").text, "defragment")
	assert.Contains(t, p.exits(2, "cluster", "recover", "db", "--yes").text, "has its quorum")
}

func TestAFullEtcdIsMendedByItsOperations(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdWith("db", "quota-backend-bytes: 1000000", "count: 3"))
	testkit.Await(t, "etcd is full", func() bool {
		return p.run("cluster", "exec", "db", "--", "etcdctl", "put", "k", strings.Repeat("x", 100_000)).code != 0
	})
	assert.Contains(t, p.etcdctl("db", "alarm", "list"), "NOSPACE")
	full := p.backUpCluster("db")
	for _, operation := range []string{"compact", "defragment", "disarm"} {
		p.ok("cluster", "run", "db", operation, "--yes")
	}
	p.etcdctl("db", "put", "k", "x")
	p.requireHealthy("db", 3)

	p.apply(0, etcdWith("roomy", "", "count: 1"))
	p.ok("cluster", "restore", "roomy", "--from", full.ID, "--yes")
	p.etcdctl("roomy", "put", "k", "x")
}

func TestARecoverGoesOnFromTheMostAdvancedSurvivor(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdWith("db", "tls: true, auth: true", "count: 5"))
	view := p.requireHealthy("db", 5)
	old := p.saveEtcdClient("db")
	behind, lost := followers(view)[0], followers(view)[1:]
	frozen := p.recorded(view.UID, behind, "service-etcd")
	frozen.Signal(syscall.SIGSTOP)
	p.ok("cluster", "exec", "db", "--node", view.Health.Leader, "--", "etcdctl", "put", "late", "x")
	for _, node := range lost {
		p.destroyNode(view, node)
	}
	// Killed while frozen, it has never heard of the write. It may get it from the leader before that steps down.
	kill(t, frozen)
	p.awaitCheck("db", "quorum", plugin.Red)
	assert.Contains(t, p.exits(2, "cluster", "replace", "db", lost[0], "--yes").text, "caravan cluster recover db")

	testkit.Await(t, "no member serves", func() bool { return p.run("cluster", "recover", "db", "--dry-run").code == 0 })
	done := p.ok("cluster", "recover", "db", "--count", "m=3", "--yes").text
	assert.Contains(t, done, "the most advanced survivor")
	assert.Contains(t, done, "the last writes may be missing")
	p.replayLastChange("recover", "db")
	after := p.requireHealthy("db", 3)
	assert.Subset(t, after.NodeNames(), []string{behind, view.Health.Leader})
	assert.Equal(t, []string{"late"}, old.keys(after))
	p.apply(0, etcdWith("db", "tls: true, auth: true", "count: 3"), "--dry-run", "--check")
	p.ok("cluster", "restart", "db")
	assert.Equal(t, 3, strings.Count(p.members("db"), "started"))
}

// furthestByItsLog chooses among etcd members that have no quorum, as the manual says.
func (p *plane) furthestByItsLog(name string, survivors []string) string {
	asksForVotes := regexp.MustCompile(`\[logterm: (\d+), index: (\d+)\] sent MsgPreVote`)
	positions := map[string][]int{}
	for _, node := range survivors {
		var found []string
		testkit.Await(p.t, node+" asks for votes", func() bool {
			found = asksForVotes.FindStringSubmatch(p.ok("cluster", "logs", name, "--node", node).text)
			return found != nil
		})
		term, _ := strconv.Atoi(found[1])
		index, _ := strconv.Atoi(found[2])
		positions[node] = []int{term, index}
	}
	return slices.MaxFunc(survivors, func(a, b string) int { return slices.Compare(positions[a], positions[b]) })
}

func TestARecoverAfterEverySurvivorHasRestartedGoesOnFromTheOneThatIsNamed(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 4, ""))
	view := p.requireHealthy("db", 4)
	p.etcdctl("db", "put", "precious", "yes")
	survivors, lost := view.NodeNames()[:2], view.NodeNames()[2:]
	for _, node := range survivors {
		// A member writes down that an entry is committed only along with the next one, which listing the alarms makes.
		p.ok("cluster", "exec", "db", "--node", node, "--", "sh", "-c", `etcdctl get precious | grep -q yes && etcdctl alarm list`)
	}
	for _, node := range lost {
		p.destroyNode(view, node)
	}
	for _, node := range survivors {
		kill(t, p.recorded(view.UID, node, "service-etcd"))
	}

	assert.Contains(t, p.exits(2, "cluster", "recover", "db", "--yes").text, "compare their logs, and choose one with --from")
	p.ok("cluster", "recover", "db", "--from", p.furthestByItsLog("db", survivors), "--count", "m=3", "--yes")
	p.requireHealthy("db", 3)
	assert.Contains(t, p.etcdctl("db", "get", "precious"), "yes")
}

func TestARecoverThatIsInsistedOnFreesEtcdOfAMemberThatNeverCame(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 1, ""))
	p.etcdctl("db", "put", "precious", "yes")
	p.etcdctl("db", "member", "add", "ghost", "--peer-urls", "http://127.0.0.1:1")

	recoverDB := []string{"cluster", "recover", "db", "--from", "db-m-001", "--yes"}
	testkit.Await(t, "the voter has no quorum", func() bool {
		return strings.Contains(p.exits(2, recoverDB...).text, "--allow-data-loss")
	})
	p.ok(append(recoverDB, "--allow-data-loss")...)
	p.requireHealthy("db", 1)
	assert.Contains(t, p.etcdctl("db", "get", "precious"), "yes")
	assert.NotContains(t, p.etcdctl("db", "member", "list"), "127.0.0.1:1,")
}
