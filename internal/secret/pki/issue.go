package pki

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

// Subject is whom a certificate is for.
type Subject struct {
	CommonName    string
	Organizations []string
	// Names are domain names and addresses.
	Names    []string
	Lifetime time.Duration
	// ClientOnly keeps it from passing for a server, and ServerOnly for a client.
	ClientOnly, ServerOnly bool
}

// Issue makes a key and its certificate, which is followed by those of the CA's chain that are no roots.
func Issue(ca Pair, subject Subject) (Pair, error) {
	authority, err := tls.X509KeyPair([]byte(ca.Cert), []byte(ca.Key))
	if err != nil {
		return Pair{}, fmt.Errorf("reading the certificate authority: %w", err)
	}
	key, err := NewKey()
	if err != nil {
		return Pair{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, subject.template(), authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	pair, err := newPair(der, key)
	if err != nil {
		return Pair{}, err
	}
	chain, err := Certificates(ca.Cert)
	for _, link := range chain {
		if !bytes.Equal(link.RawIssuer, link.RawSubject) {
			pair.Cert += string(encodeCertificate(link.Raw))
		}
	}
	return pair, err
}

func (s Subject) template() *x509.Certificate {
	template := newTemplate(s.CommonName, s.Lifetime)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	if s.ClientOnly {
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	}
	if s.ServerOnly {
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	}
	template.Subject.Organization = s.Organizations
	for _, name := range s.Names {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return template
}

// NewKeyPair makes a key, with its public half in the certificate's place.
func NewKeyPair() (Pair, error) {
	key, err := NewKey()
	if err != nil {
		return Pair{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return Pair{}, err
	}
	pair, err := newPair(nil, key)
	pair.Cert = string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
	return pair, err
}

// Certificates reads those in a text of PEM, of which there must be one.
func Certificates(text string) (certificates []*x509.Certificate, _ error) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errors.New("it has no certificate in PEM")
	}
	return certificates, nil
}

// HalfLife is when a certificate that Issue has made is due for renewal.
func HalfLife(certificate *x509.Certificate) time.Time {
	issued := certificate.NotBefore.Add(clockSkew)
	return issued.Add(certificate.NotAfter.Sub(issued) / 2)
}

// Vet checks that a user's CA can issue a certificate that its own chain accepts.
// It returns the CA with nothing but certificates in the part that is handed out.
func Vet(ca Pair, sample Subject) (Pair, error) {
	chain, err := Certificates(ca.Cert)
	if err != nil {
		return Pair{}, err
	}
	if !chain[0].IsCA {
		return Pair{}, fmt.Errorf("its first certificate, of %q, is not a CA's", chain[0].Subject.CommonName)
	}
	if strings.Contains(ca.Key, "ENCRYPTED") {
		return Pair{}, errors.New("its key is encrypted")
	}
	vetted := Pair{Key: ca.Key}
	trusted := x509.NewCertPool()
	for _, link := range chain {
		vetted.Cert += string(encodeCertificate(link.Raw))
		trusted.AddCert(link)
	}
	issued, err := Issue(vetted, sample)
	if err != nil {
		return Pair{}, err
	}
	leaves, err := Certificates(issued.Cert)
	if err != nil {
		return Pair{}, err
	}
	for _, usage := range leaves[0].ExtKeyUsage {
		if _, err := leaves[0].Verify(x509.VerifyOptions{Roots: trusted, KeyUsages: []x509.ExtKeyUsage{usage}}); err != nil {
			return Pair{}, fmt.Errorf("a node's certificate from it would be refused: %w", err)
		}
	}
	return vetted, nil
}
