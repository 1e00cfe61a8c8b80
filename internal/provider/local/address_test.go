package local

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/provider"
)

func TestANodeWhoseCreationWasCutShortClaimsOneAddress(t *testing.T) {
	p := &Provider{Dir: t.TempDir()}
	root := p.root("owner", "node")
	for range 2 {
		_, err := p.create(root, provider.Order{Owner: "owner", Name: "node"})
		require.NoError(t, err)
		require.NoError(t, os.Remove(configPath(root)))
	}
	claims := 0
	dropClaims(func(of string) bool {
		if of == root {
			claims++
		}
		return of == root
	})
	assert.Equal(t, 1, claims)
}
