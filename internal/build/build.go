// Package build says which build of Caravan is running.
package build

import "runtime/debug"

// Version is the module version and commit that Go recorded, or "development".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}
