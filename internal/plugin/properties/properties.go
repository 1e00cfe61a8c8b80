// Package properties reads and writes Java's .properties files, which ZooKeeper and Spark are configured with.
package properties

import (
	"maps"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// Parse reads a file's settings as text. Like ZooKeeper and Spark, it trims each value and lets the last of a name win.
func Parse(text string) (plugin.Settings, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(text + "\n"))
	if err != nil {
		return nil, problem.New(strings.TrimPrefix(err.Error(), "properties: "), "write one name=value a line")
	}
	settings := plugin.Settings{}
	for name, value := range parsed.Map() {
		settings.Set(name, strings.TrimSpace(value))
	}
	return settings, nil
}

// Format writes settings, sorted, with the escapes that Java reads.
func Format(settings plugin.Settings) string {
	file := properties.NewProperties()
	file.DisableExpansion = true
	file.WriteSeparator = "="
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		file.MustSet(name, secret.In(secret.Properties, settings.Text(name)))
	}
	var text strings.Builder
	_, _ = file.Write(&text, properties.UTF8)
	return text.String()
}
