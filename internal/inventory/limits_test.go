package inventory_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"caravan/internal/document"
	"caravan/internal/inventory"
)

func TestTheImplicitGroupsDoNotCountTowardsTheLimit(t *testing.T) {
	var text strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&text, "[g%d]\n", i)
	}
	_, _, err := inventory.Read(document.File{Content: []byte(text.String() + "a\n")}, nil)
	assert.NoError(t, err)
	_, _, err = inventory.Read(document.File{Content: []byte(text.String() + "[more]\na\n")}, nil)
	assert.ErrorContains(t, err, "2000 groups")
}
