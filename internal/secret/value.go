package secret

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"caravan/internal/problem"
)

// MaxValueBytes is half of what Linux allows for one variable of a program's environment.
const MaxValueBytes = 64 << 10

// CheckValue refuses what cannot be the value of a user's secret. It never repeats any of it.
func CheckValue(value string) error {
	switch {
	case value == "":
		return problem.New("the value is empty", "give it on standard input")
	case len(value) > MaxValueBytes:
		return problem.New(fmt.Sprintf("the value is longer than %d KiB", MaxValueBytes>>10), "")
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return problem.New("the value is not UTF-8 text", "encode it, for example with base64")
	}
	return nil
}

// leastPiece is the length from which a part of a value is unlikely to be anything else.
const leastPiece = 8

// disguises lists the texts that give values away, longest first: the values in every form, and their lines.
func disguises(values []string) []string {
	var texts []string
	for _, value := range values {
		texts = append(texts, value)
		for _, form := range []Form{Properties, Quoted, Shell} {
			if written, err := form.write(value); err == nil {
				texts = append(texts, written)
			}
		}
		if len(value) >= leastPiece {
			texts = append(texts, base64.StdEncoding.EncodeToString([]byte(value)))
		}
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			// The first and last lines of a key are how other keys are found.
			if len(line) >= leastPiece && !strings.HasPrefix(line, "-----") {
				texts = append(texts, line)
			}
		}
	}
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(texts)
}

// hide masks those disguises that have at least some length, and the end of one that a cut has left at the start of the text.
func hide(text string, disguises []string, least int) string {
	for _, disguise := range disguises {
		if len(disguise) >= least {
			text = strings.ReplaceAll(text, disguise, Masked)
		}
	}
	// A cut through a character leaves a replacement character.
	whole := strings.TrimLeft(text, string(utf8.RuneError))
	if len(whole) < leastPiece {
		return text
	}
	for _, disguise := range disguises {
		at := strings.Index(disguise, whole[:leastPiece])
		if at > 0 && strings.HasPrefix(whole, disguise[at:]) {
			return Masked + whole[len(disguise)-at:]
		}
	}
	return text
}
