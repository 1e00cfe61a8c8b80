package document

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

func parseYAML(file File, text string) ([]*yaml.Node, error) {
	// The parser builds every value before any can be counted, at some 200 bytes each.
	marks := 0
	for _, mark := range []string{",", ":", "- ", "-\n", "-\t", "?"} {
		marks += strings.Count(text, mark)
	}
	if marks > maxMarks {
		return nil, file.Problem(0,
			fmt.Sprintf("the file has more than %d commas, colons and dashes", maxMarks), "split it")
	}
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, syntaxProblem(file, text, err)
		}
		roots = append(roots, node.Content...)
	}
}

// syntaxProblem rewords the library's error, which has no fields: its line and its cause are only in its text.
func syntaxProblem(file File, text string, err error) error {
	line := 1
	cause := err.Error()
	if match := yamlError.FindStringSubmatch(cause); match != nil {
		number, _ := strconv.Atoi(match[1])
		line = max(number, 1)
		cause = match[2]
	}
	if strings.HasPrefix(cause, "exceeded max depth") {
		return file.Problem(line, fmt.Sprintf("values are nested more than %d deep", maxDepth), "simplify the file")
	}
	fix := "check the quotes, and indent with spaces"
	if bareSchedule.MatchString(text) {
		fix = "put a value that starts with @ or * in quotes, and indent with spaces"
	}
	return file.Problem(line, "not valid YAML: "+cause, PasteFix(text, fix))
}

// bareSchedule finds a value such as @daily or */5 * * * *, whose first character YAML keeps for itself.
var bareSchedule = regexp.MustCompile(`: +(@|\*[/ ])`)

// PasteFix is the fix for a text that cannot be parsed. It looks for what pasting from a web page leaves behind.
func PasteFix(text, otherwise string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return "remove the lines of ``` around the text"
	}
	if before, _, found := strings.Cut(text, "\u00a0"); found {
		return fmt.Sprintf("replace the no-break space on line %d with a plain one", 1+strings.Count(before, "\n"))
	}
	return otherwise
}
