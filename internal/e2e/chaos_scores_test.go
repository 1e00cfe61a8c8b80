package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/sys/durable"
)

// talliesVariable names the directory in which each scene's process leaves its scores.
const talliesVariable = "CHAOS_SCORES"

// A campaign of so many rounds must have drawn every scene, operation, setback and fault so often.
const (
	fullCampaign = 500
	fewestDraws  = 20
)

// scores counts by heading, and then by kind.
type scores map[string]map[string]int

func (s scores) score(heading, kind string, times int) {
	if s[heading] == nil {
		s[heading] = map[string]int{}
	}
	s[heading][kind] += times
}

func (s scores) save(t testing.TB, path string) { require.NoError(t, durable.WriteJSON(path, s)) }

func (s scores) String() string {
	var lines []string
	for _, heading := range slices.Sorted(maps.Keys(s)) {
		var counts []string
		for _, kind := range slices.Sorted(maps.Keys(s[heading])) {
			counts = append(counts, fmt.Sprintf("%s %d", kind, s[heading][kind]))
		}
		lines = append(lines, fmt.Sprintf("%-11s %s", heading, strings.Join(counts, ", ")))
	}
	return strings.Join(lines, "\n")
}

func reportCampaign(t *testing.T, dir string, seed int, took time.Duration) {
	all := scores{}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		scene, err := durable.ReadJSON[scores](file)
		require.NoError(t, err)
		for heading, kinds := range scene {
			for kind, times := range kinds {
				all.score(heading, kind, times)
			}
		}
	}
	t.Logf("seed %d, in %s\n%s", seed, took.Round(time.Second), all)
	if all["rounds"]["passed"] < fullCampaign || os.Getenv("CHAOS_SCENES") != "" {
		return
	}
	for heading, kinds := range map[string][]string{
		"scenes":     slices.Collect(maps.Keys(all["scenes"])),
		"operations": {opBackUp, opRestore, opRecover, opRoll, opRotate},
		"setbacks":   {cancelInTemporal, terminateInTemporal},
		"faults":     slices.Collect(maps.Keys(longestGaps)),
	} {
		for _, kind := range kinds {
			assert.GreaterOrEqual(t, all[heading][kind], fewestDraws, "the campaign has drawn %q too seldom", kind)
		}
	}
}
