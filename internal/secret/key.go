package secret

import (
	"context"
	"crypto/rand"
	"encoding/base64"

	"caravan/internal/secret/pki"
)

// The names under which a cluster keeps its plain keys. Its data depends on them, so they are never replaced.
const (
	keyPrefix    = "key/"
	pairPrefix   = keyPrefix + "pair/"
	randomPrefix = keyPrefix + "random/"
)

const randomKeyBytes = 32

func (v *Vault) lookUpKey(ctx context.Context, o own) (string, error) {
	if o.name == "random" {
		return v.ensure(ctx, randomPrefix+o.label, func() (string, error) {
			key := make([]byte, randomKeyBytes)
			_, err := rand.Read(key)
			return base64.StdEncoding.EncodeToString(key), err
		})
	}
	pair, err := v.ensurePair(ctx, pairPrefix+o.label, pki.NewKeyPair)
	if o.name == "public" {
		return pair.Cert, err
	}
	return pair.Key, err
}
