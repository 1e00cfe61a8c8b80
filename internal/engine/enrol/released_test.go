package enrol

import (
	"testing"

	"caravan/internal/testkit"
)

func TestTheCAOfEveryReleaseIsReadWhole(t *testing.T) {
	testkit.ReadsReleased[caRecord](t, "store/ca-rotation")
}
