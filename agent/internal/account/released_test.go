package account

import (
	"testing"

	"caravan/internal/testkit"
)

func TestTheAccountOfEveryReleaseIsReadWhole(t *testing.T) {
	testkit.ReadsReleased[record](t, "agent/account")
}
