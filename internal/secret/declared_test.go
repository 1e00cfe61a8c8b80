package secret_test

import (
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster"
	"caravan/internal/secret"
)

type drawer map[string]string

func (d drawer) Secrets(context.Context, string) (map[string]string, error) {
	return maps.Clone(d), nil
}

func (d drawer) KeepSecret(_ context.Context, _, name, value string) (string, error) {
	d[name] = value
	return value, nil
}

func declaredAs(t *testing.T, certificate secret.Certificate, g secret.Generations, texts ...string) []string {
	texts, err := secret.Declare(texts, map[string]secret.Certificate{"kubelet": certificate})
	require.NoError(t, err)
	require.NoError(t, secret.CheckPlaceholders(texts[0]))
	return secret.InGenerations(texts, g)
}

func (d drawer) resolve(t *testing.T, texts ...string) []string {
	vault, err := secret.Open(t.Context(), d, "uid")
	require.NoError(t, err)
	texts, err = secret.Resolve(t.Context(), vault, cluster.Instance{Name: "n1", IP: "10.0.0.1"}, texts)
	require.NoError(t, err)
	return texts
}

func verify(leaf *x509.Certificate, authority string, usage x509.ExtKeyUsage) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{usage}})
	return err
}

func leafOf(t *testing.T, texts []string) *x509.Certificate {
	pair, err := tls.X509KeyPair([]byte(texts[0]), []byte(texts[1]))
	require.NoError(t, err)
	return pair.Leaf
}

func TestADeclaredCertificateHasItsSubjectAndUsageAndComesFromItsOwnCA(t *testing.T) {
	d := drawer{}
	declared := secret.Certificate{
		CommonName: "system:node:{node}", Organizations: []string{"system:nodes"}, Names: []string{"api.example"},
		Usage: secret.ClientUsage, CA: "inner",
	}
	placeholders := []string{secret.Named(secret.NodeCert, "kubelet"), secret.Named(secret.NodeKey, "kubelet"), secret.Named(secret.CA, "inner"), secret.CA}
	got := d.resolve(t, declaredAs(t, declared, secret.Generations{}, placeholders...)...)
	leaf := leafOf(t, got)
	assert.Equal(t, "CN=system:node:n1,O=system:nodes", leaf.Subject.String())
	assert.Equal(t, []string{"n1", "api.example"}, leaf.DNSNames)
	require.NoError(t, verify(leaf, got[2], x509.ExtKeyUsageClientAuth))
	require.Error(t, verify(leaf, got[2], x509.ExtKeyUsageServerAuth))
	require.Error(t, verify(leaf, got[3], x509.ExtKeyUsageClientAuth))

	declared.Names = nil
	assert.Equal(t, []string{"n1"}, leafOf(t, d.resolve(t, declaredAs(t, declared, secret.Generations{}, placeholders...)...)).DNSNames)
	assert.Empty(t, secret.Generations{}.Spent(d, []string{"n1"}))
	expiries, err := secret.Generations{}.Expiries(d, []string{"n1"})
	require.NoError(t, err)
	assert.Len(t, expiries, 2, "one for the CAs and one for the node")

	switched := secret.Generations{Rotation: secret.Issued}.Advanced()
	name, terms := switched.Terms(nil)
	d[name] = terms
	during := d.resolve(t, declaredAs(t, declared, switched, placeholders...)...)
	require.NoError(t, verify(leaf, during[2], x509.ExtKeyUsageClientAuth))
	require.Error(t, verify(leafOf(t, during), got[2], x509.ExtKeyUsageClientAuth))
	after := d.resolve(t, declaredAs(t, declared, switched.Advanced(), placeholders...)...)
	require.NoError(t, verify(leafOf(t, during), after[2], x509.ExtKeyUsageClientAuth))
	assert.Contains(t, switched.Advanced().Spent(d, []string{"n1"}), "tls/ca/inner")
}

func TestANamedClientIsInNoneOfTheDeclaredOrganizations(t *testing.T) {
	admin := secret.Certificate{Organizations: []string{"system:masters"}}
	texts := declaredAs(t, admin, secret.Generations{}, secret.Named(secret.ClientCert, "kubelet"), secret.Named(secret.ClientKey, "kubelet"))
	vault, err := secret.Open(t.Context(), drawer{}, "uid")
	require.NoError(t, err)
	files, err := vault.ForClient(t.Context(), map[string]string{"cert": texts[0], "key": texts[1]}, "ada", time.Hour)
	require.NoError(t, err)
	assert.Equal(t, "CN=ada", leafOf(t, []string{files["cert"], files["key"]}).Subject.String())
}

func TestACertificateMustBeDeclared(t *testing.T) {
	_, err := secret.Declare(secret.Named(secret.NodeCert, "other"), nil)
	assert.ErrorContains(t, err, "other is used, and not declared")
}

func TestPlainKeysOutlastRotationsAndGoWithBackups(t *testing.T) {
	d := drawer{}
	placeholders := []string{"{{caravan:key:private/sa}}", "{{caravan:key:public/sa}}", "{{caravan:key:random/rest}}", "{{caravan:key:public/sa|base64}}"}
	got := d.resolve(t, placeholders...)
	private, _ := pem.Decode([]byte(got[0]))
	key, err := x509.ParsePKCS8PrivateKey(private.Bytes)
	require.NoError(t, err)
	public, err := x509.MarshalPKIXPublicKey(key.(crypto.Signer).Public())
	require.NoError(t, err)
	assert.Equal(t, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})), got[1])
	assert.Len(t, got[2], base64.StdEncoding.EncodedLen(32))
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(got[1])), got[3])

	later := secret.Generations{Passwords: 2, Authority: 1, Certificates: 3}
	assert.Equal(t, got, d.resolve(t, secret.InGenerations(placeholders, later)...))
	restored := drawer(secret.Former(secret.ForBackup(d, later, nil)))
	assert.Equal(t, got[2], restored.resolve(t, "{{caravan:key:random/former-rest}}")[0])
}
