package starter

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"caravan/internal/document"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// followLogs goes on until it is interrupted, or the cluster is deleted.
func (a *app) followLogs(ctx context.Context, name string, request wire.FollowLogsRequest) error {
	path := client.Path("/clusters/%s/logs/follow", name)
	page, err := call[wire.LogPage](ctx, a, http.MethodPost, path, request)
	for err == nil {
		for _, entry := range page.Entries {
			if err := a.printLogEntry(entry); err != nil {
				return err
			}
		}
		if !wait.Sleep(ctx, time.Duration(page.PauseMillis)*time.Millisecond) {
			return ctx.Err()
		}
		request.Cursor = page.Cursor
		page, err = persist[wire.LogPage](ctx, a, http.MethodPost, path, request)
		if refusedWith(err, http.StatusNotFound) {
			a.note("Cluster %s is gone.", name)
			return nil
		}
	}
	return err
}

func (a *app) printLogEntry(entry wire.LogEntry) error {
	// A log is named after a file, and that may have any character in its name.
	source := strings.Join(strings.Fields(entry.Node+" "+entry.Log), " ")
	if entry.Note != "" && !a.json() {
		a.note("--- %s: %s", source, entry.Note)
		return nil
	}
	var text strings.Builder
	record := wire.LogLine{Node: entry.Node, Log: entry.Log, Note: entry.Note, SkippedBytes: entry.SkippedBytes}
	if entry.Note != "" {
		text.WriteString(jsonLine(record))
	}
	for line := range strings.Lines(entry.Text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if a.json() {
			record.Line = &line
			text.WriteString(jsonLine(record))
		} else {
			text.WriteString(wire.Printable(source + " | " + line + "\n"))
		}
	}
	_, err := a.stdout.WriteString(text.String())
	return err
}

// rawInJSON matches what could steer a terminal, and JSON's own escapes leave alone: DEL, the C1 controls and the marks of direction.
var rawInJSON = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func jsonLine(value any) string {
	escape := func(character string) string { return fmt.Sprintf(`\u%04x`, []rune(character)[0]) }
	return rawInJSON.ReplaceAllStringFunc(string(document.ValueOf(value)), escape) + "\n"
}
