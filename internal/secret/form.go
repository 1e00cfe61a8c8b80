package secret

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// Form says how a value has to be written to stay text in the place where a plugin has put its reference.
type Form string

// The forms. Without one, a value is written as it is.
const (
	// Line is the rest of a line that is read as it stands.
	Line Form = "line"
	// Word is a Line without white space.
	Word Form = "word"
	// Properties is a value in a Java properties file.
	Properties Form = "properties"
	// Quoted lies between the double quotes of a string in JSON or YAML.
	Quoted Form = "quoted"
	// Shell lies between the single quotes of a word in a shell script.
	Shell Form = "shell"

	formPattern = `line|word|properties|quoted|shell`
)

// In gives every reference in a text a form.
func In(form Form, text string) string {
	return editReferences(text, func(r *Reference) { r.Form = form })
}

// write returns the value in this form. Its errors never repeat any of the value.
func (f Form) write(value string) (string, error) {
	switch {
	case (f == Line || f == Word) && strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("it holds a line break or another control character")
	case f == Word && strings.ContainsFunc(value, unicode.IsSpace):
		return "", errors.New("it holds white space")
	case f == Properties && strings.TrimFunc(value, isTrimmedByJava) != value:
		return "", errors.New("it begins or ends with white space, which the software would drop")
	case f == Properties:
		return escape(value, `\`, func(r rune) bool { return r > '~' }), nil
	case f == Quoted:
		return escape(value, `\"`, func(r rune) bool { return r <= 0xffff && !unicode.IsPrint(r) }), nil
	case f == Shell:
		return strings.ReplaceAll(value, `'`, `'\''`), nil
	}
	return value, nil
}

func isTrimmedByJava(r rune) bool { return r <= ' ' }

// escape puts a backslash before the special characters, and writes control characters and some others by number.
func escape(value, special string, byNumber func(rune) bool) string {
	var text strings.Builder
	for _, r := range value {
		switch {
		case strings.ContainsRune(special, r):
			text.WriteString(`\` + string(r))
		case r < ' ' || byNumber(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&text, `\u%04x`, unit)
			}
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}

// inert matches the values that need no quoting in any usual syntax.
var inert = regexp.MustCompile(`^[A-Za-z0-9_+/=.-]*$`)

// CheckPlaces refuses the references, in what a plugin wants on nodes, whose values would not stay text or not stay hidden.
// Values are by Reference.Key. A place that several nodes have is named once.
func CheckPlaces(wanted any, values map[string]string) (problems problem.List) {
	told := map[problem.Problem]bool{}
	visitTexts(wanted, func(at place, text string) {
		for _, found := range reference.FindAllString(text, -1) {
			r := parseReference(found)
			isAlone := strings.TrimSuffix(text, "\n") == found
			cause, fix := checkPlace(at, r.Form, values[r.Key()], isAlone)
			refusal := problem.Problem{Cause: r.Label() + " " + cause, Fix: fix}
			if _, isLink := r.Link(); isLink && fix == setAnother {
				refusal.Fix = "use it where any text fits, such as in a parameter of an addon"
			}
			if cause != "" && !told[refusal] {
				told[refusal] = true
				problems = append(problems, refusal)
			}
		}
	})
	return problems
}

const setAnother = "set another value with `caravan secret set`"

func checkPlace(at place, form Form, value string, isAlone bool) (cause, fix string) {
	where := "this setting"
	if at.file != "" {
		where = at.file
	}
	_, err := form.write(value)
	switch {
	case slices.Contains([]string{"args", "once_args", "exec"}, at.field):
		return "would be on a command line, which every user of the node can see", "use no secret in this setting"
	case err != nil:
		return "does not fit in " + where + ": " + err.Error(), setAnother
	case form == "" && !isAlone && at.field != "vars" && !inert.MatchString(value):
		return "does not fit in " + where + ": the plugin does not say how to quote it, " +
			"so it may hold only letters, digits and _ + / = . -", setAnother
	}
	return "", ""
}

// place is where a text is in what agents are sent.
type place struct{ field, file string }

func visitTexts(value any, visit func(place, string)) {
	var walk func(at place, node any)
	walk = func(at place, node any) {
		switch node := node.(type) {
		case string:
			visit(at, node)
		case []any:
			for _, item := range node {
				walk(at, item)
			}
		case map[string]any:
			file, _ := node["path"].(string)
			for _, key := range slices.Sorted(maps.Keys(node)) {
				if _, isText := node[key].(string); isText && at.field == "vars" {
					walk(at, node[key])
				} else {
					walk(place{field: key, file: file}, node[key])
				}
			}
		}
	}
	var tree any
	_ = json.Unmarshal([]byte(document.ValueOf(value)), &tree)
	walk(place{}, tree)
}
