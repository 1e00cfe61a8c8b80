package imagecache

import (
	"testing"

	"caravan/internal/testkit"
)

func TestContentsOfEveryReleaseAreReadWhole(t *testing.T) {
	testkit.ReadsReleased[contents](t, "agent/image-contents")
}
