package starter

import (
	"encoding/json"
	"fmt"

	"caravan/internal/wire"
)

func (a *app) json() bool { return a.format == "json" }

func (a *app) text() bool { return a.format == "text" }

func (a *app) markdown() bool { return a.format == "markdown" }

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// show prints a result: the value as JSON, or else what text writes.
func (a *app) show(value any, text func()) error {
	if a.json() {
		return a.printJSON(value)
	}
	text()
	return nil
}

// showIfJSON is for a result that has no text form, or whose text has been written already.
func (a *app) showIfJSON(value any) error {
	if !a.json() {
		return nil
	}
	return a.printJSON(value)
}

// say writes a line of a command's result.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, wire.Printable(fmt.Sprintf(format, args...)))
}

// note writes a line about the command itself.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, wire.Printable(fmt.Sprintf(format, args...)))
}
