package pki

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// Digest is the SHA-256 of a certificate, in hex.
func Digest(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

// Hint is what a client offers among its application protocols, to be shown a certificate of the CA with that digest.
// No server picks it, so one that does not know of hints passes over it.
func Hint(caDigest string) string { return "caravan-ca/" + caDigest }

// Trust is the CAs of a control plane: one, or two during a rotation. An agent knows only one at a time,
// so a worker shows each the certificate that it can verify. Its settings follow what is Set later.
type Trust struct{ state atomic.Pointer[trustState] }

type trustState struct {
	issuer *Authority
	// all has the oldest first.
	all  []*Authority
	pool *x509.CertPool
}

// Set replaces the CAs. The issuer is among all, which has the oldest first.
func (t *Trust) Set(issuer *Authority, all ...*Authority) {
	state := &trustState{issuer: issuer, all: all, pool: x509.NewCertPool()}
	for _, authority := range all {
		state.pool.AddCert(authority.Certificate)
	}
	t.state.Store(state)
}

// Issuer is the CA that signs new certificates.
func (t *Trust) Issuer() *Authority { return t.state.Load().issuer }

// Oldest is the CA of a peer that does not say which it knows.
func (t *Trust) Oldest() *Authority { return t.state.Load().all[0] }

// Has reports whether the CA with a digest is trusted.
func (t *Trust) Has(caDigest string) bool {
	return slices.ContainsFunc(t.state.Load().all, func(a *Authority) bool { return Digest(a.Certificate) == caDigest })
}

// PEM has the certificates of all, for clients to trust.
func (t *Trust) PEM() (certificates []byte) {
	for _, authority := range t.state.Load().all {
		certificates = append(certificates, authority.PEM()...)
	}
	return certificates
}

// pick returns the CA that a peer knows, or else the oldest.
func (t *Trust) pick(knows func(*x509.Certificate) bool) *Authority {
	all := t.state.Load().all
	return all[max(0, slices.IndexFunc(all, func(a *Authority) bool { return knows(a.Certificate) }))]
}

// presenter keeps a certificate for some names from each CA.
type presenter struct {
	names []string
	// byDigest maps a CA's digest to its *renewing.
	byDigest sync.Map
}

func (p *presenter) from(authority *Authority) (*tls.Certificate, error) {
	kept, _ := p.byDigest.LoadOrStore(Digest(authority.Certificate), &renewing{authority: authority, names: p.names})
	return kept.(*renewing).current()
}

// ForUsers returns a server's settings that present a certificate from the issuer.
func (t *Trust) ForUsers(names ...string) *tls.Config {
	certificates := &presenter{names: names}
	return &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return certificates.from(t.Issuer())
	}}
}

// ForAgents returns a server's settings that follow the client's Hint, and verify its certificate if it has one.
func (t *Trust) ForAgents(name string) *tls.Config {
	certificates := &presenter{names: []string{name}}
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		isHinted := func(ca *x509.Certificate) bool { return slices.Contains(hello.SupportedProtos, Hint(Digest(ca))) }
		certificate, err := certificates.from(t.pick(isHinted))
		if err != nil {
			return nil, err
		}
		return &tls.Config{
			MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{*certificate},
			ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: t.state.Load().pool,
		}, nil
	}}
}

// ToAgents returns a client's settings that present a certificate from the CA that the server asks for.
func (t *Trust) ToAgents(name string) *tls.Config {
	certificates := &presenter{names: []string{name}}
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection checks against the CAs of the moment instead
		VerifyConnection: func(state tls.ConnectionState) error {
			if state.ServerName == "" {
				return errors.New("an agent is called by its name")
			}
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: t.state.Load().pool, DNSName: state.ServerName})
			if _, isUnknown := errors.AsType[x509.UnknownAuthorityError](err); isUnknown {
				return errors.New("its certificate is from a CA that is not trusted; a rotation has left it behind, " +
					"as `caravan rotate status` would say, or the records are from a backup before one")
			}
			return err
		},
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return certificates.from(t.pick(func(ca *x509.Certificate) bool {
				return slices.ContainsFunc(request.AcceptableCAs, func(subject []byte) bool { return bytes.Equal(subject, ca.RawSubject) })
			}))
		},
	}
}

// PeerCA returns the digest of the CA that has certified a connection's other end, or "".
func PeerCA(state *tls.ConnectionState) string {
	if state == nil || len(state.VerifiedChains) == 0 {
		return ""
	}
	chain := state.VerifiedChains[0]
	return Digest(chain[len(chain)-1])
}
