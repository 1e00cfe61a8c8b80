package agent

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheAddressIsDeclaredOrDetectedOnce(t *testing.T) {
	dir := t.TempDir()
	address := func(declared string, interfaces ...string) string {
		found, err := ownAddress(dir, declared, func() (all []net.Addr, _ error) {
			for _, ip := range interfaces {
				all = append(all, &net.IPNet{IP: net.ParseIP(ip)})
			}
			return all, nil
		})
		require.NoError(t, err)
		return found
	}
	assert.Equal(t, "192.0.2.1", address("", "127.0.0.1", "::1", "fe80::1", "192.0.2.1", "192.0.2.2"))
	assert.Equal(t, "192.0.2.1", address("", "192.0.2.2"))
	assert.Equal(t, "127.1.2.3", address("127.1.2.3", "192.0.2.2"))
}
