package hook

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"caravan/internal/problem"
	"caravan/internal/secret"
)

const (
	maxValueBytes    = 4096
	maxRenderedBytes = 2 << 20
	defaultTimeout   = 10 * time.Minute
	maxTimeout       = 2 * time.Hour
)

var (
	parameterName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)
	// forbidden allows a space and no other white space: a line break would add a command to the script.
	forbidden = regexp.MustCompile(`[^a-zA-Z0-9\-_/. :#=]`)
	reference = regexp.MustCompile(`\$\{([a-zA-Z_][a-zA-Z0-9_]*)\}`)
)

// CheckParameters says what is wrong with the first bad parameter, or returns "". It never repeats a value.
func CheckParameters(parameters map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		value := secret.WithoutReferences(parameters[name])
		switch {
		case !parameterName.MatchString(name):
			return problem.Quote(name) +
				" is not a parameter name, which has letters, digits and underscores, and no digit first"
		case len(value) > maxValueBytes:
			return fmt.Sprintf("the value of %s has %d bytes, and %d are allowed", name, len(value), maxValueBytes)
		case strings.Contains(value, secret.Opening+"link"):
			return "the value of " + name + " is no link; write {{caravan:link:CLUSTER:endpoint:NAME}}, or credential:FILE"
		case strings.Contains(value, "{{"):
			return "the value of " + name + " holds {{, and a secret is written {{caravan:secret:NAME}}"
		case forbidden.MatchString(value):
			return fmt.Sprintf("the value of %s holds %q, and only letters, digits, spaces and - _ / . : # = are allowed",
				name, forbidden.FindString(value))
		}
	}
	return ""
}

// Render replaces each ${NAME} that has a value, in one pass, and leaves every other dollar sign alone.
func Render(text []byte, values map[string]string) []byte {
	return reference.ReplaceAllFunc(text, func(match []byte) []byte {
		name := match[len("${") : len(match)-len("}")]
		if value, known := values[string(name)]; known {
			return []byte(value)
		}
		return match
	})
}

// checkRendered says so if parameters make a script too large, or returns "".
func checkRendered(parameters map[string]string, scripts ...[]byte) string {
	for _, text := range scripts {
		size := len(text)
		for part := range bytes.SplitSeq(text, []byte("${")) {
			name, _, _ := bytes.Cut(part, []byte("}"))
			size += len(parameters[string(name)])
		}
		if size > maxRenderedBytes {
			return fmt.Sprintf("with its parameters written in, the script has more than %d MiB", maxRenderedBytes>>20)
		}
	}
	return ""
}

// ParseTimeout reads seconds, or a duration such as 5m. Empty means ten minutes.
func ParseTimeout(text string) (time.Duration, error) {
	if text == "" {
		return defaultTimeout, nil
	}
	withUnit := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		withUnit += "s"
	}
	timeout, err := time.ParseDuration(withUnit)
	if err != nil || timeout <= 0 || timeout > maxTimeout {
		return 0, problem.New(problem.Quote(text)+" is not a time-out",
			"write seconds, or a duration such as 90s or 5m, up to 2h")
	}
	return timeout, nil
}
