package jobs

import (
	"testing"

	"caravan/internal/testkit"
)

func TestJobsOfEveryReleaseAreReadWhole(t *testing.T) {
	testkit.ReadsReleased[record](t, "agent/job")
}
