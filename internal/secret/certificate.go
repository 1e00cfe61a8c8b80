package secret

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/secret/pki"
)

// The names under which a cluster keeps its CA and what that issues, but for their generations.
const (
	tlsPrefix     = "tls/"
	authorityName = tlsPrefix + "ca"
	clientName    = tlsPrefix + "client/client"
	nodePrefix    = tlsPrefix + "node/"
	termsName     = "terms"
)

// terms are those on which one generation of the nodes' certificates is issued.
type terms struct {
	Authority int           `json:"authority,omitempty"`
	Lifetime  time.Duration `json:"lifetime"`
	Names     []string      `json:"names,omitempty"`
}

func termsOf(wishes *cluster.Certificates) terms {
	if wishes == nil {
		return terms{Lifetime: cluster.DefaultCertificateLifetime}
	}
	lifetime, _ := cluster.ParseLifetime(wishes.Lifetime)
	return terms{Lifetime: cmp.Or(lifetime, cluster.DefaultCertificateLifetime), Names: wishes.Names}
}

// SameTerms reports whether two sets of wishes lead to the same certificates for the nodes.
func SameTerms(a, b *cluster.Certificates) bool {
	return document.ValueOf(termsOf(a)) == document.ValueOf(termsOf(b))
}

// Terms returns what must be stored before the nodes' certificates of these generations are first used.
func (g Generations) Terms(wishes *cluster.Certificates) (name, value string) {
	t := termsOf(wishes)
	t.Authority = g.nodesAuthority()
	return inGeneration(termsName, g.Certificates), string(document.ValueOf(t))
}

func (t terms) subject(node cluster.Instance) pki.Subject {
	// Connections between local nodes come from 127.0.0.1, and etcd checks a peer's source against its certificate.
	names := []string{node.Name, "127.0.0.1"}
	if node.IP != "" {
		names = append(names, node.IP)
	}
	if node.PublicIP != "" {
		names = append(names, node.PublicIP)
	}
	return pki.Subject{CommonName: node.Name, Names: append(names, t.Names...), Lifetime: t.Lifetime}
}

// AuthorityName is the name under which the newest CA is stored.
func (g Generations) AuthorityName() string { return inGeneration(authorityName, g.NewestAuthority()) }

// OwnAuthority checks the CA that a cluster names, and returns it as it is stored. The values are those of the user's secrets.
func OwnAuthority(c *cluster.Cluster, values map[string]string) (string, error) {
	ca, _ := c.OwnCA()
	sample := cluster.Instance{Name: c.Name}
	for node := range c.Nodes() {
		sample.Name = node.Name
	}
	given := pki.Pair{Cert: Reveal(ca.Certificate, values), Key: Reveal(ca.Key, values)}
	vetted, err := pki.Vet(given, termsOf(c.Certificates).subject(sample))
	return string(document.ValueOf(vetted)), err
}

// ClientOf returns settings that trust a stored CA, with a certificate from it that lasts for one look at a cluster.
func ClientOf(stored string) (*tls.Config, error) {
	var ca pki.Pair
	if err := json.Unmarshal([]byte(stored), &ca); err != nil {
		return nil, err
	}
	pair, err := pki.Issue(ca, pki.Subject{CommonName: "caravan", Lifetime: time.Hour, ClientOnly: true})
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair([]byte(pair.Cert), []byte(pair.Key))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca.Cert))
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: []tls.Certificate{certificate}}, err
}

// Authority returns the scope's first certificate authority, and makes it the first time.
func (v *Vault) Authority(ctx context.Context) (*pki.Authority, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	pair, err := v.authority(ctx, "", 0)
	if err != nil {
		return nil, err
	}
	return pki.LoadAuthority(pair)
}

// authority returns the cluster's own CA, or with a label one that a plugin has named.
func (v *Vault) authority(ctx context.Context, label string, generation int) (pki.Pair, error) {
	return v.ensurePair(ctx, inGeneration(labelled(authorityName, label), generation), func() (pki.Pair, error) {
		return pki.NewAuthorityPair(inGeneration(labelled("Caravan "+v.scope, label), generation))
	})
}

