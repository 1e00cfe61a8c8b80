package store

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// KeySize is the length of the key that encrypts secrets.
const KeySize = 32

// ErrWrongKey means that none of the keys at hand has sealed a value.
var ErrWrongKey = errors.New("a secret cannot be decrypted: the secret key is not the one that this database was written with")

// KeySource reads the keys that a worker has been given, at least one.
type KeySource func() ([][]byte, error)

// FixedKeys is a source that never has others.
func FixedKeys(keys ...[]byte) KeySource { return func() ([][]byte, error) { return keys, nil } }

// Fingerprint names a key without giving it away.
func Fingerprint(key []byte) string {
	sum := sha256.Sum256(append([]byte("Caravan's secret key "), key...))
	return hex.EncodeToString(sum[:6])
}

type sealingKey struct {
	bytes []byte
	cipher.AEAD
}

func newSealingKeys(keys [][]byte) ([]sealingKey, error) {
	var made []sealingKey
	for _, key := range keys {
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, fmt.Errorf("the secret key must have %d bytes: %w", KeySize, err)
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		made = append(made, sealingKey{bytes: key, AEAD: aead})
	}
	return made, nil
}

// keyring seals with its first key, and unseals with any.
type keyring struct {
	source KeySource
	keys   atomic.Pointer[[]sealingKey]
}

func (r *keyring) current() sealingKey { return (*r.keys.Load())[0] }

func (r *keyring) given() ([]sealingKey, error) {
	keys, err := r.source()
	if err != nil {
		return nil, fmt.Errorf("reading the secret key: %w", err)
	}
	return newSealingKeys(keys)
}

// open returns a value with the key that has sealed it.
func (r *keyring) open(label string, sealed []byte) ([]byte, sealingKey, error) {
	value, key, err := openWithAny(*r.keys.Load(), label, sealed)
	if err == nil {
		return value, key, nil
	}
	// Another worker may have begun to use a key that this one has been given since it last looked.
	given, _ := r.given()
	return openWithAny(given, label, sealed)
}

func openWithAny(keys []sealingKey, label string, sealed []byte) ([]byte, sealingKey, error) {
	for _, key := range keys {
		if value, err := key.Open(nil, nil, sealed, []byte(label)); err == nil {
			return value, key, nil
		}
	}
	return nil, sealingKey{}, ErrWrongKey
}

// Seal encrypts a value. The label ties it to its use, so that it cannot be swapped for another.
// Whatever is stored sealed has to be listed in sealedColumns, or sealed again by package rekey.
func (q Queries) Seal(label string, value []byte) []byte {
	return q.keyring.current().Seal(nil, nil, value, []byte(label))
}

// Unseal decrypts what Seal made, also with a key that has been replaced since.
func (q Queries) Unseal(label string, sealed []byte) ([]byte, error) {
	value, _, err := q.keyring.open(label, sealed)
	return value, err
}

// Reseal returns a sealed value as the current key would seal it, or nil if that key has.
func (q Queries) Reseal(label string, sealed []byte) ([]byte, error) {
	value, key, err := q.keyring.open(label, sealed)
	if err != nil || slices.Equal(key.bytes, q.keyring.current().bytes) {
		return nil, err
	}
	return q.Seal(label, value), nil
}
