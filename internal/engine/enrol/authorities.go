package enrol

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"caravan/internal/document"
	"caravan/internal/secret"
	"caravan/internal/secret/pki"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Among the control plane's secrets, one is the CA that signs, and one the rest of what a rotation needs.
const (
	issuerName   = "tls/ca"
	rotationName = "ca rotation"
)

// caRecord is what the store has of the control plane's CAs.
type caRecord struct {
	Issuer pki.Pair `json:"-"`
	// Phase is wire.CATrust or wire.CAIssue while Other is trusted too.
	Phase string `json:"phase,omitempty"`
	// Other is first the new CA, and then the old one. After a drop it is kept only if nodes were left behind.
	Other pki.Pair `json:"other,omitzero"`
	// Origin is the digest of the first CA. It is empty until the first rotation.
	Origin    string    `json:"origin,omitempty"`
	ChangedAt time.Time `json:"changed_at"`
}

// Authorities keeps this worker's trust in step with the store, and rotates the CA.
type Authorities struct {
	pki.Trust
	store *store.Store
	// lag is how long other workers take to notice a change. It is 0 if there are none.
	lag time.Duration
	// Publish, if it is set, is given the trusted certificates whenever they change.
	Publish func(pem []byte) error

	refreshing sync.Mutex
	record     atomic.Pointer[caRecord]
}

// OpenAuthorities makes the CA the first time. Of workers that start together, all take the one that was stored first.
func OpenAuthorities(ctx context.Context, records *store.Store, lag time.Duration) (*Authorities, error) {
	vault, err := secret.Open(ctx, records, store.ControlPlaneScope)
	if err != nil {
		return nil, err
	}
	if _, err := vault.Authority(ctx); err != nil {
		return nil, err
	}
	a := &Authorities{store: records, lag: lag}
	return a, a.Refresh(ctx)
}

func readCARecord(ctx context.Context, q store.Queries) (record caRecord, _ error) {
	secrets, err := q.Secrets(ctx, store.ControlPlaneScope)
	if err != nil {
		return record, fmt.Errorf("reading the CA: %w", err)
	}
	err = json.Unmarshal([]byte(cmp.Or(secrets[rotationName], "{}")), &record)
	err = errors.Join(err, json.Unmarshal([]byte(secrets[issuerName]), &record.Issuer))
	return record, err
}

func (r caRecord) save(ctx context.Context, q store.Queries) error {
	if err := q.PutSecret(ctx, store.ControlPlaneScope, issuerName, string(document.ValueOf(r.Issuer))); err != nil {
		return err
	}
	return q.PutSecret(ctx, store.ControlPlaneScope, rotationName, string(document.ValueOf(r)))
}

// Refresh takes up what another worker may have done. It has to be called more often than their lag.
func (a *Authorities) Refresh(ctx context.Context) error {
	a.refreshing.Lock()
	defer a.refreshing.Unlock()
	record, err := readCARecord(ctx, a.store.Queries)
	if known := a.record.Load(); err != nil || known != nil && *known == record {
		return err
	}
	if err := a.trust(record); err != nil {
		return err
	}
	if a.Publish != nil {
		if err := a.Publish(a.PEM()); err != nil {
			return err
		}
	}
	a.record.Store(&record)
	return nil
}

func (a *Authorities) trust(record caRecord) error {
	issuer, err := pki.LoadAuthority(record.Issuer)
	if err != nil {
		return err
	}
	if record.Phase == "" {
		a.Set(issuer, issuer)
		return nil
	}
	other, err := pki.LoadAuthority(record.Other)
	if err != nil {
		return err
	}
	if record.Phase == wire.CATrust {
		a.Set(issuer, issuer, other)
	} else {
		a.Set(issuer, other, issuer)
	}
	return nil
}

// IssuerDigest names the CA that signs.
func (a *Authorities) IssuerDigest() string { return pki.Digest(a.Issuer().Certificate) }

// Origin names the control plane, through all rotations.
func (a *Authorities) Origin() string { return cmp.Or(a.record.Load().Origin, a.IssuerDigest()) }
