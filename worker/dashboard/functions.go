package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"caravan/internal/wire"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"badge": badgeOf, "plural": wire.Plural, "bytes": wire.ByteSize, "join": strings.Join, "abridge": wire.Abridge,
		"printable": wire.Printable, "diffLines": diffLines, "changeLink": changeLink, "took": took, "spans": spans, "sentence": sentence,
		"base": path.Base, "list": func(items ...any) []any { return items },
	}
}

// badge is a state as a word with a sign, so that its colour is never all there is.
type badge struct{ Tone, Sign, Word string }

var tones = map[string]string{
	"green": "good", "active": "good", "succeeded": "good", "done": "good", "true": "good", "free": "good", "add": "good", "created": "good",
	"yellow": "warn", "rolled_back": "warn", "timed_out": "warn", "paused": "warn", "maintenance": "warn", "rollingback": "warn",
	"waiting": "warn", "refused": "warn", "update": "warn", "updated": "warn",
	"red": "bad", "error": "bad", "degraded": "bad", "failed": "bad", "incomplete": "bad", "damaged": "bad", "fenced": "bad",
	"remove": "bad", "deleted": "bad",
	"unknown": "idle", "stopped": "idle", "cancelled": "idle", "unchanged": "idle", "skipped": "idle", "not_run": "idle", "false": "idle",
	"queued": "idle", "pending": "idle", "deactivated": "idle", "in use": "idle", "none": "idle", "": "idle",
}

var signs = map[string]string{"add": "+", "created": "+", "remove": "−", "deleted": "−", "update": "~", "updated": "~"}

// badgeOf takes any state that it does not know for work that is under way.
func badgeOf(state string) badge {
	word := strings.ToLower(state)
	tone := cmp.Or(tones[word], "busy")
	sign := map[string]string{"good": "✓", "warn": "!", "bad": "✕", "idle": "–", "busy": "↻"}[tone]
	word = strings.NewReplacer("_", " ", "rollingback", "rolling back").Replace(cmp.Or(word, "unknown"))
	return badge{Tone: tone, Sign: cmp.Or(signs[word], sign), Word: word}
}

type diffLine struct{ Class, Text string }

func diffLines(diff string) (lines []diffLine) {
	for line := range strings.Lines(wire.Printable(diff)) {
		class := map[byte]string{'+': "added", '-': "removed", '@': "place"}[line[0]]
		lines = append(lines, diffLine{Class: class, Text: strings.TrimSuffix(line, "\n")})
	}
	return lines
}

func changeLink(change wire.Change) string {
	return fmt.Sprintf("clusters/%s/changes/%s/%d", change.Cluster, change.ClusterUID, change.Number)
}

// took is empty for what has not ended.
func took(from, to time.Time) string {
	length := to.Sub(from)
	switch {
	case from.IsZero() || to.IsZero():
		return ""
	case length < time.Minute:
		return fmt.Sprintf("%.1f\u00a0s", length.Seconds())
	}
	return length.Round(time.Second).String()
}

// span is a part of a message. Caravan's own put commands in backticks.
type span struct {
	Text   string
	IsCode bool
}

func spans(message string) (parts []span) {
	for i, text := range strings.Split(wire.Printable(message), "`") {
		parts = append(parts, span{Text: text, IsCode: i%2 == 1})
	}
	return parts
}

// sentence makes a message, which is written to follow a colon, stand by itself.
func sentence(message string) string {
	first, size := utf8.DecodeRuneInString(message)
	if size == 0 {
		return ""
	}
	// A name keeps its case.
	if word, _, _ := strings.Cut(message, " "); !strings.ContainsAny(word, "-_./0123456789") {
		first = unicode.ToUpper(first)
	}
	return string(first) + strings.TrimSuffix(message[size:], ".") + "."
}
