package secret

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"caravan/internal/secret/pki"
)

// Expiry is when one of a cluster's certificates ends.
type Expiry struct {
	// Holder is ca, node or client. Name is the node's.
	Holder, Name string
	Ends         time.Time
	// Renews is when a node's is due for renewal.
	Renews time.Time
}

// Expiries lists the certificates among a cluster's secrets that it and its nodes use. Of each holder's, it has the first to end.
func (g Generations) Expiries(all map[string]string, nodes []string) ([]Expiry, error) {
	var expiries []Expiry
	used := g.inUse(nodes)
	for _, stored := range slices.Sorted(maps.Keys(all)) {
		name, generation := splitGeneration(familyOf(stored))
		rest, isCertificate := strings.CutPrefix(name, tlsPrefix)
		if !isCertificate || !used[familyOf(stored)] || g.isStandingBy(name, generation) {
			continue
		}
		certificate, err := certificateOf(all[stored])
		if err != nil {
			return nil, fmt.Errorf("reading the certificate %s: %w", stored, err)
		}
		holder, subject, _ := strings.Cut(rest, "/")
		expiry := Expiry{Holder: holder, Ends: certificate.NotAfter}
		if holder == nodeHolder {
			expiry.Name = subject
			expiry.Renews = pki.HalfLife(certificate)
		}
		expiries = append(expiries, expiry)
	}
	slices.SortStableFunc(expiries, func(a, b Expiry) int {
		return cmp.Or(cmp.Compare(a.Holder, b.Holder), cmp.Compare(a.Name, b.Name), a.Ends.Compare(b.Ends))
	})
	return slices.CompactFunc(expiries, func(a, b Expiry) bool { return a.Holder == b.Holder && a.Name == b.Name }), nil
}

// isStandingBy is true, while there are two CAs, of the one that does not sign and of the clients' certificate that is not handed out.
func (g Generations) isStandingBy(name string, generation int) bool {
	return name == authorityName && generation != g.nodesAuthority() || name == clientName && generation != g.clientsAuthority()
}

func certificateOf(encoded string) (*x509.Certificate, error) {
	var pair pki.Pair
	if err := json.Unmarshal([]byte(encoded), &pair); err != nil {
		return nil, err
	}
	chain, err := pki.Certificates(pair.Cert)
	if err != nil {
		return nil, err
	}
	return chain[0], nil
}
