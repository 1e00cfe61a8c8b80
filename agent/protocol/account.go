package protocol

import "strings"

// Root keeps a process from getting the node's account when it is the Account of its Environment.
const Root = "root"

// SharedDir is where the node's account may make files of its own. Only the logs there are out of its reach.
const SharedDir = "var"

// Account is the unprivileged account of a node's services. Its paths are under the node's root, and need not exist.
type Account struct {
	// Name is empty to give everything back to root.
	Name string `json:"name,omitempty"`
	// Owns lists the directories and files that are the account's, with all that is in them.
	Owns []string `json:"owns,omitempty"`
	// Reads lists the directories and files that stay root's, and that the account gets to through its group.
	Reads []string `json:"reads,omitempty"`
}

// Limits bound what all of a node's services use together, where the host can enforce that.
type Limits struct {
	MemoryMiB int `json:"memory_mib"`
	Cores     int `json:"cores"`
}

// IsUnprivileged reports whether a process is to run as the node's account.
func (e Environment) IsUnprivileged() bool { return e.Account != "" && e.Account != Root }

// IsWithin reports whether a clean path is a directory or lies under it.
func IsWithin(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
