package document

import (
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"
)

// Diff is a unified diff without its two file headers.
func Diff(from, to string) string {
	terminated := func(text string) string {
		if text == "" || strings.HasSuffix(text, "\n") {
			return text
		}
		return text + "\n"
	}
	return strings.TrimPrefix(udiff.Unified("a", "b", terminated(from), terminated(to)), "--- a\n+++ b\n")
}
