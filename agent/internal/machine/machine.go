// Package machine puts a node on a host and takes it off again. Workers call it over SSH, as `caravan-agent host`.
package machine

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"caravan/agent/internal/ledger"
	"caravan/agent/protocol"
	"caravan/internal/sys/agentproc"
	"caravan/internal/sys/volumedir"
)

// Files beside the node's directory.
const (
	// ownerFile holds the node's id. It is written first and removed last.
	ownerFile = protocol.HostDir + "/owner"
	ledgerDir = protocol.HostDir + "/ledger"
	// madeFile says that Caravan made the directory, rather than an operator who keeps a disk there.
	madeFile = protocol.HostDir + "/made-by-caravan"
)

// Machine is the host that this program runs on.
type Machine struct {
	// Top is the root of the file system, and Self this program.
	Top, Self string
	Systemctl func(ctx context.Context, args ...string) error
	// IsStopping reports whether systemd has begun to shut the machine down.
	IsStopping func(ctx context.Context) bool
	// Greet checks that a worker with the CA answers at an address.
	Greet func(ctx context.Context, address, caDigest string) error
}

func (m Machine) path(absolute string) string { return filepath.Join(m.Top, absolute) }

func (m Machine) ledger() ledger.Ledger { return ledger.Ledger(m.path(ledgerDir)) }

// node returns the node that the host has, whose id is empty if there is none.
func (m Machine) node() agentproc.Node {
	id, _ := os.ReadFile(m.path(ownerFile))
	return agentproc.Node{ID: strings.TrimSpace(string(id)), Root: m.path(protocol.HostRoot)}
}

// Serve carries out one request. Each is safe to repeat.
func (m Machine) Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	input := bufio.NewReader(stdin)
	line, _ := input.ReadBytes('\n')
	var request protocol.HostRequest
	if err := json.Unmarshal(line, &request); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	if _, err := io.WriteString(stdout, protocol.HostGreeting); err != nil {
		return err
	}
	if err := adoptEnvironment(request.LoginEnvironment); err != nil {
		return err
	}
	volume := m.path(protocol.HostVolume(request.Volume))
	isAboutVolume := strings.HasSuffix(request.Verb, "-volume")
	if isAboutVolume && !strings.HasPrefix(filepath.Base(volume), "vol-") {
		return fmt.Errorf("%q is not the id of a volume", request.Volume)
	}
	if request.Verb == protocol.HostArchiveVolume {
		return volumedir.Archive(volume, stdout)
	}
	// Workers take turns. Locking a directory that is always there leaves no file behind.
	turn, err := os.Open(filepath.Dir(m.path(protocol.HostDir)))
	if err != nil {
		return err
	}
	defer turn.Close()
	if err := syscall.Flock(int(turn.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", turn.Name(), err)
	}
	switch request.Verb {
	case protocol.HostProbe:
		return m.probe(ctx, request, stdout)
	case protocol.HostInstall, protocol.HostUpgrade:
		return m.install(ctx, request.Config, request.Verb == protocol.HostUpgrade)
	case protocol.HostStart:
		return m.start(ctx, request.Config.NodeID)
	case protocol.HostRemove:
		return m.remove(ctx, request.Config.NodeID)
	case protocol.HostMakeVolume:
		if !request.Seeded {
			return volumedir.Make(volume, nil)
		}
		return volumedir.Make(volume, input)
	case protocol.HostDeleteVolume:
		if volumedir.IsAttached(volume, m.path(protocol.HostRoot)) {
			return fmt.Errorf("the node on this host has the volume %s", request.Volume)
		}
		deleteErr := volumedir.Delete(volume)
		return errors.Join(deleteErr, m.tidy())
	}
	return fmt.Errorf("this agent cannot %q; run `caravan host upgrade`", request.Verb)
}
