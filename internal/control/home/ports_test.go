package home_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"caravan/internal/control/home"
)

func TestPortsAreNotChosenTwiceBeforeAnyoneListens(t *testing.T) {
	chosen := map[home.Ports]bool{}
	// Among so many of 3,000, chance alone would repeat one.
	for range 250 {
		ports, err := home.FreePorts()
		require.NoError(t, err)
		require.False(t, chosen[ports])
		chosen[ports] = true
	}
}
