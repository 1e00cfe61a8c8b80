package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/secret/pki"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// byHand is a cluster of three that shell scripts have started, and that knows nothing of Caravan.
type byHand struct {
	t   *testing.T
	dir string
	// network begins the address of each member, which ends in its number.
	network string
	stops   map[int]func()
}

func newByHand(t *testing.T) *byHand {
	network := fmt.Sprintf("127.0.%d.%d", 1+rand.IntN(250), 1+rand.IntN(24))
	return &byHand{t: t, dir: t.TempDir(), network: network, stops: map[int]func(){}}
}

func (b *byHand) address(member int, port string) string {
	return net.JoinHostPort(fmt.Sprint(b.network, member), port)
}

func (b *byHand) addresses(prefix, port string) string {
	return prefix + b.address(1, port) + "," + prefix + b.address(2, port) + "," + prefix + b.address(3, port)
}

func (b *byHand) write(name, text string) {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600))
}

// start runs a script, which gets the member's number and the network.
func (b *byHand) start(member int, script string) {
	command := exec.Command("sh", "-ec", "exec >>log-$0 2>&1\n"+script, fmt.Sprint(member), b.network)
	command.Dir = b.dir
	command.Env = append(os.Environ(), "PATH="+checkout("bin", "etcd-image")+":"+os.Getenv("PATH"))
	require.NoError(b.t, command.Start())
	b.stops[member] = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	b.t.Cleanup(b.stops[member])
}

// secure makes a CA with a certificate for all members, and stores the CA as two secrets.
func (b *byHand) secure(p *plane) (fields string) {
	ca, err := pki.NewAuthorityPair("Theirs")
	require.NoError(b.t, err)
	names := []string{"127.0.0.1", b.network + "1", b.network + "2", b.network + "3"}
	pair, err := pki.Issue(ca, pki.Subject{CommonName: "old", Names: names, Lifetime: time.Hour})
	require.NoError(b.t, err)
	b.write("ca.pem", ca.Cert)
	b.write("old.pem", pair.Key+pair.Cert)
	p.feed(0, ca.Cert, "secret", "set", "ca")
	p.feed(0, ca.Key, "secret", "set", "ca-key")
	return `certificates: {ca: {certificate: "{{caravan:secret:ca}}", key: "{{caravan:secret:ca-key}}"}}` + "\n"
}

const etcdByHand = `exec etcd --name old$0 --data-dir data-$0 --bcrypt-cost 4 \
	--listen-client-urls https://$1$0:12379 --advertise-client-urls https://$1$0:12379 \
	--listen-peer-urls https://$1$0:12380 --initial-advertise-peer-urls https://$1$0:12380 \
	--initial-cluster old1=https://${1}1:12380,old2=https://${1}2:12380,old3=https://${1}3:12380 \
	--trusted-ca-file ca.pem --cert-file old.pem --key-file old.pem --client-cert-auth \
	--peer-trusted-ca-file ca.pem --peer-cert-file old.pem --peer-key-file old.pem --peer-client-cert-auth`

