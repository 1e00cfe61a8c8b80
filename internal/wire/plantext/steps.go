package plantext

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"caravan/internal/wire"
)

const (
	// longestRound is the most steps that a roll is expected to take on one node.
	longestRound = 12
	// leastRounds keeps the steps of a small cluster as they are.
	leastRounds = 6
)

// Step is one step, or stands for a run of them.
type Step struct {
	// Number is such as 4, or 5-103.
	Number string
	Phase  wire.Phase
	Text   string
}

// Steps lists a preview's steps in order. Where the same ones follow for node after node, only the first round is written out.
func Steps(preview *wire.Preview) (shown []Step) {
	nodeName := regexp.MustCompile(regexp.QuoteMeta(preview.Cluster) + `-[a-z0-9-]+-\d{3,}`)
	steps := preview.Steps
	shapes := make([]wire.StepPreview, len(steps))
	for i, step := range steps {
		shapes[i] = step
		shapes[i].Summary = nodeName.ReplaceAllString(step.Summary, "")
	}
	for start := 0; start < len(steps); {
		length, rounds := roundsAt(shapes[start:])
		for i := start; i < start+length; i++ {
			shown = append(shown, stepAt(steps, i))
		}
		end := start + length*rounds
		if rounds > 1 {
			var nodes []string
			for _, step := range steps[start+length : end] {
				nodes = append(nodes, nodeName.FindAllString(step.Summary, -1)...)
			}
			shown = append(shown, Step{Number: fmt.Sprintf("%d-%d", start+length+1, end), Text: repetition(length, rounds-1, nodes)})
		}
		start = end
	}
	return shown
}

// roundsAt finds the shortest round that the steps begin with often enough. Without one it returns a single step, once.
func roundsAt(shapes []wire.StepPreview) (length, rounds int) {
	for length = 1; length <= longestRound && length*leastRounds <= len(shapes); length++ {
		rounds = 1
		for (rounds+1)*length <= len(shapes) && slices.Equal(shapes[:length], shapes[rounds*length:(rounds+1)*length]) {
			rounds++
		}
		if rounds >= leastRounds {
			return length, rounds
		}
	}
	return 1, 1
}

func stepAt(steps []wire.StepPreview, i int) Step {
	shown := Step{Number: strconv.Itoa(i + 1), Phase: steps[i].Phase, Text: steps[i].Summary}
	if steps[i].Irreversible {
		shown.Text += " (cannot be undone)"
	}
	return shown
}

func repetition(length, rounds int, nodes []string) string {
	text := fmt.Sprintf("the last step again, %d times", rounds)
	if length > 1 {
		text = fmt.Sprintf("the last %d steps again, %d times", length, rounds)
	}
	if len(nodes) == 0 {
		return text
	}
	slices.Sort(nodes)
	return text + ", for " + Names(slices.Compact(nodes))
}
