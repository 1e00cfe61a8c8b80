package backups

import (
	"testing"

	"caravan/internal/testkit"
)

func TestBackupsOfEveryReleaseAreReadWhole(t *testing.T) {
	testkit.ReadsReleased[Contents](t, "store/backup-contents")
}
