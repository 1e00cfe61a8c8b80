package agent

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/secret/pki"
	"caravan/internal/sys/durable"
)

// identity is the node's key and, once it has enrolled, its certificate.
type identity struct {
	path        string
	key         *ecdsa.PrivateKey
	credentials atomic.Pointer[credentials]
}

type credentials struct {
	certificate tls.Certificate
	ca          *x509.Certificate
}

type identityFile struct {
	Key []byte `json:"key"`
	protocol.CertificateReply
}

// loadIdentity saves a new key before it is ever sent,
// so that an enrolment cut short can be repeated with the same one.
func loadIdentity(stateDir string) (*identity, error) {
	id := &identity{path: filepath.Join(stateDir, "identity.json")}
	saved, err := durable.ReadJSON[identityFile](id.path)
	if errors.Is(err, fs.ErrNotExist) {
		if id.key, err = pki.NewKey(); err != nil {
			return nil, err
		}
		return id, id.save(protocol.CertificateReply{})
	}
	if err != nil {
		return nil, err
	}
	if id.key, err = x509.ParseECPrivateKey(saved.Key); err != nil {
		return nil, fmt.Errorf("reading the key in %s: %w", id.path, err)
	}
	if saved.Certificate == nil {
		return id, nil
	}
	last, err := id.credentialsOf(saved.CertificateReply)
	id.credentials.Store(last)
	return id, err
}

func (id *identity) save(reply protocol.CertificateReply) error {
	key, err := x509.MarshalECPrivateKey(id.key)
	if err != nil {
		return err
	}
	return durable.WriteJSON(id.path, identityFile{Key: key, CertificateReply: reply})
}

func (id *identity) credentialsOf(reply protocol.CertificateReply) (*credentials, error) {
	leaf, err := x509.ParseCertificate(reply.Certificate)
	if err != nil {
		return nil, fmt.Errorf("reading the node's certificate: %w", err)
	}
	ca, err := x509.ParseCertificate(reply.CA)
	if err != nil {
		return nil, fmt.Errorf("reading the CA's certificate: %w", err)
	}
	return &credentials{ca: ca, certificate: tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: id.key, Leaf: leaf}}, nil
}

// take saves a new certificate before it is ever shown. A worker that has seen it may drop the CA of the old one.
func (id *identity) take(reply protocol.CertificateReply) error {
	next, err := id.credentialsOf(reply)
	if err != nil {
		return err
	}
	if err := id.save(reply); err != nil {
		return err
	}
	id.credentials.Store(next)
	return nil
}

// certificate is the newest. The node must have enrolled.
func (id *identity) certificate() *tls.Certificate { return &id.credentials.Load().certificate }

func (id *identity) signingRequest() ([]byte, error) {
	return x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, id.key)
}

func (id *identity) dueForRenewal(now time.Time) bool {
	leaf := id.certificate().Leaf
	lifetime := leaf.NotAfter.Sub(leaf.NotBefore)
	return now.After(leaf.NotBefore.Add(lifetime / 2))
}

// caDigest names the one CA that the node trusts, which is the one of its certificate.
func (id *identity) caDigest() string { return pki.Digest(id.credentials.Load().ca) }

// serverConfig follows the newest certificate and its CA.
func (id *identity) serverConfig() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := id.credentials.Load()
		config := pki.Trusting(current.ca)
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.Certificates = []tls.Certificate{current.certificate}
		return config, nil
	}}
}

// clientConfig is for the certificate and the CA of the moment.
func (id *identity) clientConfig() *tls.Config {
	current := id.credentials.Load()
	config := pki.Trusting(current.ca)
	config.ServerName = protocol.WorkerName
	config.NextProtos = []string{pki.Hint(pki.Digest(current.ca))}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &current.certificate, nil }
	return config
}

// pinnedConfig trusts only a worker whose CA has the digest in the enrolment token.
func pinnedConfig(caDigest string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		NextProtos:         []string{pki.Hint(caDigest)},
		InsecureSkipVerify: true, // VerifyConnection checks against the pin instead
		VerifyConnection: func(state tls.ConnectionState) error {
			ca := state.PeerCertificates[len(state.PeerCertificates)-1]
			if protocol.Digest(ca.Raw) != caDigest {
				return errors.New("the server's CA is not the one in the enrolment token")
			}
			options := x509.VerifyOptions{Roots: pki.Trusting(ca).RootCAs, DNSName: protocol.WorkerName}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		},
	}
}
