package dashboard

import (
	"slices"
	"strings"

	"caravan/internal/wire"
)

// How much of some output a page shows.
const (
	tailLines     = 500
	tailLineBytes = 500
)

// tail is the end of some output, with the place to go on from.
type tail struct {
	isStreaming bool
	lines       []tailLine
	// isCut is set once there was more than the page shows.
	isCut    bool
	cursor   string
	position int64
	// held is the plan of a change that waits.
	held *wire.PendingPlan
}

type tailLine struct {
	Source, Text string
	IsNote       bool
}

func (t *tail) add(source, text string, isNote bool) {
	for line := range strings.Lines(text) {
		line = wire.Abridge(strings.TrimRight(line, "\r\n"), tailLineBytes)
		t.lines = append(t.lines, tailLine{Source: source, Text: wire.Printable(line), IsNote: isNote})
	}
	if extra := len(t.lines) - tailLines; extra > 0 {
		t.lines = slices.Clone(t.lines[extra:])
		t.isCut = true
	}
}
