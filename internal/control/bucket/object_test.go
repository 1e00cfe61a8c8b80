package bucket

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNoLinkLocalAddressIsDialled(t *testing.T) {
	for address, isRefused := range map[string]bool{"169.254.1.1:80": true, "[::ffff:169.254.1.1]:80": true, "[fe80::1]:80": true, "10.0.0.1:80": false} {
		assert.Equal(t, isRefused, refuseLinkLocal("tcp", address, nil) != nil, address)
	}
}
