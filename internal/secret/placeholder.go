// Package secret makes a cluster's passwords and certificates, and puts them and the user's own secrets in place of their placeholders.
package secret

import (
	"cmp"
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
	`(tls):(ca|node-cert|node-key|client-cert|client-key)` +
	`)(?:@([0-9]{1,9})(\+)?)?\}\}`

var (
	ownPlaceholder = regexp.MustCompile(ownPattern)
	placeholder    = regexp.MustCompile(ownPattern + `|` + referencePattern)
)

const (
	tlsKind      = "tls"
	nodeHolder   = "node"
	clientHolder = "client"
)

// own is the placeholder of a secret that Caravan makes.
type own struct {
	kind, name string
	generation int
	andNext    bool
}

func parseOwn(text string) own {
	match := ownPlaceholder.FindStringSubmatch(text)
	generation, _ := strconv.Atoi(match[5])
	return own{kind: cmp.Or(match[1], match[3]), name: cmp.Or(match[2], match[4]), generation: generation, andNext: match[6] != ""}
}

func (o own) String() string {
	if o.andNext {
		return fmt.Sprintf("%s%s:%s@%d+}}", Opening, o.kind, o.name, o.generation)
	}
	return Opening + inGeneration(o.kind+":"+o.name, o.generation) + "}}"
}

// holder is ca, node or client.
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
