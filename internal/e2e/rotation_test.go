package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/secret/pki"
	"caravan/internal/testkit"
	"caravan/internal/wire"
)

// movingClient is one that is given new credentials while it runs.
type movingClient struct{ atomic.Pointer[http.Transport] }

func (c *movingClient) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Close = true
	return c.Load().RoundTrip(request)
}

// servedBy returns the certificates of the members that answer a client on a new connection.
func servedBy(t *testing.T, transport *http.Transport, view wire.ClusterView) (served []*x509.Certificate) {
	for endpoint := range strings.SplitSeq(view.Endpoints["client"], ",") {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, endpoint+"/version", nil)
		require.NoError(t, err)
		request.Close = true
		if response, err := transport.RoundTrip(request); err == nil {
			require.NoError(t, response.Body.Close())
			served = append(served, response.TLS.PeerCertificates[0])
		}
	}
	return served
}

func TestAnEtcdsCAIsRotatedToTheUsersOwnThroughACrashInEachPhase(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	file := etcdWith("db", "tls: true", "count: 3")
	p.apply(0, file)
	view := p.requireHealthy("db", 3)
	old := p.clientTransport("db")
	var writer movingClient
	writer.Store(old)
	p.writeToEtcd(view, &writer)

	own, err := pki.NewAuthorityPair("Ours")
	require.NoError(t, err)
	p.feed(0, own.Cert, "secret", "set", "ca")
	p.feed(0, own.Key, "secret", "set", "ca-key")
	file += `certificates: {ca: {certificate: "{{caravan:secret:ca}}", key: "{{caravan:secret:ca-key}}"}, names: [db.example.com]}`
	assert.Contains(t, p.apply(0, file).text, "the CA stays as it is until")
	assert.Equal(t, servicePIDs(view), servicePIDs(p.show("db")), "new names take no restart")

	crashIn := func(phase wire.Phase, flags ...string) string {
		p.killAtEach("db", []wire.Phase{phase}, append([]string{"cluster", "rotate", "db", "ca"}, flags...)...)
		return p.ok("cluster", "wait", "db").text
	}
	crashIn(wire.PhaseRoll, "--until", "trust")
	require.Len(t, servedBy(t, old, view), 3)
	assert.Contains(t, crashIn(wire.PhaseValidate), "has paused")
	fresh := p.clientTransport("db")
	require.Len(t, servedBy(t, old, view), 3)
	require.Len(t, servedBy(t, fresh, view), 3)
	writer.Store(fresh)

	p.exits(2, "cluster", "rotate", "db", "ca")
	crashIn(wire.PhaseRoll, "--yes")
	p.replayLastChange("rotate-ca", "db")
	p.requireHealthy("db", 3)
	served := servedBy(t, fresh, view)
	require.Len(t, served, 3)
	assert.Equal(t, "Ours", served[0].Issuer.CommonName)
	assert.NoError(t, served[0].VerifyHostname("db.example.com"))
	assert.Empty(t, servedBy(t, old, view))
	oldCertificateAlone := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: fresh.TLSClientConfig.RootCAs}}
	oldCertificateAlone.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &old.TLSClientConfig.Certificates[0], nil
	}
	assert.Empty(t, servedBy(t, oldCertificateAlone, view))
	assert.Contains(t, p.exits(2, "cluster", "rotate", "db", "ca").text, "the CA that the cluster already has")
}

func TestCertificatesRenewThemselvesAndPasswordsAreRotated(t *testing.T) {
	p := startPlane(t)
	p.importEtcd()
	p.apply(0, etcdWith("db", "tls: true, auth: true", "count: 3")+"certificates: {lifetime: 1m}")
	view := p.requireHealthy("db", 3)
	client, transport := p.saveEtcdClient("db"), p.clientTransport("db")
	first := servedBy(t, transport, view)[0]

	client.run(view, "user", "add", "alice", "--no-password")
	client.run(view, "user", "grant-role", "alice", "root")
	named := func(name string) etcdClient {
		c := etcdClient{t: t, dir: t.TempDir(), args: client.args[:6]}
		assert.NotContains(t, p.ok("cluster", "credentials", "db", "--client", name, "--dir", c.dir).stdout, "root-login")
		return c
	}
	alice := named("alice")
	alice.run(view, "put", "greeting", "hello")
	assert.Error(t, named("bob").command(view, "get", "greeting").Run())

	before := p.rootLogin("db")
	lift := p.inject("db", wire.PhaseVerify, "fail")
	p.exits(1, "cluster", "rotate", "db", "passwords", "--yes")
	lift()
	require.True(t, p.letsIn("db", before))
	p.ok("cluster", "rotate", "db", "passwords", "--yes")
	assert.False(t, p.letsIn("db", before))
	assert.True(t, p.letsIn("db", p.rootLogin("db")))

	testkit.Await(t, "all members have new certificates", func() bool {
		served := servedBy(t, transport, view)
		isOld := func(certificate *x509.Certificate) bool {
			return !certificate.NotAfter.After(first.NotAfter.Add(10 * time.Second))
		}
		return len(served) == 3 && !slices.ContainsFunc(served, isOld)
	})
	assert.Contains(t, alice.run(view, "get", "greeting"), "hello")
	assert.Equal(t, servicePIDs(view), servicePIDs(p.show("db")))
}
