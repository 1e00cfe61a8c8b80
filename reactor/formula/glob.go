package formula

import (
	"regexp"
	"strings"
)

var globPart = regexp.MustCompile(`(?s)\[!\]?[^\]]*\]|\[\]?[^\]]*\]|.`)

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// glob returns a test for a shell pattern whose * also crosses slashes and dots.
func glob(pattern string) func(string) bool {
	expression := globPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case part[0] != '[' || len(part) < 3 || part == "[!]":
			return regexp.QuoteMeta(part)
		}
		if members, negated := strings.CutPrefix(part[1:len(part)-1], "!"); negated {
			return "[^" + regexp.QuoteMeta(members) + "]"
		}
		return "[" + regexp.QuoteMeta(part[1:len(part)-1]) + "]"
	})
	compiled, err := regexp.Compile("(?s)^" + expression + "$")
	if err != nil {
		return func(string) bool { return false }
	}
	return compiled.MatchString
}
