package secret

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"caravan/internal/document"
	"caravan/internal/problem"
)

// A user writes {{caravan:secret:NAME}}. Planning pins that to one value, as NAME@PIN, and a plugin may add |FORM.
const (
	referenceOpening = Opening + "secret:"
	namePattern      = `[A-Za-z0-9][A-Za-z0-9._-]{0,62}`
	referencePattern = `\{\{caravan:(?:secret:(` + namePattern + `)|link:(` + credentialPattern + `))` +
		`(?:@([0-9]{1,9}-[a-z2-7]{8}))?(?:\|(` + formPattern + `))?\}\}`
)

var (
	reference = regexp.MustCompile(referencePattern)
	wholeName = regexp.MustCompile(`^` + namePattern + `$`)
)

// Pin names one value of a user's secret. It has a random part, as a generation's number comes again
// after a secret is deleted or the control plane is restored.
type Pin string

// NewPin makes the pin of a generation.
func NewPin(generation int) Pin {
	return Pin(strconv.Itoa(generation) + "-" + strings.ToLower(rand.Text()[:8]))
}

// Generation counts the values that the secret has had.
func (p Pin) Generation() int {
	number, _, _ := strings.Cut(string(p), "-")
	generation, _ := strconv.Atoi(number)
	return generation
}

// Reference stands for the value of one of the user's own secrets, or of another cluster's credential.
type Reference struct {
	Name string
	Pin  Pin
	Form Form
}

func parseReference(text string) Reference {
	match := reference.FindStringSubmatch(text)
	return Reference{Name: cmp.Or(match[1], match[2]), Pin: Pin(match[3]), Form: Form(match[4])}
}

func (r Reference) String() string {
	text := referenceOpening + r.Name
	if _, isLink := r.Link(); isLink {
		text = linkOpening + r.Name
	}
	if r.Pin != "" {
		text += "@" + string(r.Pin)
	}
	if r.Form != "" {
		text += "|" + string(r.Form)
	}
	return text + "}}"
}

// copyPrefix starts the names under which a cluster keeps its own copies of the values that it uses.
const copyPrefix = "user/"

// Key is the name of the value among a cluster's secrets.
func (r Reference) Key() string { return copyPrefix + r.Name + "/" + string(r.Pin) }

// CopyOf is the reverse of Key. It is false for the secrets that Caravan has made.
func CopyOf(key string) (Reference, bool) {
	rest, isCopy := strings.CutPrefix(key, copyPrefix)
	name, pin, _ := strings.Cut(rest, "/")
	return Reference{Name: name, Pin: Pin(pin)}, isCopy
}

// CheckName refuses a name that no reference could have.
func CheckName(name string) error {
	if !wholeName.MatchString(name) {
		return problem.New(problem.Quote(name)+" is not a usable name for a secret",
			"use up to 63 letters, digits, dots, hyphens and underscores, starting with a letter or a digit")
	}
	return nil
}

// HasReference reports whether text refers to a user's secret.
func HasReference(text string) bool {
	return strings.Contains(text, Opening) && reference.MatchString(text)
}

// IsReference reports whether text is one reference and nothing else, so that showing it gives nothing away.
func IsReference(text string) bool { return text != "" && reference.FindString(text) == text }

// WithoutReferences returns the rest of a text, which has no links to endpoints either.
func WithoutReferences(text string) string {
	return endpoint.ReplaceAllString(reference.ReplaceAllString(text, ""), "")
}

// References lists those in all strings of a value, once each and without their forms, by name and then by generation.
func References(value any) []Reference {
	var found []Reference
	for _, text := range reference.FindAllString(string(document.ValueOf(value)), -1) {
		one := parseReference(text)
		found = append(found, Reference{Name: one.Name, Pin: one.Pin})
	}
	slices.SortFunc(found, func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pin.Generation(), b.Pin.Generation()), cmp.Compare(a.Pin, b.Pin))
	})
	return slices.Compact(found)
}

// Pins maps the secrets that a value refers to, to their newest pins there.
func Pins(value any) map[string]Pin {
	pins := map[string]Pin{}
	for _, found := range References(value) {
		pins[found.Name] = found.Pin
	}
	return pins
}

// Pinned returns a value whose references have the given pins. If it has any references, that is a copy.
func Pinned[T any](value T, pins map[string]Pin) T {
	encoded := string(document.ValueOf(value))
	if !HasReference(encoded) {
		return value
	}
	encoded = editReferences(encoded, func(r *Reference) { r.Pin = pins[r.Name] })
	var pinned T
	if err := json.Unmarshal([]byte(encoded), &pinned); err != nil {
		panic(fmt.Sprintf("pinning secrets: %v", err))
	}
	return pinned
}

func editReferences(text string, edit func(*Reference)) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		edited := parseReference(found)
		edit(&edited)
		return edited.String()
	})
}

// CheckWritten refuses, in a user's text, what is meant as a reference and is not one that a user may write.
func CheckWritten(text string) error {
	rest := reference.ReplaceAllStringFunc(text, func(found string) string {
		if r := parseReference(found); r.Pin != "" || r.Form != "" {
			return found
		}
		return ""
	})
	if strings.Contains(rest, referenceOpening) {
		return problem.New("this is no reference to a secret", "write {{caravan:secret:NAME}}, with no spaces and nothing after the name")
	}
	rest = endpoint.ReplaceAllStringFunc(rest, func(found string) string {
		if strings.Contains(found, "=") {
			return found
		}
		return ""
	})
	if strings.Contains(rest, linkOpening) {
		return problem.New("this is no link", "write {{caravan:link:CLUSTER:endpoint:NAME}} or {{caravan:link:CLUSTER:credential:FILE}}")
	}
	return nil
}

// Reveal fills in a text's references as they are, from values under their keys.
func Reveal(text string, values map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string { return values[parseReference(found).Key()] })
}
