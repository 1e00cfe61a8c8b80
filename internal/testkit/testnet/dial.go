package testnet

import (
	"context"
	"net"
	"os"
	"runtime"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Dial connects from inside a network.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Dialer lets any goroutine reach the network. Only the one that has made it may ask for that.
func (n *Network) Dialer() Dial {
	namespace, err := os.Open("/proc/thread-self/ns/net")
	require.NoError(n.t, err)
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			// The thread stays locked, and so ends with the goroutine.
			runtime.LockOSThread()
			if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
				conn, err = new(net.Dialer).DialContext(ctx, network, address)
			}
		}()
		<-done
		return conn, err
	}
}
