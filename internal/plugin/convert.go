package plugin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/problem"
)

// Converter fills an empty cluster from the software's own config file, Call.File, and returns a note for every
// setting that it did not carry over. It returns a problem.List for a file that it cannot read.
type Converter interface {
	Convert(context.Context, *Call) ([]Note, error)
}

// Note says what became of a setting that was not carried over as it is.
type Note struct {
	Setting string `json:"setting"`
	Reason  string `json:"reason"`
}

// Convert runs convert.
func (h Hooks) Convert(ctx context.Context, call *Call) (notes []Note, err error) {
	converter, ok := optional[Converter](h, HookConvert)
	if !ok {
		return nil, problem.New("plugin "+h.Name+" cannot convert config files", "write a cluster file instead")
	}
	err = h.invoke(HookConvert, call, func(call *Call) (err error) {
		if notes, err = converter.Convert(ctx, call); err == nil && len(call.Cluster.NodeGroups) == 0 {
			err = errors.New("it did not set the field node_groups")
		}
		return err
	})
	return notes, err
}

// Conversion sorts a config file's settings into a cluster, so that none is lost without a note.
type Conversion struct {
	// Rest holds the settings that have not been dealt with.
	Rest  Settings
	notes []Note
}

// Replace takes a setting out with a note, and returns its text.
func (c *Conversion) Replace(name, reason string) string {
	value, present := c.Rest[name]
	if present {
		delete(c.Rest, name)
		c.notes = append(c.notes, Note{Setting: name, Reason: reason})
	}
	return value.Text()
}

// Finish carries the remaining settings into cluster_configs, keeps the file in extra, and returns the notes.
func (c *Conversion) Finish(call *Call, d Description, target string) []Note {
	configs := cluster.Configs{}
	for _, name := range slices.Sorted(maps.Keys(c.Rest)) {
		value, under := c.Rest[name], target+unlistedSuffix
		if key, listed := d.Key(target, name); listed {
			if typed, ok := key.convert(value); ok {
				value = typed
			}
			under = target
		} else if d.Reserves(target, name) {
			c.Replace(name, "Caravan sets this itself, for each node")
			continue
		}
		if configs[under] == nil {
			configs[under] = Settings{}
		}
		configs[under][name] = value
	}
	call.Cluster.ClusterConfigs, call.Cluster.Extra = configs, cluster.Extra{"config_file": document.ValueOf(call.File)}
	return c.notes
}
