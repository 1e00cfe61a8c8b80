package secret

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/document"
)

// A user writes {{caravan:link:CLUSTER:credential:FILE}}, which is a Reference, or {{caravan:link:CLUSTER:endpoint:NAME}}.
// Planning pins an endpoint by adding =VALUE.
const (
	linkOpening       = Opening + "link:"
	clusterPattern    = `[a-z][a-z0-9-]{0,49}`
	itemPattern       = `[A-Za-z0-9][A-Za-z0-9._-]{0,63}`
	credentialPattern = clusterPattern + `:` + Credential + `:` + itemPattern
)

// The kinds of thing that a cluster can use of another.
const (
	Endpoint   = "endpoint"
	Credential = "credential"
)

var endpoint = regexp.MustCompile(`\{\{caravan:link:(` + clusterPattern + `):endpoint:(` + itemPattern + `)(=[A-Za-z0-9%+._~-]*)?\}\}`)

// Link names an endpoint, or a file of the credentials, of another cluster.
type Link struct{ Cluster, Kind, Name string }

func (l Link) String() string { return l.Kind + " " + l.Name + " of cluster " + l.Cluster }

// Reference stands for a credential's value. No secret of a project has such a name.
func (l Link) Reference(pin Pin) Reference {
	return Reference{Name: l.Cluster + ":" + l.Kind + ":" + l.Name, Pin: pin}
}

// Link is the reverse of Link.Reference. It is false for a secret of the project.
func (r Reference) Link() (Link, bool) {
	cluster, file, isLink := strings.Cut(r.Name, ":"+Credential+":")
	return Link{Cluster: cluster, Kind: Credential, Name: file}, isLink
}

// Label names what the reference stands for in a message.
func (r Reference) Label() string {
	if link, isLink := r.Link(); isLink {
		return link.String()
	}
	return "secret " + r.Name
}

// Links lists those in all strings of a value, once each and in order.
func Links(value any) (links []Link) {
	for _, match := range endpoint.FindAllStringSubmatch(string(document.ValueOf(value)), -1) {
		links = append(links, Link{Cluster: match[1], Kind: Endpoint, Name: match[2]})
	}
	for _, used := range References(value) {
		if link, isLink := used.Link(); isLink {
			links = append(links, link)
		}
	}
	slices.SortFunc(links, func(a, b Link) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(links)
}

// HasEndpoint reports whether text refers to another cluster's endpoint.
func HasEndpoint(text string) bool { return endpoint.MatchString(text) }

// PinEndpoints returns a value whose references to endpoints carry their values, as far as those are given.
func PinEndpoints[T any](value T, values map[Link]string) T {
	return editEndpoints(value, func(match []string) string {
		address, known := values[Link{Cluster: match[1], Kind: Endpoint, Name: match[2]}]
		if !known {
			return match[0]
		}
		return linkOpening + match[1] + ":" + Endpoint + ":" + match[2] + "=" + url.QueryEscape(address) + "}}"
	})
}

// FillEndpoints returns a value with its pinned endpoints as plain text.
func FillEndpoints[T any](value T) T {
	return editEndpoints(value, func(match []string) string {
		escaped, isPinned := strings.CutPrefix(match[3], "=")
		address, err := url.QueryUnescape(escaped)
		if !isPinned || err != nil {
			return match[0]
		}
		quoted := document.ValueOf(address)
		return string(quoted[1 : len(quoted)-1])
	})
}

func editEndpoints[T any](value T, edit func(match []string) string) T {
	encoded := string(document.ValueOf(value))
	if !HasEndpoint(encoded) {
		return value
	}
	encoded = endpoint.ReplaceAllStringFunc(encoded, func(found string) string { return edit(endpoint.FindStringSubmatch(found)) })
	var edited T
	if err := json.Unmarshal([]byte(encoded), &edited); err != nil {
		panic(fmt.Sprintf("editing endpoints: %v", err))
	}
	return edited
}

// Mark tells one credential from another without giving it away. Its content is the layout's, whose placeholders name their values.
func Mark(key, clusterUID, content string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(clusterUID + "\n" + content))
	return strings.ToLower(base32.StdEncoding.EncodeToString(mac.Sum(nil))[:8])
}

// Mark is the part of the pin that names the value.
func (p Pin) Mark() string {
	_, mark, _ := strings.Cut(string(p), "-")
	return mark
}

// Following returns the pin for a credential that has had this one, or none.
func (p Pin) Following(mark string) Pin {
	if p.Mark() == mark {
		return p
	}
	return Pin(strconv.Itoa(p.Generation()+1) + "-" + mark)
}

// Parts lists the placeholders, in a file of credentials, of values that could turn up in a log without the rest of the file.
func Parts(content string) []string {
	isWhole := func(found string) bool { return found == strings.TrimSpace(content) || HasCertificate(found) }
	return slices.DeleteFunc(placeholder.FindAllString(content, -1), isWhole)
}

const partSeparator = "#"

// PartKey is the name of one of a credential's Parts among a cluster's secrets, where it is kept only to be masked.
func (r Reference) PartKey(i int) string {
	r.Name += partSeparator + strconv.Itoa(i)
	return r.Key()
}