func TestAnEtcdWithTLSAndALoginIsAdoptedHandedBackAndRetired(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	old := newByHand(t)
	ownCA := old.secure(p)
	for member := 1; member <= 3; member++ {
		old.start(member, etcdByHand)
	}
	theirs := wire.ClusterView{Endpoints: map[string]string{"client": old.addresses("https://", "12379")}}
	client := etcdClient{t: t, dir: old.dir, args: []string{"--cacert", "ca.pem", "--cert", "old.pem", "--key", "old.pem"}}
	isHealthy := func() bool { return client.command(theirs, "endpoint", "health").Run() == nil }
	testkit.Await(t, "the old members serve", isHealthy)
	client.run(theirs, "user", "add", "root:their-password")
	client.run(theirs, "user", "grant-role", "root", "root")
	client.run(theirs, "auth", "enable")
	client.args = append(client.args, "--user", "root:their-password")
	members := func() []string { return strings.Split(client.run(theirs, "member", "list"), "\n") }
	original := members()

	p.feed(0, "their-password", "secret", "set", "root")
	file := etcdWith("db", `tls: true, root-password: "{{caravan:secret:root}}"`, "count: 3") + ownCA
	adopt := func(code int, file string, flags ...string) string {
		args := []string{"cluster", "adopt", "-f", p.file("db.yaml", file), "--from", old.addresses("https://", "12379")}
		return p.exits(code, append(args, flags...)...).text
	}
	assert.Contains(t, adopt(2, etcdWith("db", "", "count: 3"), "--dry-run"), "if it has TLS")
	assert.Contains(t, adopt(2, etcdWith("db", "tls: true", "count: 3")+ownCA, "--dry-run"), "give root's password")
	p.importEtcdCalled("3.5.21")
	assert.Contains(t, adopt(2, strings.Replace(file, "3.6", "3.5", 1)+"default_image: etcd-3.5.21", "--dry-run"), "with its own version")
	old.stops[3]()
	assert.Contains(t, adopt(2, file, "--dry-run"), "member old3 does not serve")
	old.start(3, etcdByHand)
	testkit.Await(t, "the old members serve again", isHealthy)

	var endpoints atomic.Pointer[wire.ClusterView]
	endpoints.Store(&theirs)
	keepWriting(t, func(_ int, key string) bool { return client.command(*endpoints.Load(), "put", key, "x").Run() == nil },
		func() []string { return client.keys(*endpoints.Load()) })

	lift := p.inject("db", wire.PhaseVerify, "fail")
	adopt(1, strings.Replace(file, "count: 3", "count: 2", 1))
	lift()
	require.Equal(t, original, members())
	adopt(0, strings.Replace(file, "count: 3", "count: 1", 1))
	require.Len(t, members(), 4)
	assert.Contains(t, p.ok("cluster", "delete", "db", "--yes").text, "the old members keep the data")
	require.Equal(t, original, members())

	adopt(0, strings.Replace(file, "count: 3", "count: 2", 1))
	p.replayLastChange("adopt", "db")
	p.apply(0, file)
	view := p.requireHealthy("db", 3)
	assert.Len(t, view.Health.OldMembers, 3)
	again := []string{"cluster", "adopt", "-f", p.file("again.yaml", strings.Replace(file, "name: db", "name: again", 1))}
	assert.Contains(t, p.exits(2, append(again, "--from", old.address(1, "12379"))...).text, "which Caravan already manages")
	assert.Contains(t, p.exits(2, "cluster", "stop", "db").text, "caravan cluster retire db")
	old.stops[1]()
	assert.Contains(t, p.awaitCheck("db", "adopted", plugin.Yellow).Detail, "old1")
	old.start(1, etcdByHand)
	p.awaitCheck("db", "adopted", plugin.Green)
	old.stops[1]()
	p.awaitCheck("db", "adopted", plugin.Yellow)

	endpoints.Store(&view)
	p.killAtEach("db", []wire.Phase{wire.PhaseDecommission}, "cluster", "retire", "db", "--yes")
	p.ok("cluster", "wait", "db")
	assert.NotContains(t, client.run(view, "member", "list"), "old")
	assert.Empty(t, p.requireHealthy("db", 3).Health.OldMembers)
	assert.Contains(t, p.apply(0, file).text, "is unchanged")
}

const zookeeperByHand = `mkdir -p data-$0
echo $0 >data-$0/myid
cat >$0.cfg <<END
tickTime=2000
initLimit=10
syncLimit=5
dataDir=$PWD/data-$0
clientPort=12181
clientPortAddress=$1$0
admin.enableServer=false
sslQuorum=true
ssl.quorum.keyStore.location=$PWD/old.pem
ssl.quorum.trustStore.location=$PWD/ca.pem
server.1=${1}1:12888:13888
server.2=${1}2:12888:13888
server.3=${1}3:12888:13888
DigestAuthenticationProvider.superDigest=%s
%s
END
exec java -Xmx128m -XX:TieredStopAtLevel=1 -cp /usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar \
	org.apache.zookeeper.server.quorum.QuorumPeerMain $PWD/$0.cfg`

