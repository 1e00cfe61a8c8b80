package machine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"caravan/agent/internal/account"
	"caravan/agent/internal/scopes"
	"caravan/agent/protocol"
	"caravan/internal/sys/agentproc"
	"caravan/internal/sys/durable"
	"caravan/internal/sys/volumedir"
)

func (m Machine) remove(ctx context.Context, id string) error {
	node := m.node()
	if node.ID == "" || node.ID != id {
		return m.tidy()
	}
	_, unitErr := os.Stat(m.path(unitFile))
	if unitErr == nil && m.hasSystemd() {
		if err := m.Systemctl(ctx, "disable", "--now", unitName); err != nil {
			return err
		}
	}
	failures := agentproc.Kill(ctx, node)
	if err := failures[node]; err != nil {
		return err
	}
	if m.hasSystemd() {
		// This also ends daemons that have dropped the node's variables.
		if err := m.Systemctl(ctx, "stop", scopes.Slice); err != nil {
			return err
		}
	}
	if err := m.tearDown(ctx); err != nil {
		return err
	}
	if err := errors.Join(account.CloseVolumes(m.path(protocol.HostVolumes)), account.RemoveAll(m.ledger(), "")); err != nil {
		return err
	}
	rootErr := volumedir.Erase(node.Root)
	ledgerErr := m.ledger().RemovePaths()
	if err := errors.Join(rootErr, ledgerErr); err != nil {
		return err
	}
	if m.hasSystemd() {
		if err := m.Systemctl(ctx, "daemon-reload"); err != nil {
			return err
		}
		// A login can outlast the unmounting of /opt, whose files then only seem to be gone.
		if m.IsStopping(ctx) {
			return errors.New("it is shutting down")
		}
	}
	if err := os.RemoveAll(string(m.ledger())); err != nil {
		return err
	}
	ownerErr := durable.Remove(m.path(ownerFile))
	return errors.Join(ownerErr, m.tidy())
}

// tidy removes Caravan's directory once it holds nothing.
func (m Machine) tidy() error {
	_ = syscall.Rmdir(m.path(protocol.HostVolumes))
	durable.RemoveUnfinished(m.path(protocol.HostDir))
	entries, _ := os.ReadDir(m.path(protocol.HostDir))
	holdsOnlyMarker := len(entries) == 1 && entries[0].Name() == filepath.Base(madeFile)
	if !holdsOnlyMarker {
		return nil
	}
	err := durable.Remove(m.path(madeFile))
	_ = syscall.Rmdir(m.path(protocol.HostDir))
	return err
}
