package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/plugin"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func TestABackupAndItsVerificationSurviveTheWorkersDeath(t *testing.T) {
	p := startPlane(t)
	hold := filepath.Join(openDir(t), "hold")
	stall := fmt.Sprintf(`[ "$1" != snapshot ] || while [ -e '%s' ]; do head -c 600000 /dev/zero >&3; sleep 1; done`, hold)
	p.importWrappers("stalling", "", stall)
	p.apply(0, etcdFile("db", 3, "default_image: stalling"))
	p.writeToEtcd(p.requireHealthy("db", 3), http.DefaultTransport)

	require.NoError(t, os.WriteFile(hold, nil, 0o600))
	deleted := decode[wire.ClusterBackup](p, "cluster", "backup", "db", "--detach")
	assert.Contains(t, p.exits(2, "cluster", "backup", "db").text, "is still being taken")
	testkit.Await(t, "data flows", func() bool { return p.backups("db")[0].Bytes > 0 })
	p.ok("cluster", "delete-backup", deleted.ID, "--yes")

	backup := decode[wire.ClusterBackup](p, "cluster", "backup", "db", "--detach")
	testkit.Await(t, "data flows", func() bool { return p.backups("db")[0].Bytes > 0 })
	p.killWorker()
	require.NoError(t, os.Remove(hold))
	p.up()
	assert.Equal(t, wire.BackupSucceeded, p.awaitBackup(backup).State)

	p.killAtEach("db", []wire.Phase{"backup", "prune"}, "cluster", "backup", "db")
	assert.Equal(t, wire.BackupSucceeded, p.awaitBackup(p.backups("db")[1]).State)
	assert.Len(t, p.backupFiles("*"), 4, "two files and their manifests")

	p.importEtcd()
	file := filepath.Join(t.TempDir(), "snapshot.db")
	p.ok("cluster", "download-backup", backup.ID, file)
	p.apply(0, etcdFile("other", 1, ""))
	imported := decode[wire.ClusterBackup](p, "cluster", "import-backup", "other", file)
	p.killAtEach("verify-"+imported.ID, []wire.Phase{wire.PhaseLoad}, "cluster", "verify-backup", imported.ID)
	assert.True(t, p.awaitBackup(imported).Verified(wire.BackupSucceeded))
	assert.Len(t, decode[[]wire.ClusterSummary](p, "cluster", "list"), 2)
}

func TestARestoreSurvivesTheWorkersDeathInEachPhase(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 3, ""))
	view := p.requireHealthy("db", 3)
	p.etcdctl("db", "put", "before", "x")
	p.backUpCluster("db")
	p.etcdctl("db", "put", "after", "x")
	p.destroyNode(view, view.NodeNames()[0])

	p.killAtEach("db", []wire.Phase{
		wire.PhaseValidate, wire.PhaseSpawn, wire.PhaseWait, wire.PhasePrepare, wire.PhaseLoad, wire.PhaseStop,
		wire.PhaseSwap, wire.PhaseStart, wire.PhaseVerify, wire.PhaseDiscard, wire.PhaseRelease,
	}, "cluster", "restore", "db", "--from", "latest", "--yes")
	p.ok("cluster", "wait", "db")
	p.requireHealthy("db", 3)
	assert.Equal(t, []string{"before"}, p.etcdKeys("db"))
}

func TestARecoverSurvivesTheWorkersDeathInEachPhase(t *testing.T) {
	p, view := startEtcd(t)
	// The leader has every write that was acknowledged.
	for _, node := range followers(view) {
		p.destroyNode(view, node)
	}
	p.awaitCheck("db", "quorum", plugin.Red)
	p.killAtEach("db", []wire.Phase{
		wire.PhaseValidate, wire.PhaseSpawn, wire.PhaseWait, wire.PhasePrepare, wire.PhaseLoad, wire.PhaseStop,
		wire.PhaseSwap, wire.PhaseStart, wire.PhaseJoin, wire.PhaseVerify, wire.PhaseDiscard, wire.PhaseRelease,
	}, "cluster", "recover", "db", "--yes")
	p.ok("cluster", "wait", "db")
	p.requireHealthy("db", 3)
	assert.Equal(t, 3, strings.Count(p.members("db"), "started"))
}

func TestARecoverThatWasAbandonedIsMadeAgainOnceItsSurvivorIsBack(t *testing.T) {
	p, view := startEtcd(t)
	for _, node := range followers(view) {
		p.destroyNode(view, node)
	}
	p.awaitCheck("db", "quorum", plugin.Red)
	lift := p.inject("db", wire.PhaseSwap, "hang")
	p.ok("cluster", "recover", "db", "--yes", "--detach")
	p.awaitHang("db", wire.PhaseSwap)
	require.NoError(t, p.temporal().TerminateWorkflow(t.Context(), p.lastChange("db").ID, "", "by an operator"))
	p.exits(3, "cluster", "wait", "db")
	lift()
	p.switchOff(view.UID, view.Health.Leader)
	p.ok("change", "abandon", "db", "--yes")

	assert.Contains(t, p.exits(2, "cluster", "recover", "db", "--yes").text, "bring back a node that has it (`caravan up`")
	p.ok("up", "--detach")
	testkit.Await(t, "the survivor answers", func() bool { return p.run("cluster", "recover", "db", "--dry-run").code == 0 })
	p.ok("cluster", "recover", "db", "--yes")
	p.requireHealthy("db", 3)
}
