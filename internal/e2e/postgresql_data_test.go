package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/home"
	"caravan/internal/plugin"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// startPlaneAsNobody is startPlane for a user who is not root. Such a user cannot be expected to get into this checkout.
func startPlaneAsNobody(t *testing.T, env ...string) *plane {
	if os.Geteuid() != 0 {
		p := startPlane(t, env...)
		p.importEtcd()
		return p
	}
	t.Parallel()
	dir := openDir(t)
	require.NoError(t, exec.Command("cp", "-r", checkout("bin", "caravan"), checkout("bin", "caravan-worker"),
		checkout("bin", "caravan-agent"), checkout("bin", "etcd-image"), dir).Run())
	const nobody = 65534
	p := &plane{t: t, home: home.Home(filepath.Join(dir, "home")), programs: dir, user: &syscall.Credential{Uid: nobody, Gid: nobody}}
	p.faults = openDir(t)
	p.env = append([]string{"CARAVAN_HOME=" + string(p.home), "HOME=" + dir, "CARAVAN_FAULTS=" + p.faults}, env...)
	t.Cleanup(p.destroy)
	p.up()
	p.ok("image", "import", filepath.Join(dir, "etcd-image"), "--name", "etcd", "--tag", "etcd", "--tag", "3.6")
	return p
}

func TestPostgreSQLComesBackToJustBeforeATableWasDropped(t *testing.T) {
	needPostgreSQL(t)
	p := startPlaneAsNobody(t)
	p.ok("cluster", "create", "db", "--template", "postgresql-default")
	assert.Len(t, roleHolders(p.requireHealthy("db", 3), "primary"), 1)
	client := p.postgresClient("db", "db")
	writes := startLedger(t, client, false)
	backup := p.backUpCluster("db")
	p.ok("cluster", "run", "db", "switchover")

	// With a file in the way of the shelf, the log has to wait.
	shelf := filepath.Dir(p.backupFiles("*.age")[0])
	require.NoError(t, os.Rename(shelf, shelf+".away"))
	require.NoError(t, os.WriteFile(shelf, nil, 0o600))
	p.psql("db", "select pg_switch_wal()")
	assert.Contains(t, p.awaitCheck("db", "archive", plugin.Yellow).Detail, "of the log waiting")
	p.ok("down")
	require.NoError(t, os.Remove(shelf))
	require.NoError(t, os.Rename(shelf+".away", shelf))
	writes.awaitCommit()
	mustQuery[string](t, client, "select pg_switch_wal()::text")
	p.up()

	writes.awaitCommit()
	writes.stop()
	justBefore := p.psql("db", "select clock_timestamp()")
	p.psql("db", "drop table ledger")
	assert.Contains(t, p.exits(2, "cluster", "restore", "db", "--until", "2020-01-01T00:00:00Z", "--yes").text, "no good backup from before")
	assert.Contains(t, p.exits(2, "cluster", "restore", "db", "--until", "14:05", "--yes").text, "is no time with a zone")
	p.ok("cluster", "restore", "db", "--until", justBefore, "--yes")
	writes.requireStored()
	view := p.requireHealthy("db", 3)
	refused := p.exits(1, "cluster", "restore", "db", "--until", "latest", "--yes")
	assert.Contains(t, refused.text, "restored or recovered since this backup")

	survivor := roleHolders(view, "synchronous standby")[0]
	for _, node := range view.NodeNames() {
		if node != survivor {
			p.destroyNode(view, node)
		}
	}
	p.ok("cluster", "recover", "db", "--count", "member=1", "--yes")
	writes.client.Store(p.postgresClient("db", "db"))
	writes.requireStored()

	p.ok("cluster", "delete", "db", "--yes")
	p.ok("cluster", "create", "copy", "--from-backup", backup.ID, "--count", "member=1")
	assert.NotEqual(t, "0", p.psql("copy", "select count(*) from ledger"))
	p.ok("cluster", "delete-backup", backup.ID, "--yes")
	assert.Empty(t, p.backupFiles("*"), "the archive goes with the last backup")
}

func TestAPostgresqlConfBecomesAClusterOnALinkedEtcd(t *testing.T) {
	needPostgreSQL(t)
	p := startPlane(t)
	p.importEtcd()
	conf := p.file("postgresql.conf", `# as Debian writes it
data_directory = '/var/lib/postgresql/15/main'		# use data in another directory
hba_file = '/etc/postgresql/15/main/pg_hba.conf'
port = 5433
max_connections = 60
ssl = on
shared_buffers = 32MB
log_line_prefix = '%m [%p] it''s '
DateStyle = 'iso, dmy'
include_dir = 'conf.d'
`)
	converted := p.ok("cluster", "convert", "--plugin", "postgresql", "--plugin-version", "15", "--name", "db", conf)
	assert.Contains(t, converted.text, "put its rules under the target access")
	linked := regexp.MustCompile(`(?m)^ *- etcd\n|, etcd`).ReplaceAllString(converted.stdout, "") + "links: {etcd: store}\n"
	two := strings.Replace(linked, "count: 3", "count: 2", 1)
	p.apply(0, two+"---\n"+etcdWith("store", "tls: true, auth: true", "count: 1"))
	assert.Contains(t, p.apply(2, converted.stdout).text, "cannot move to another")
	writes := startLedger(t, p.postgresClient("db", "db"), false)

	p.backUpCluster("store")
	assert.Contains(t, p.exits(2, "cluster", "restore", "store", "--from", "latest", "--yes").text, "what db may keep in this cluster")
	p.ok("cluster", "replace", "store", "store-m-001", "--yes")
	p.awaitCheck("db", "failover", plugin.Yellow)
	p.apply(0, two)
	p.requireHealthy("db", 2)
	writes.requireWhole()

	p.ok("cluster", "scale", "db", "--remove", "db-member-001", "--yes")
	p.ok("cluster", "replace", "db", "db-member-002", "--yes")
	writes.client.Store(p.postgresClient("db", "db"))
	writes.requireStored()
	const settings = "select string_agg(current_setting(name), '|') from unnest('{port,max_connections,log_line_prefix,datestyle}'::text[]) name"
	assert.Equal(t, "5433|60|%m [%p] it's |ISO, DMY", p.psql("db", settings))
}

func TestAnAbandonedRecoverOfPostgreSQLIsMadeAgainWithoutItsNewNodes(t *testing.T) {
	needPostgreSQL(t)
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, postgresFile(2))
	view := p.requireHealthy("db", 2)
	p.psql("db", "create table kept as select 1 as n")
	p.destroyNode(view, followers(view)[0])
	lift := p.inject("db", wire.PhaseStart, "hang")
	testkit.Await(t, "a recover is accepted", func() bool { return p.run("cluster", "recover", "db", "--yes", "--detach").code == 0 })
	p.awaitHang("db", wire.PhaseStart)
	require.NoError(t, p.temporal().TerminateWorkflow(t.Context(), p.lastChange("db").ID, "", "by an operator"))
	p.exits(3, "cluster", "wait", "db")
	lift()
	p.ok("change", "abandon", "db", "--yes")

	assert.Contains(t, p.run("cluster", "scale", "db", "m=1", "--remove", "db-m-003", "--yes").text, "caravan cluster recover db --remove db-m-003")
	p.ok("cluster", "recover", "db", "--remove", "db-m-003", "--count", "m=1", "--yes")
	assert.Equal(t, "1", p.psql("db", "select n from kept"))
}
