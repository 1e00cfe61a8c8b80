package plantext

import "caravan/internal/wire"

// How much a Summary has.
const (
	maxSummaryRows      = 100
	maxSummaryNames     = 300
	maxSummaryDiffBytes = 8 << 10
	maxSummaryBytes     = 100 << 10
)

// Summary is a preview as a page shows it. Its size does not grow with the cluster's.
type Summary struct {
	Headline string         `json:"headline"`
	Timing   string         `json:"timing,omitempty"`
	Digest   string         `json:"digest,omitempty"`
	Fields   []string       `json:"fields,omitempty"`
	Groups   []GroupSummary `json:"groups,omitempty"`
	Steps    []Step         `json:"steps,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
	Losses   []string       `json:"losses,omitempty"`
	// IsCut is set if something has been left out for lack of room.
	IsCut bool     `json:"is_cut,omitempty"`
	Then  *Summary `json:"then,omitempty"`
}

// GroupSummary is a Group with the names of its nodes in short.
type GroupSummary struct {
	Action string `json:"action"`
	Names  string `json:"names"`
	Lines  []Line `json:"lines,omitempty"`
}

// Summarize returns nil for no preview.
func Summarize(preview *wire.Preview) *Summary {
	if preview == nil {
		return nil
	}
	s := &Summary{Headline: Headline(preview), Timing: Timing(preview), Digest: preview.Digest, Then: Summarize(preview.Then)}
	s.Steps = firstRows(s, Steps(preview))
	s.Warnings = firstRows(s, preview.Warnings)
	for _, field := range firstRows(s, preview.Fields) {
		s.Fields = append(s.Fields, wire.Abridge(Field(field), maxSummaryNames))
	}
	for _, loss := range firstRows(s, preview.Losses) {
		s.Losses = append(s.Losses, loss.String())
	}
	room := maxSummaryBytes
	for _, group := range firstRows(s, Groups(preview.Nodes)) {
		lines := firstRows(s, group.Lines)
		for i, line := range lines {
			lines[i].Diff = wire.Abridge(line.Diff, max(0, min(maxSummaryDiffBytes, room)))
			room -= len(lines[i].Diff)
			s.IsCut = s.IsCut || lines[i].Diff != line.Diff
		}
		s.Groups = append(s.Groups, GroupSummary{Action: group.Action, Names: wire.Abridge(Names(group.Nodes), maxSummaryNames), Lines: lines})
	}
	return s
}

func firstRows[T any](s *Summary, rows []T) []T {
	s.IsCut = s.IsCut || len(rows) > maxSummaryRows
	return rows[:min(len(rows), maxSummaryRows)]
}

// EditDiffs replaces each diff.
func (s *Summary) EditDiffs(edit func(string) string) {
	for ; s != nil; s = s.Then {
		for _, group := range s.Groups {
			for i, line := range group.Lines {
				group.Lines[i].Diff = edit(line.Diff)
			}
		}
	}
}
