package plugin

import (
	"context"
	"errors"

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
	// Kind is NoteDropped, NoteWarning, or empty for a setting that something else has replaced.
	Kind string `json:"kind,omitempty"`
}

// Kinds of note.
const (
	// NoteDropped is for a setting that is left out, with nothing in its place.
	NoteDropped = "dropped"
	// NoteWarning says that the cluster may not work, or not be as safe, as the file had it.
	NoteWarning = "warning"
)

// Converts reports whether the plugin has convert.
func (g Guarded) Converts() bool {
	_, has := optional[Converter](g, HookConvert)
	return has
}

// Convert runs convert.
func (g Guarded) Convert(ctx context.Context, call *Call) (notes []Note, err error) {
	converter, ok := optional[Converter](g, HookConvert)
	if !ok {
		return nil, problem.New("plugin "+g.Name+" cannot convert config files", "write a cluster file instead")
	}
	err = g.invoke(HookConvert, call, func(call *Call) (err error) {
		notes, err = converter.Convert(ctx, call)
		if err != nil {
			return err
		}
		if len(call.Cluster.NodeGroups) == 0 {
			return errors.New("it did not set the field node_groups")
		}
		return nil
	})
	return notes, err
}
