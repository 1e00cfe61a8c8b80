// Package pki issues the certificates that workers, agents and workloads use.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

// Lifetimes of certificates.
const (
	// NodeLifetime is short because agents renew theirs, at half-life.
	NodeLifetime = 365 * 24 * time.Hour
	LongLifetime = 10 * NodeLifetime
	caLifetime   = 2 * LongLifetime
	clockSkew    = time.Hour
)

// Pair is a certificate and its key, in PEM.
type Pair struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// Authority signs certificates.
type Authority struct {
	Certificate *x509.Certificate
	key         crypto.PrivateKey
}

// NewAuthorityPair makes a self-signed CA.
func NewAuthorityPair(name string) (Pair, error) {
	key, err := NewKey()
	if err != nil {
		return Pair{}, err
	}
	template := newTemplate(name, caLifetime)
	template.IsCA = true
	template.MaxPathLenZero = true
	template.KeyUsage = x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Pair{}, err
	}
	return newPair(der, key)
}

// LoadAuthority reads what NewAuthorityPair made.
func LoadAuthority(pair Pair) (*Authority, error) {
	loaded, err := tls.X509KeyPair([]byte(pair.Cert), []byte(pair.Key))
	if err != nil {
		return nil, fmt.Errorf("reading the certificate authority: %w", err)
	}
	return &Authority{Certificate: loaded.Leaf, key: loaded.PrivateKey}, nil
}

// Sign certifies a public key as both client and server under a name and any addresses.
func (a *Authority) Sign(key crypto.PublicKey, name string, lifetime time.Duration, addresses ...net.IP) ([]byte, error) {
	return a.sign(key, newTemplate(name, lifetime), []string{name}, addresses)
}

func (a *Authority) sign(
	key crypto.PublicKey, template *x509.Certificate, names []string, addresses []net.IP,
) ([]byte, error) {
	template.DNSNames = names
	template.IPAddresses = addresses
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	return x509.CreateCertificate(rand.Reader, template, a.Certificate, key, a.key)
}

// PEM is the authority's certificate, for clients to trust.
func (a *Authority) PEM() []byte { return encodeCertificate(a.Certificate.Raw) }

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// Trusting returns TLS settings that trust one CA, for servers and for clients.
func Trusting(ca *x509.Certificate) *tls.Config {
	pool := x509.NewCertPool()
	pool.AddCert(ca)
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: pool, ClientCAs: pool}
}

// PeerName returns the name in the verified certificate of a connection's other end, or "".
func PeerName(state *tls.ConnectionState) string {
	if state == nil || len(state.VerifiedChains) == 0 || len(state.PeerCertificates[0].DNSNames) != 1 {
		return ""
	}
	return state.PeerCertificates[0].DNSNames[0]
}

func newTemplate(name string, lifetime time.Duration) *x509.Certificate {
	const maxCommonName = 64
	now := time.Now()
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name[:min(len(name), maxCommonName)]},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		BasicConstraintsValid: true,
	}
}

// NewKey makes a private key.
func NewKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// RequestedKey returns the public key of a signing request whose sender holds the private one.
func RequestedKey(csr []byte) (key crypto.PublicKey, encoded []byte, err error) {
	request, err := x509.ParseCertificateRequest(csr)
	if err != nil || request.CheckSignature() != nil {
		return nil, nil, errors.New("the signing request is not valid")
	}
	return request.PublicKey, request.RawSubjectPublicKeyInfo, nil
}

func newPair(certificate []byte, key *ecdsa.PrivateKey) (Pair, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return Pair{
		Cert: string(encodeCertificate(certificate)),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	}, err
}
