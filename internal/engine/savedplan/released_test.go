package savedplan

import (
	"testing"

	"caravan/internal/testkit"
)

func TestPlansOfEveryReleaseAreReadWhole(t *testing.T) {
	testkit.ReadsReleased[Contents](t, "store/saved-plan")
}
