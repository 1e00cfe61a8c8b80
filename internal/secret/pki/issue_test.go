package pki

import (
	"crypto/rand"
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// authorityWith makes a CA that is signed by its parent, or by itself without one.
func authorityWith(t *testing.T, parent *Authority, edit func(*x509.Certificate)) Pair {
	key, err := NewKey()
	require.NoError(t, err)
	template := newTemplate(rand.Text(), time.Hour)
	template.IsCA = true
	template.KeyUsage = x509.KeyUsageCertSign
	edit(template)
	if parent == nil {
		parent = &Authority{Certificate: template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Certificate, key.Public(), parent.key)
	require.NoError(t, err)
	pair, err := newPair(der, key)
	require.NoError(t, err)
	return pair
}

func TestAUsersCAIsRefusedWithTheCause(t *testing.T) {
	good := authorityWith(t, nil, func(*x509.Certificate) {})
	other := authorityWith(t, nil, func(*x509.Certificate) {})
	for cause, ca := range map[string]Pair{
		"no certificate in PEM": {Cert: "ca.pem", Key: good.Key},
		"does not match":        {Cert: good.Cert, Key: other.Key},
		"key is encrypted":      {Cert: good.Cert, Key: strings.ReplaceAll(good.Key, "PRIVATE", "ENCRYPTED PRIVATE")},
		"is not a CA's":         authorityWith(t, nil, func(c *x509.Certificate) { c.IsCA = false }),
		"has expired":           authorityWith(t, nil, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }),
		"not permitted":         authorityWith(t, nil, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.com"} }),
		"key usage": authorityWith(t, nil, func(c *x509.Certificate) {
			c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		}),
	} {
		_, err := Vet(ca, Subject{CommonName: "n", Names: []string{"n"}, Lifetime: time.Hour})
		assert.ErrorContains(t, err, cause)
	}
}

func TestAnIntermediateCAIssuesWhatItsRootAloneVouchesFor(t *testing.T) {
	root := authorityWith(t, nil, func(*x509.Certificate) {})
	parent, err := LoadAuthority(root)
	require.NoError(t, err)
	ca := authorityWith(t, parent, func(*x509.Certificate) {})
	subject := Subject{CommonName: "n", Names: []string{"n"}, Lifetime: time.Hour}
	asSaved := strings.ReplaceAll("subject=ours\n"+ca.Key+ca.Cert+root.Cert, "\n", "\r\n")
	vetted, err := Vet(Pair{Cert: asSaved, Key: asSaved}, subject)
	require.NoError(t, err)
	assert.Equal(t, ca.Cert+root.Cert, vetted.Cert)

	issued, err := Issue(vetted, subject)
	require.NoError(t, err)
	chain, err := Certificates(issued.Cert)
	require.NoError(t, err)
	require.Len(t, chain, 2)
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), DNSName: "n"}
	options.Roots.AddCert(parent.Certificate)
	options.Intermediates.AddCert(chain[1])
	_, err = chain[0].Verify(options)
	assert.NoError(t, err)
}
