package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/document"
	"caravan/internal/secret/pki"
)

// Certificate is one that a plugin declares. Each node that uses it gets its own.
type Certificate struct {
	// CommonName is by default the node's name, which {node} stands for too.
	CommonName string `json:"common_name,omitempty"`
	// Nameless leaves the common name out.
	Nameless      bool     `json:"nameless,omitempty"`
	Organizations []string `json:"organizations,omitempty"`
	// Names are domain names and addresses, beside the node's own and the user's.
	Names []string `json:"names,omitempty"`
	// Usage is ServerUsage or ClientUsage; by default both.
	Usage string `json:"usage,omitempty"`
	// CA names one that Caravan makes for the purpose; by default the cluster's own issues it.
	CA string `json:"ca,omitempty"`
}

// What a certificate may be used for.
const (
	ServerUsage = "server"
	ClientUsage = "client"
)

// Named returns the placeholder of a declared certificate, its key, or a further CA, given that of the cluster's usual one.
func Named(usual, name string) string { return strings.TrimSuffix(usual, "}}") + "/" + name + "}}" }

var wholeLabel = regexp.MustCompile(`^` + labelPattern + `$`)

// Check finds a fault in a declaration.
func (c Certificate) Check(name string) error {
	const maxNames, maxBytes = 100, 253
	texts := slices.Concat([]string{c.CommonName}, c.Organizations, c.Names)
	isUnfit := func(text string) bool { return len(text) > maxBytes || strings.Contains(text, Opening) }
	switch {
	case !wholeLabel.MatchString(name) || c.CA != "" && !wholeLabel.MatchString(c.CA):
		return errors.New("its name and its CA's have up to 40 lower-case letters, digits and hyphens")
	case !slices.Contains([]string{"", ServerUsage, ClientUsage}, c.Usage):
		return errors.New("usage must be server, client or absent")
	case len(texts) > maxNames || slices.ContainsFunc(texts, isUnfit):
		return fmt.Errorf("it may have %d names of %d bytes, without placeholders", maxNames, maxBytes)
	}
	return nil
}

// Declare writes into the placeholders of declared certificates what they are, so that another declaration is another certificate.
func Declare[T any](value T, declared map[string]Certificate) (_ T, err error) {
	value = editOwn(value, func(o *own) {
		if o.kind != tlsKind || o.label == "" || o.holder() != nodeHolder && o.holder() != clientHolder {
			return
		}
		certificate, isDeclared := declared[o.label]
		if !isDeclared {
			err = fmt.Errorf("certificates: %s is used, and not declared", o.label)
		}
		o.declaration = base64.RawURLEncoding.EncodeToString([]byte(document.ValueOf(certificate)))
	})
	return value, err
}

// certificate returns a placeholder's declaration, and what the name that it is stored under ends in.
func (o own) certificate() (c Certificate, suffix string, _ error) {
	if o.label == "" {
		return c, "", nil
	}
	encoded, _ := base64.RawURLEncoding.DecodeString(o.declaration)
	if json.Unmarshal(encoded, &c) != nil {
		return c, "", fmt.Errorf("the certificate %s can be used only in the layout", o.label)
	}
	sum := sha256.Sum256(encoded)
	return c, "/" + o.label + "." + hex.EncodeToString(sum[:4]), nil
}

// shape turns the usual subject of a node or a client into the declared one.
func (c Certificate) shape(subject pki.Subject) pki.Subject {
	if c.CommonName != "" {
		subject.CommonName = strings.ReplaceAll(c.CommonName, "{node}", subject.CommonName)
	}
	if c.Nameless {
		subject.CommonName = ""
	}
	subject.Organizations = c.Organizations
	subject.Names = slices.Concat(subject.Names, c.Names)
	subject.ClientOnly = c.Usage == ClientUsage
	subject.ServerOnly = c.Usage == ServerUsage
	return subject
}

// familyOf leaves the label out of a stored name, since what is declared comes and goes with the usual CA or certificate.
func familyOf(stored string) string {
	name, generation := splitGeneration(stored)
	parts := strings.Split(name, "/")
	length := strings.Count(clientName, "/") + 1
	if strings.HasPrefix(name, authorityName) {
		length = strings.Count(authorityName, "/") + 1
	}
	return inGeneration(strings.Join(parts[:min(length, len(parts))], "/"), generation)
}