func TestAZooKeeperWithTLSAndALoginIsAdoptedAndRetired(t *testing.T) {
	needZooKeeper(t)
	p := startPlane(t)
	old := newByHand(t)
	p.feed(0, "their-password", "secret", "set", "super")
	settings := old.secure(p) + `cluster_configs:
  zookeeper: {tls: true, adopted-password: "{{caravan:secret:super}}"}
  zookeeper.unlisted: {secureClientPort: 2281}`
	adopt := func(servers int, flags ...string) result {
		file := p.file("zk.yaml", zookeeperFile(servers, settings))
		return p.run(append([]string{"cluster", "adopt", "-f", file, "--from", old.addresses("", "12181")}, flags...)...)
	}
	digest := zk.DigestACL(zk.PermAll, "super", "their-password")[0].ID
	startAll := func(setting, awaited string) {
		for member := 1; member <= 3; member++ {
			old.start(member, fmt.Sprintf(zookeeperByHand, digest, setting))
		}
		testkit.Await(t, "the preview says: "+awaited, func() bool { return strings.Contains(adopt(1, "--dry-run").text, awaited) })
	}
	startAll("", "set reconfigEnabled=true")
	for _, stop := range old.stops {
		stop()
	}
	startAll("reconfigEnabled=true", "the nodes join server.1, server.2, server.3")

	theirs := wire.ClusterView{Cluster: cluster.Cluster{Name: "zk"}, Endpoints: map[string]string{"client": old.addresses("", "12181")}}
	servers := func(view wire.ClusterView) []string {
		session := connectToZooKeeper(t, view)
		_, err := session.Sync("/zookeeper/config")
		require.NoError(t, err)
		config, _, err := session.Get("/zookeeper/config")
		require.NoError(t, err)
		return regexp.MustCompile(`server\.\d+=[^;\n]+`).FindAllString(string(config), -1)
	}
	original := servers(theirs)
	p.writeToZooKeeper(theirs)

	lift := p.inject("zk", wire.PhaseVerify, "fail")
	require.Equal(t, 1, adopt(1).code)
	lift()
	require.ElementsMatch(t, original, servers(theirs))

	// Without the login, the new servers pass the reconfiguration on.
	settings = strings.Replace(settings, `, adopted-password: "{{caravan:secret:super}}"`, "", 1)
	adopted := adopt(3)
	require.Zero(t, adopted.code, adopted.text)
	assert.Len(t, servers(theirs), 6)
	assert.Len(t, p.requireHealthy("zk", 3).Health.OldMembers, 3)

	p.ok("cluster", "retire", "zk", "--yes")
	for _, stop := range old.stops {
		stop()
	}
	view := p.requireHealthy("zk", 3)
	assert.Len(t, servers(view), 3)
	assert.NotSubset(t, servers(view), original[:1])

	dir := t.TempDir()
	p.ok("cluster", "credentials", "zk", "--dir", dir)
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "client.pem"), filepath.Join(dir, "client.pem"))
	require.NoError(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM([]byte(readFile(t, dir, "ca.pem")))
	dial := func(network, address string, _ time.Duration) (net.Conn, error) {
		return tls.Dial(network, address, config)
	}
	secure := strings.Split(strings.ReplaceAll(view.Endpoints["client"], ":2181", ":2281"), ",")
	session, _, err := zk.Connect(secure, 10*time.Second, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	require.NoError(t, err)
	defer session.Close()
	assert.NotEmpty(t, znodesOf(t, session))
}
