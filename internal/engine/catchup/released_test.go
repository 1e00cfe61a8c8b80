package catchup

import (
	"testing"

	"caravan/internal/testkit"
)

func TestNotesOfEveryReleaseAreReadWhole(t *testing.T) {
	testkit.ReadsReleased[note](t, "store/note")
}
