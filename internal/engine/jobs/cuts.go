package jobs

import (
	"bytes"
	"strings"

	"caravan/agent/protocol"
)

// longestSecret is the size up to which a secret is found where output is cut.
const longestSecret = 64 << 10

// wholeSecrets trims a piece of output so that neither of its ends is within a secret, of which a part would not be masked.
// What it takes from the end is read again.
func wholeSecrets(output protocol.JobOutput, asked int64, redact func(string) string) protocol.JobOutput {
	firstLine := bytes.IndexAny(output.Data, "\r\n") + 1
	if firstLine == 0 && output.More && len(output.Data) > 3*longestSecret {
		output.Data = output.Data[:safeCut(output.Data, redact)]
	}
	if output.Offset == asked {
		return output
	}
	// The node has dropped what came before, so the first line lacks its beginning.
	if firstLine == 0 {
		firstLine = len(output.Data)
	}
	output.Offset += int64(firstLine)
	output.Data = output.Data[firstLine:]
	return output
}

// safeCut finds a place near the end of a long line at which masking gives the same as it does for more of the line.
func safeCut(line []byte, redact func(string) string) int {
	start := len(line) - 3*longestSecret
	end := string(line[start:])
	masked := redact(end)
	cut := 2 * longestSecret
	for cut > longestSecret && !isCleanCut(masked, redact(end[:cut]), redact(end[cut:])) {
		cut--
	}
	return start + cut
}

func isCleanCut(whole, before, after string) bool {
	rest, begins := strings.CutPrefix(whole, before)
	return begins && rest == after
}
