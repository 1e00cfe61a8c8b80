package secret

import (
	"path"
	"strings"
)

// ForBackup picks those of a cluster's secrets that its data and its clients depend on. The pins say which of the user's are in use.
func ForBackup(all map[string]string, g Generations, pins map[string]Pin) map[string]string {
	kept := g.Current(all)
	for name, value := range all {
		copied, isCopy := CopyOf(name)
		whole, _, _ := strings.Cut(copied.Name, partSeparator)
		if isCopy && pins[whole] == copied.Pin {
			kept[name] = value
		}
	}
	return kept
}

// Former returns the passwords and keys among a backup's secrets, under the names by which a restore asks for those.
func Former(backedUp map[string]string) map[string]string {
	former := map[string]string{}
	for name, value := range backedUp {
		if folder, own := path.Split(name); GoesWithData(name) {
			former[folder+formerPrefix+own] = value
		}
	}
	return former
}
