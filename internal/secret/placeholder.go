// Package secret makes a cluster's passwords and certificates, and puts them and the user's own secrets in place of their placeholders.
package secret

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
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

var placeholder = regexp.MustCompile(`\{\{caravan:(?:` +
	`(password|digest):([a-z0-9-]{1,40})|` +
	`(tls):(ca|node-cert|node-key|client-cert|client-key)` +
	`)\}\}|` + referencePattern)

// splitPlaceholder takes apart text that is one placeholder, and no reference.
func splitPlaceholder(text string) (kind, name string) {
	match := placeholder.FindStringSubmatch(text)
	return cmp.Or(match[1], match[3]), cmp.Or(match[2], match[4])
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
