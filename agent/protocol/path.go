package protocol

import "os"

// ExpandPath fills in the variables of an Environment's Path, and drops the directories that use an unset one.
func ExpandPath(dirs []string) []string {
	var expanded []string
	for _, dir := range dirs {
		complete := true
		dir = os.Expand(dir, func(name string) string {
			value := os.Getenv(name)
			complete = complete && value != ""
			return value
		})
		if complete {
			expanded = append(expanded, dir)
		}
	}
	return expanded
}
