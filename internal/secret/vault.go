package secret

import (
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"caravan/internal/cluster"
	"caravan/internal/document"
)

// Keeper stores secrets, encrypted.
type Keeper interface {
	// Secrets returns all of a scope's secrets by name.
	Secrets(ctx context.Context, scope string) (map[string]string, error)
	// KeepSecret stores a value unless the name has one, and returns the one that counts.
	KeepSecret(ctx context.Context, scope, name, value string) (string, error)
}

// Vault holds one cluster's secrets. It is safe for concurrent use.
type Vault struct {
	keeper Keeper
	scope  string
	mu     sync.Mutex
	known  map[string]string
	// given holds the values of the user's own sensitive settings.
	given []string
	// disguises holds what gives the user's secrets away.
	disguises []string
}

// Open reads the secrets of a scope, which is a cluster's UID.
// Redact also hides the sensitive settings of the definitions.
func Open(ctx context.Context, keeper Keeper, scope string, definitions ...*cluster.Cluster) (*Vault, error) {
	known, err := keeper.Secrets(ctx, scope)
	vault := &Vault{keeper: keeper, scope: scope, known: known}
	var copies []string
	for name, value := range known {
		if _, isCopy := CopyOf(name); isCopy {
			copies = append(copies, value)
		}
	}
	vault.disguises = disguises(copies)
	vault.given = givenIn(definitions)
	return vault, err
}

// Resolve returns a copy of a value with the placeholders in all its strings filled in for a node.
func Resolve[T any](ctx context.Context, v *Vault, node cluster.Instance, value T) (resolved T, err error) {
	encoded := string(document.ValueOf(value))
	if !strings.Contains(encoded, Opening) {
		return value, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	encoded = placeholder.ReplaceAllStringFunc(encoded, func(text string) string {
		secret, failure := v.lookUp(ctx, node, text)
		err = errors.Join(err, failure)
		quoted := document.ValueOf(secret)
		return string(quoted[1 : len(quoted)-1])
	})
	if err != nil {
		return resolved, err
	}
	err = json.Unmarshal([]byte(encoded), &resolved)
	return resolved, err
}

func (v *Vault) lookUp(ctx context.Context, node cluster.Instance, text string) (string, error) {
	if IsReference(text) {
		return v.copied(parseReference(text))
	}
	o := parseOwn(text)
	value, err := v.lookUpOwn(ctx, node, o)
	return o.encode(value), err
}

func (v *Vault) lookUpOwn(ctx context.Context, node cluster.Instance, o own) (string, error) {
	switch o.kind {
	case tlsKind:
		return v.lookUpTLS(ctx, node, o)
	case keyKind:
		return v.lookUpKey(ctx, o)
	}
	password, err := v.ensure(ctx, inGeneration(passwordPrefix+o.name, o.generation), func() (string, error) { return rand.Text(), nil })
	if o.kind == "digest" {
		return digest(o.name, password), err
	}
	return password, err
}

// copied reads the cluster's copy of a user's secret, which the change that first used it has made.
func (v *Vault) copied(r Reference) (string, error) {
	value, isCopied := v.known[r.Key()]
	if !isCopied {
		return "", fmt.Errorf("the cluster has no value for %s", r)
	}
	written, err := r.Form.write(value)
	if err != nil {
		return "", fmt.Errorf("%s does not fit: %w", r.Label(), err)
	}
	return written, nil
}

const passwordPrefix = "password/"

// GoesWithData tells the names of passwords and plain keys from those of other secrets.
func GoesWithData(name string) bool {
	return strings.HasPrefix(name, passwordPrefix) || strings.HasPrefix(name, keyPrefix)
}

func digest(name, password string) string {
	sum := sha1.Sum([]byte(name + ":" + password))
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (v *Vault) ensure(ctx context.Context, name string, generate func() (string, error)) (string, error) {
	if value, ok := v.known[name]; ok {
		return value, nil
	}
	value, err := generate()
	if err != nil {
		return "", fmt.Errorf("making the secret %s: %w", name, err)
	}
	value, err = v.keeper.KeepSecret(ctx, v.scope, name, value)
	if err != nil {
		return "", fmt.Errorf("storing the secret %s: %w", name, err)
	}
	v.known[name] = value
	return value, nil
}

// AlsoHide has Redact hide more values. It must not run beside it.
func (v *Vault) AlsoHide(values []string) {
	v.disguises = append(v.disguises, disguises(values)...)
	slices.SortStableFunc(v.disguises, func(a, b string) int { return len(b) - len(a) })
}

// Redact hides the cluster's passwords, the user's secrets and any private key in text that came from a node.
func (v *Vault) Redact(text string) string { return v.redact(v.RedactCopies(text)) }

// RedactCopies hides only the user's secrets.
func (v *Vault) RedactCopies(text string) string { return hide(text, v.disguises, 1) }

// RedactAnswer is Redact for text that a plugin has to read. It leaves secrets that are so short that they may be in it by chance.
func (v *Vault) RedactAnswer(text string) string {
	return v.redact(hide(text, v.disguises, leastPiece))
}

func (v *Vault) redact(text string) string {
	v.mu.Lock()
	known := maps.Clone(v.known)
	v.mu.Unlock()
	for name, value := range known {
		name, _ = splitGeneration(name)
		if name, ok := strings.CutPrefix(name, passwordPrefix); ok {
			text = strings.NewReplacer(value, Masked, digest(name, value), Masked).Replace(text)
		} else if strings.HasPrefix(name, randomPrefix) {
			text = strings.ReplaceAll(text, value, Masked)
		}
	}
	for _, value := range v.given {
		text = strings.ReplaceAll(text, value, Masked)
	}
	return privateKey.ReplaceAllString(text, Masked)
}
