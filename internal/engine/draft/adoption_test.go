package draft

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyALocalClusterAdoptsOneOnTheWorkersMachine(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()

	connection, err := dialerFor("local")(t.Context(), listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, connection.Close())

	_, err = dialerFor("ssh")(t.Context(), listener.Addr().String())
	assert.ErrorContains(t, err, "the nodes could not call a member at such an address")
}
