package forward_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/agent/internal/forward"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
	"caravan/internal/testkit"
)

// startServer says its own address to each client, and then keeps silent.
func startServer(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				fmt.Fprintln(client, listener.Addr())
				_, _ = io.Copy(io.Discard, client)
			}()
		}
	}()
	return listener
}

func TestConnectionsGoToAServerThatIsReadyAndEndWhenItFallsSilent(t *testing.T) {
	servers := map[string]net.Listener{}
	config := protocol.Forwarding{Listen: fmt.Sprint("127.0.0.1:", int(testkit.Ports(t)))}
	for range 3 {
		server := startServer(t)
		address := server.Addr().String()
		servers[address] = server
		config.Targets = append(config.Targets, protocol.ForwardTarget{Address: address, Ready: protocol.Probe{TCP: address}})
	}
	file := filepath.Join(t.TempDir(), "forward.json")
	require.NoError(t, durable.WriteJSON(file, config))
	var silent sync.Map
	probe := func(_ context.Context, probe protocol.Probe) (string, error) {
		if _, isSilent := silent.Load(probe.TCP); isSilent {
			return "", errors.New("no answer")
		}
		return "", nil
	}
	forwarder := &forward.Forwarder{File: file, Probe: probe, Every: 10 * time.Millisecond}
	go func() { _ = forwarder.Serve(t.Context()) }()
	connect := func() (connection net.Conn, server string) {
		testkit.Await(t, "a server answers", func() bool {
			var err error
			if connection, err = net.Dial("tcp", config.Listen); err != nil {
				return false
			}
			server, err = bufio.NewReader(connection).ReadString('\n')
			return err == nil
		})
		t.Cleanup(func() { _ = connection.Close() })
		return connection, strings.TrimSpace(server)
	}

	watching, first := connect()
	_, again := connect()
	assert.Equal(t, first, again)

	silent.Store(first, true)
	_, err := watching.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	_, second := connect()
	assert.NotEqual(t, first, second)

	// This one refuses connections, though it passes its probe.
	require.NoError(t, servers[second].Close())
	_, third := connect()
	assert.NotContains(t, []string{first, second}, third)
}
