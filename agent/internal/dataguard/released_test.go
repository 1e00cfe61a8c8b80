package dataguard

import (
	"testing"

	"caravan/internal/testkit"
)

func TestTheStateOfEveryReleaseIsReadWhole(t *testing.T) {
	testkit.ReadsReleased[state](t, "agent/data-guard")
}