func (v *Vault) lookUpTLS(ctx context.Context, node cluster.Instance, o own) (string, error) {
	var pair pki.Pair
	var err error
	switch o.holder() {
	case nodeHolder:
		pair, err = v.nodePair(ctx, node, o)
	case clientHolder:
		subject := pki.Subject{CommonName: clientHolder, Names: []string{clientHolder}, Lifetime: pki.LongLifetime}
		pair, err = v.issueOnce(ctx, clientName, o, o.generation, subject)
	case signerHolder:
		pair, err = v.authority(ctx, o.label, o.generation)
	default:
		return v.trusted(ctx, o)
	}
	return o.half(pair), err
}

func (v *Vault) trusted(ctx context.Context, o own) (string, error) {
	first, err := v.authority(ctx, o.label, o.generation)
	if err != nil || !o.andNext {
		return first.Cert, err
	}
	next, err := v.authority(ctx, o.label, o.generation+1)
	return first.Cert + next.Cert, err
}

func (v *Vault) nodePair(ctx context.Context, node cluster.Instance, o own) (pki.Pair, error) {
	t := termsOf(nil)
	if encoded, isStored := v.known[inGeneration(termsName, o.generation)]; isStored {
		if err := json.Unmarshal([]byte(encoded), &t); err != nil {
			return pki.Pair{}, fmt.Errorf("reading the terms of the nodes' certificates: %w", err)
		}
	}
	return v.issueOnce(ctx, nodePrefix+node.Name, o, t.Authority, t.subject(node))
}

func (v *Vault) issueOnce(ctx context.Context, holder string, o own, authority int, subject pki.Subject) (pki.Pair, error) {
	declared, suffix, err := o.certificate()
	if err != nil {
		return pki.Pair{}, err
	}
	return v.ensurePair(ctx, inGeneration(holder+suffix, o.generation), func() (pki.Pair, error) {
		ca, err := v.authority(ctx, declared.CA, authority)
		if err != nil {
			return pki.Pair{}, err
		}
		return pki.Issue(ca, declared.shape(subject))
	})
}

func (v *Vault) ensurePair(ctx context.Context, name string, issue func() (pki.Pair, error)) (pair pki.Pair, err error) {
	encoded, err := v.ensure(ctx, name, func() (string, error) {
		pair, err := issue()
		return string(document.ValueOf(pair)), err
	})
	if err != nil {
		return pair, err
	}
	err = json.Unmarshal([]byte(encoded), &pair)
	return pair, err
}

// ForClient fills in a cluster's credentials with new certificates for a client of that name, which is in no organization.
// It leaves out the files with a password.
func (v *Vault) ForClient(
	ctx context.Context, credentials map[string]string, name string, lifetime time.Duration,
) (map[string]string, error) {
	files := maps.Clone(credentials)
	maps.DeleteFunc(files, func(_, content string) bool {
		return !HasCertificate(content) || HasPassword(content) || HasReference(content)
	})
	// A certificate without any name would pass etcd's check of a peer's address.
	subject := pki.Subject{CommonName: name, Names: []string{clientHolder}, Lifetime: lifetime, ClientOnly: true}
	issued := map[string]pki.Pair{}
	var failure error
	for file, content := range files {
		files[file] = ownPlaceholder.ReplaceAllStringFunc(content, func(text string) string {
			o := parseOwn(text)
			if o.kind != tlsKind || o.holder() != clientHolder {
				return text
			}
			if _, isIssued := issued[o.label]; !isIssued {
				pair, err := v.issueFor(ctx, o, subject)
				issued[o.label] = pair
				failure = cmp.Or(failure, err)
			}
			return o.encode(o.half(issued[o.label]))
		})
	}
	if failure != nil {
		return nil, failure
	}
	return Resolve(ctx, v, cluster.Instance{}, files)
}

// issueFor issues a certificate from the CA of a placeholder, and does not keep it.
func (v *Vault) issueFor(ctx context.Context, o own, subject pki.Subject) (pki.Pair, error) {
	declared, _, err := o.certificate()
	if err != nil {
		return pki.Pair{}, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	ca, err := v.authority(ctx, declared.CA, o.generation)
	if err != nil {
		return pki.Pair{}, err
	}
	return pki.Issue(ca, Certificate{Nameless: declared.Nameless, Usage: ClientUsage}.shape(subject))
}

func (o own) half(pair pki.Pair) string {
	if strings.HasSuffix(o.name, "-key") {
		return pair.Key
	}
	return pair.Cert
}
