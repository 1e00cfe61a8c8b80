// Package secret makes a cluster's passwords and certificates, and puts them and the user's own secrets in place of their placeholders.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"caravan/internal/document"
)

// Opening starts every placeholder.
const Opening = "{{caravan:"

// Placeholders for the cluster's own certificate authority and what it issues.
const (
	CA         = Opening + "tls:ca}}"
	NodeCert   = Opening + "tls:node-cert}}"
	NodeKey    = Opening + "tls:node-key}}"
	ClientCert = Opening + "tls:client-cert}}"
	ClientKey  = Opening + "tls:client-key}}"
)

// Signer returns the placeholders of a further CA's certificate and key, for software that issues from it.
func Signer(name string) (certificate, key string) {
	return Opening + "tls:signer-cert/" + name + "}}", Opening + "tls:signer-key/" + name + "}}"
}

// KeyPair returns the placeholders of the halves of a key that is made once per cluster.
func KeyPair(name string) (private, public string) {
	return Opening + "key:private/" + name + "}}", Opening + "key:public/" + name + "}}"
}

// RandomKey is the placeholder of 32 random bytes that are made once per cluster.
func RandomKey(name string) string { return Opening + "key:random/" + name + "}}" }

// FormerRandomKey is, after a restore, the placeholder of the key that the backup's data has.
func FormerRandomKey(name string) string { return RandomKey(formerPrefix + name) }

// InBase64 turns one of these placeholders into that of its value's encoding.
func InBase64(usual string) string { return strings.TrimSuffix(usual, "}}") + "|base64}}" }

// Password is the placeholder of a random password that is made once per cluster.
func Password(name string) string { return Opening + "password:" + name + "}}" }

// formerPrefix starts the name of a password as it was when a backup was taken.
const formerPrefix = "former-"

// FormerPassword is, after a restore, the placeholder of the password that the backup's data has.
func FormerPassword(name string) string { return Password(formerPrefix + name) }

// Digest is the placeholder of base64(SHA-1("name:password")), the form in which ZooKeeper stores a login.
func Digest(name string) string { return Opening + "digest:" + name + "}}" }

// Planning adds a generation to what a plugin writes. A plus after it asks for the next CA too.
const ownPattern = `\{\{caravan:(?:` +
	`(password|digest):([a-z0-9-]{1,40})|` +
	`(tls):((?:ca|node-cert|node-key|client-cert|client-key)(?:/` + labelPattern + `(?:~[A-Za-z0-9_-]+)?)?|` +
	`signer-(?:cert|key)/` + labelPattern + `)|` +
	`(key):((?:private|public|random)/` + labelPattern + `)` +
	`)(?:@([0-9]{1,9})(\+)?)?(\|base64)?\}\}`

// labelPattern matches the name that a plugin gives a certificate, a CA or a key.
const labelPattern = `[a-z0-9-]{1,40}`

var (
	ownPlaceholder = regexp.MustCompile(ownPattern)
	placeholder    = regexp.MustCompile(ownPattern + `|` + referencePattern)
)

const (
	tlsKind      = "tls"
	nodeHolder   = "node"
	clientHolder = "client"
	signerHolder = "signer"
	keyKind      = "key"
)

// own is the placeholder of a secret that Caravan makes.
type own struct {
	kind, name string
	// label is what follows the name's slash. For a declared certificate, planning adds the declaration.
	label, declaration string
	generation         int
	andNext, base64    bool
}

func parseOwn(text string) own {
	match := ownPlaceholder.FindStringSubmatch(text)
	o := own{kind: cmp.Or(match[1], match[3], match[5]), andNext: match[8] != "", base64: match[9] != ""}
	o.generation, _ = strconv.Atoi(match[7])
	o.name, o.label, _ = strings.Cut(cmp.Or(match[2], match[4], match[6]), "/")
	o.label, o.declaration, _ = strings.Cut(o.label, "~")
	return o
}

func (o own) String() string {
	text := Opening + o.kind + ":" + labelled(o.name, o.label)
	if o.declaration != "" {
		text += "~" + o.declaration
	}
	if o.andNext {
		text += "@" + strconv.Itoa(o.generation) + "+"
	} else {
		text = inGeneration(text, o.generation)
	}
	if o.base64 {
		text += "|base64"
	}
	return text + "}}"
}

func labelled(name, label string) string {
	if label == "" {
		return name
	}
	return name + "/" + label
}

// holder is ca, signer, node or client.
func (o own) holder() string {
	holder, _, _ := strings.Cut(o.name, "-")
	return holder
}

func (o own) isFormer() bool { return o.kind != tlsKind && strings.HasPrefix(o.name, formerPrefix) }

// editOwn returns a value with its placeholders edited. If any has changed, that is a copy.
func editOwn[T any](value T, edit func(*own)) T {
	encoded := string(document.ValueOf(value))
	edited := ownPlaceholder.ReplaceAllStringFunc(encoded, func(text string) string {
		o := parseOwn(text)
		edit(&o)
		return o.String()
	})
	if edited == encoded {
		return value
	}
	var result T
	if err := json.Unmarshal([]byte(edited), &result); err != nil {
		panic(fmt.Sprintf("editing placeholders: %v", err))
	}
	return result
}

// HasPassword reports whether a value has the placeholder of a password that Caravan makes.
func HasPassword(value any) bool {
	text := string(document.ValueOf(value))
	return strings.Contains(text, Opening+"password:") || strings.Contains(text, Opening+"digest:")
}

// HasCertificate reports whether a value has a placeholder of the cluster's CA, or of what that issues.
func HasCertificate(value any) bool {
	return strings.Contains(string(document.ValueOf(value)), Opening+tlsKind+":")
}

// HasClientCertificate reports whether a value has a placeholder of a certificate for clients.
func HasClientCertificate(value any) bool {
	return strings.Contains(string(document.ValueOf(value)), Opening+tlsKind+":client-cert")
}

// CheckPlaceholders reports text that starts like a placeholder and is none.
func CheckPlaceholders(text string) error {
	if _, rest, found := strings.Cut(placeholder.ReplaceAllString(text, ""), Opening); found {
		return fmt.Errorf("unknown placeholder %s%.30s", Opening, rest)
	}
	for _, found := range reference.FindAllString(text, -1) {
		if parseReference(found).Pin == "" {
			return fmt.Errorf("%s is not from the cluster's definition", found)
		}
	}
	return nil
}

// encode writes a secret as its placeholder asks.
func (o own) encode(value string) string {
	if o.base64 {
		return base64.StdEncoding.EncodeToString([]byte(value))
	}
	return value
}
