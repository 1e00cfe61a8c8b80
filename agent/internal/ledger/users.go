package ledger

import (
	"os"
	"path/filepath"
	"strings"

	"caravan/internal/sys/durable"
)

// userMark begins the name of the empty file that stands for a user.
const userMark = "user-"

// RecordUser notes a user that is about to be made.
func (l Ledger) RecordUser(name string) error {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(string(l), userMark+name), nil, 0o600)
}

// Users lists the users on record.
func (l Ledger) Users() (names []string) {
	entries, _ := os.ReadDir(string(l))
	for _, entry := range entries {
		if name, isUser := strings.CutPrefix(entry.Name(), userMark); isUser {
			names = append(names, name)
		}
	}
	return names
}

// ForgetUser is for a user that has been removed.
func (l Ledger) ForgetUser(name string) error {
	return durable.Remove(filepath.Join(string(l), userMark+name))
}
