package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/protocol"
	"caravan/internal/control/home"
	"caravan/internal/control/keyfile"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

func (p *plane) nodesBehind() (names []string) {
	for _, node := range decode[wire.Rotations](p, "rotate", "status").CA.Behind {
		names = append(names, node.Name)
	}
	return names
}

func (p *plane) awaitBehind(want ...string) {
	p.t.Helper()
	testkit.Await(p.t, "the nodes behind are "+strings.Join(want, ", "), func() bool { return slices.Equal(want, p.nodesBehind()) })
}

func TestTheCAIsRotatedPastNodesThatAreAwayOrOld(t *testing.T) {
	p := startPlane(t, "CARAVAN_API_TLS=true", "CARAVAN_IMAGES_DIRECTORY="+t.TempDir())
	released := testkit.ReleasedAgent(t)
	p.importEtcd()
	p.apply(0, etcdFile("db", 1, "")+"---\n"+bareFile("b", 2, ""))
	pids, uid := servicePIDs(p.requireHealthy("db", 1)), p.show("b").UID
	const away, old = "b-n-001", "b-n-002"
	config, asBefore := p.impersonate(uid, old)
	asBefore.ServerName = protocol.WorkerName
	oldCertificateWorks := func() bool {
		status, _ := statusOf(&http.Client{Transport: &http.Transport{TLSClientConfig: asBefore, DisableKeepAlives: true}},
			http.MethodPost, "https://"+config.Server+protocol.RouteRenew, "", signingRequest(t, asBefore.Certificates[0].PrivateKey, ""))
		return status == http.StatusOK
	}
	oldClient := &plane{t: t, env: append(p.as(wire.RoleReader).env, "CARAVAN_CA_FILE="+p.file("ca.crt", readFile(t, p.home.Path(home.CAFile))))}

	assert.Contains(t, p.exits(2, "rotate", "ca", "issue").text, "begin with `caravan rotate ca trust`")
	p.ok("rotate", "ca", "trust")
	p.killWorker()
	p.up()
	oldClient.ok("status")
	p.switchOff(uid, away)
	p.runAgentOf(released, p.nodeRoot(uid, old))
	p.exits(1, "rotate", "ca", "issue", "--wait", "0s")
	p.awaitBehind(away, old)
	assert.Contains(t, oldClient.exits(1, "status").text, "is not trusted")
	p.ok("cluster", "exec", "b", "--node", old, "--", "true")
	p.ok("cluster", "exec", "db", "--", "true")
	assert.True(t, oldCertificateWorks())
	assert.Contains(t, p.exits(2, "rotate", "ca", "drop").text, "this would cut off b-n-001, b-n-002")

	p.runAgentOf(checkout("bin", "caravan-agent"), p.nodeRoot(uid, old))
	p.awaitBehind(away)
	assert.Contains(t, p.ok("rotate", "ca", "drop", "--leave-behind").text, away+" of default/b")
	assert.False(t, oldCertificateWorks())
	assert.Contains(t, p.exits(2, "rotate", "ca", "trust").text, "caravan rotate ca readmit")
	p.killWorker()
	p.up()
	assert.Contains(t, p.exits(1, "cluster", "exec", "b", "--node", away, "--", "true").text, "caravan rotate status")
	p.ok("rotate", "ca", "readmit")
	p.ok("rotate", "ca", "drop")

	assert.Equal(t, 1, strings.Count(readFile(t, p.home.Path(home.CAFile)), "BEGIN"))
	p.ok("cluster", "scale", "b", "n=3")
	p.requireHealthy("b", 3)
	assert.Equal(t, pids, servicePIDs(p.requireHealthy("db", 1)))
}

func TestTheKeyIsRotatedDuringAChangeAndAnEncryptedBackupRestores(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.feed(0, "a-password", "secret", "set", "root")
	file := func(members int) string {
		return etcdFile("db", members, `cluster_configs: {etcd: {tls: true, auth: true, root-password: "{{caravan:secret:root}}"}}`)
	}
	p.apply(0, file(1))
	p.etcdctl("db", "put", "kept", "through it all")
	ofCluster := p.backUpCluster("db")
	keyFile := p.home.Path(home.SecretKey)
	oldKey := readFile(t, keyFile)

	lift := p.inject("db", wire.PhaseWait, "hang")
	p.apply(0, file(2), "--detach")
	p.awaitHang("db", wire.PhaseWait)
	assert.Equal(t, 1, decode[wire.SecretKeyRotated](p, "rotate", "key").Backups)
	p.killWorker()
	lift()
	newKey := readFile(t, keyFile)
	assert.NotContains(t, newKey, strings.TrimSpace(oldKey))
	require.NoError(t, os.WriteFile(keyFile, []byte(oldKey), 0o600))
	assert.Contains(t, p.exits(1, "up", "--detach").text, "a secret cannot be decrypted")
	require.NoError(t, os.WriteFile(keyFile, []byte(newKey), 0o600))
	p.up()
	p.ok("cluster", "wait", "db")
	p.requireHealthy("db", 2)

	const passphrase = "correct horse é"
	backup := filepath.Join(t.TempDir(), "backup.age")
	assert.Contains(t, p.exits(2, "backup", backup, "--encrypt").text, "--passphrase-file")
	p.feed(0, passphrase+"\n", "backup", backup, "--passphrase-file", "-")
	assert.Contains(t, p.exits(2, "backup", backup).text, "is encrypted with a passphrase")
	identity, err := age.NewScryptIdentity(passphrase)
	require.NoError(t, err)
	_, err = age.Decrypt(strings.NewReader(readFile(t, backup)), identity)
	require.NoError(t, err)

	p.ok("down")
	assert.Contains(t, p.exits(2, "restore", backup, "--yes").text, "--passphrase-file")
	assert.Contains(t, p.feed(2, "another", "restore", backup, "--yes", "--passphrase-file", "-"), "the passphrase does not open it")
	right := p.file("passphrase", passphrase+"\r\n")
	whole := readFile(t, backup)
	assert.Contains(t, p.exits(2, "restore", p.file("cut", whole[:len(whole)-1]), "--yes", "--passphrase-file", right).text, "damaged")
	p.ok("restore", backup, "--yes", "--passphrase-file", right)
	p.ok("cluster", "restore", "db", "--from", ofCluster.ID, "--yes")
	assert.Contains(t, p.etcdctl("db", "get", "kept"), "through it all")
}

// rotateKeyAndCA goes through the load balancer, so that either worker may take a step.
func (r *replicas) rotateKeyAndCA() {
	t := r.t
	file := keyfile.File(r.home.Path(home.SecretKey))
	before, err := file.Read()
	require.NoError(t, err)
	assert.Contains(t, r.exits(2, "rotate", "key").text, "has no new key")
	r.ok("rotate", "ca", "trust")
	next := keyfile.NewKey()
	require.NoError(t, file.Write(before[0], next))
	assert.Contains(t, r.ok("rotate", "key").text, "Remove the old key")
	require.NoError(t, file.Write(next))
	r.ok("rotate", "ca", "issue")
	r.ok("rotate", "ca", "drop")
	r.awaitReadiness(http.StatusOK)
}
