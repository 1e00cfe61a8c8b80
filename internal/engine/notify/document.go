package notify

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"caravan/internal/cluster"
	"caravan/internal/control/config"
	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Kind is that of the documents that Read reads.
const Kind = "Notification"

const (
	maxURLBytes     = 2048
	maxTopics       = 100
	maxPatterns     = 100
	maxPatternBytes = 100
)

// Draft is a notification as a user has written it.
type Draft struct {
	wire.Notification
	Problems problem.List
	Warnings []string

	// given lacks what the document leaves as it is.
	given store.Receiver
	doc   *document.Document
}

// Read reads and checks a document. No problem quotes the URL or the secret.
func Read(doc *document.Document) *Draft {
	var file struct {
		Kind     string   `json:"kind"`
		Name     string   `json:"name" file:"required"`
		Format   string   `json:"format" file:"required"`
		URL      string   `json:"url"`
		Secret   string   `json:"secret"`
		Topics   []string `json:"topics" file:"required"`
		Clusters []string `json:"clusters"`
	}
	draft := &Draft{doc: doc, Problems: doc.Decode(&file)}
	draft.Notification = wire.Notification{
		Name: file.Name, Format: file.Format, Topics: distinct(file.Topics), Clusters: distinct(file.Clusters),
	}
	draft.given = store.Receiver{URL: strings.TrimSpace(file.URL), Secret: strings.TrimSpace(file.Secret)}

	var problems problem.List
	cluster.CheckName(&problems, "name", file.Name)
	if formats := []string{wire.FormatSlack, wire.FormatWebhook}; !slices.Contains(formats, file.Format) {
		problems.Add("format", "there is no format "+problem.Quote(file.Format), problem.Suggest(file.Format, formats))
	}
	// A field without a value is refused, as it is most likely a variable that was not set.
	if _, written := doc.Field("url"); written {
		draft.checkURL(&problems)
	}
	if _, written := doc.Field("secret"); written {
		draft.checkSecret(&problems)
	}
	checkTopics(&problems, file.Topics)
	if _, written := doc.Field("clusters"); written {
		checkPatterns(&problems, file.Clusters)
	}
	draft.Problems = append(draft.Problems, doc.Locate(problems)...)
	return draft
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// problemAt words a problem with a field of the document.
func (d *Draft) problemAt(path, cause, fix string) problem.List {
	return d.doc.Locate(problem.List{{Path: path, Cause: cause, Fix: fix}})
}

func (d *Draft) checkURL(problems *problem.List) {
	const fix = "write the receiver's whole address, starting with https://"
	address, err := url.Parse(d.given.URL)
	switch {
	case len(d.given.URL) > maxURLBytes:
		problems.Add("url", fmt.Sprintf("it is longer than %d bytes", maxURLBytes), "use a shorter one")
	case strings.ContainsFunc(d.given.URL, isInvisible):
		problems.Add("url", "it has a space or an invisible character in it", "write it on one line, and a space as %20")
	case err != nil || address.Hostname() == "":
		problems.Add("url", "this is not a URL", fix)
	case address.Scheme != "https" && address.Scheme != "http":
		problems.Add("url", "this is not a URL of HTTP", fix)
	case address.Scheme == "http" && !config.Loopback(address.Host):
		d.Warnings = append(d.Warnings, "its URL is not https://, so notices cross the network unencrypted")
	}
}

func isInvisible(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }

func (d *Draft) checkSecret(problems *problem.List) {
	if d.Format == wire.FormatSlack {
		problems.Add("secret", "Slack's format is not signed", "remove the secret, or use the format webhook")
		return
	}
	key, err := signingKey(d.given.Secret)
	if err != nil || len(key) < minKeyBytes || len(key) > maxKeyBytes {
		cause := fmt.Sprintf("this is not %s followed by %d to %d bytes in base64", secretPrefix, minKeyBytes, maxKeyBytes)
		problems.Add("secret", cause, "make one with `echo whsec_$(openssl rand -base64 32)`, or leave it out and Caravan will")
		return
	}
	// The same key has one spelling, with the prefix or without.
	d.given.Secret = secretOf(key)
}

func checkTopics(problems *problem.List, topics []string) {
	known := slices.Collect(maps.Keys(choices()))
	if len(topics) == 0 {
		problems.Add("topics", "there are none", "list some of changes, approvals, health and backups")
	}
	if len(topics) > maxTopics {
		problems.Add("topics", fmt.Sprintf("there are %d", len(topics)), fmt.Sprintf("list at most %d", maxTopics))
		return
	}
	for i, topic := range topics {
		if !slices.Contains(known, topic) {
			problems.Add(fmt.Sprintf("topics[%d]", i), "there is no topic "+problem.Quote(topic), problem.Suggest(topic, known))
		}
	}
}

// checkPatterns refuses those that can match no cluster, since nobody would notice what is not sent.
func checkPatterns(problems *problem.List, patterns []string) {
	if len(patterns) == 0 || len(patterns) > maxPatterns {
		fix := fmt.Sprintf("list 1 to %d patterns, or leave the field out for all clusters", maxPatterns)
		problems.Add("clusters", fmt.Sprintf("there are %d", len(patterns)), fix)
		return
	}
	for i, pattern := range patterns {
		isUsable := len(pattern) <= maxPatternBytes && usablePattern.MatchString(pattern)
		if !isUsable {
			problems.Add(fmt.Sprintf("clusters[%d]", i), problem.Quote(pattern)+" is not a pattern of clusters' names",
				fmt.Sprintf("use up to %d lower-case letters, digits and hyphens, with *, ? and [a-c]", maxPatternBytes))
		}
	}
}

var usablePattern = regexp.MustCompile(`^([a-z0-9*?-]|\[!?[a-z0-9-]+\])+$`)
