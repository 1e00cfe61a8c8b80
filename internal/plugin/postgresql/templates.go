package postgresql

import "embed"

//go:embed templates
var templates embed.FS

// Templates implements plugin.Bundler.
func (Plugin) Templates() embed.FS { return templates }
