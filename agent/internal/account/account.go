// Package account runs a node's services as an unprivileged account, and gives that its files.
//
// On a host the account is a real one. A local node must leave the machine's accounts alone: under root it borrows
// nobody, and under any other user that user is unprivileged already.
package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"caravan/agent/internal/ledger"
	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

const recordFile = "account.json"

// Keeper looks after the account of one node.
type Keeper struct {
	Root, StateDir, ImageCache string
	// Ledger is set on a host that the node has to itself.
	Ledger ledger.Ledger
}

// record is the account that is in force. It stays, with no name, once the files are root's again,
// since the links that the account has made stay too.
type record struct {
	protocol.Account
	UID int `json:"uid"`
	GID int `json:"gid"`
}

// isSeparate reports whether the account is another than the agent's.
func (r record) isSeparate() bool { return r.Name != "" && r.UID != os.Geteuid() }

func (r record) owns(relative string) bool {
	return slices.ContainsFunc(append([]string{protocol.SharedDir}, r.Owns...), func(own string) bool {
		return protocol.IsWithin(relative, own) || protocol.IsWithin(relative, protocol.Staged(own))
	})
}

func (k Keeper) read() (current record, everHadOne bool, _ error) {
	current, err := durable.ReadJSON[record](filepath.Join(k.StateDir, recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, false, nil
	}
	if err != nil {
		return record{}, true, fmt.Errorf("reading the record of the node's account: %w", err)
	}
	return current, true, nil
}

// Current returns the account that is in force. It has no name if there is none, or if the record is damaged.
func (k Keeper) Current() protocol.Account {
	current, _, _ := k.read()
	return current.Account
}

// Use puts an account in force in the place of any other. It is safe to repeat, also after a crash.
func (k Keeper) Use(account protocol.Account) error {
	for _, path := range slices.Concat(account.Owns, account.Reads) {
		if !filepath.IsLocal(path) || filepath.Clean(path) == "." {
			return fmt.Errorf("%q is not a path inside the node's root", path)
		}
	}
	earlier, _, _ := k.read()
	if earlier.isSeparate() {
		if err := k.takeBack(earlier, account); err != nil {
			return fmt.Errorf("taking the files back from the account: %w", err)
		}
	}
	next := record{Account: account}
	var err error
	if account.Name != "" {
		if next.UID, next.GID, err = k.identify(account.Name); err != nil {
			return err
		}
	}
	// The record comes before the files, so that an undo knows of all that may have been given.
	if err := durable.WriteJSON(filepath.Join(k.StateDir, recordFile), next); err != nil {
		return err
	}
	if k.Ledger != "" {
		if err := RemoveAll(k.Ledger, account.Name); err != nil {
			return err
		}
	}
	if !next.isSeparate() {
		return nil
	}
	if err := k.give(next); err != nil {
		return fmt.Errorf("giving the files to the account: %w", err)
	}
	return nil
}

func (k Keeper) identify(name string) (uid, gid int, _ error) {
	switch {
	case os.Geteuid() != 0 || k.Ledger == "" && !hasNobody():
		return os.Geteuid(), os.Getegid(), nil
	case k.Ledger == "":
		return nobodyID, nobodyID, nil
	}
	return ensureUser(k.Ledger, name, k.home())
}

func (k Keeper) home() string { return filepath.Join(k.Root, protocol.SharedDir) }
