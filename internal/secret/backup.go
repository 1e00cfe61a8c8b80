package secret

import (
	"strings"
)

// ForBackup picks those of a cluster's secrets that its data and its clients depend on. The pins say which of the user's are in use.
func ForBackup(all map[string]string, g Generations, pins map[string]Pin) map[string]string {
	kept := g.Current(all)
	for name, value := range all {
		if copied, isCopy := CopyOf(name); isCopy && pins[copied.Name] == copied.Pin {
			kept[name] = value
		}
	}
	return kept
}

// FormerPasswords returns the passwords among a backup's secrets, under the names that FormerPassword stands for.
func FormerPasswords(backedUp map[string]string) map[string]string {
	former := map[string]string{}
	for name, value := range backedUp {
		if name, isPassword := strings.CutPrefix(name, passwordPrefix); isPassword {
			former[passwordPrefix+formerPrefix+name] = value
		}
	}
	return former
}
