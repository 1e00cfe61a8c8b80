package plugin

import (
	"errors"
	"path/filepath"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/cluster"
)

// Data says what the nodes that run a process hold.
type Data struct {
	Process string `json:"process"`
	// Holds is NoData, SharedData, OwnData or MirroredData.
	Holds string `json:"holds"`
	// Paths are directories under the node's root that are never empty again once the node has data.
	// By default they are the node's disks.
	Paths []string `json:"paths,omitempty"`
}

// What a node can hold.
const (
	// NoData is nothing that would be missed.
	NoData = "none"
	// SharedData is on every node that runs the process, and a new one gets it from the others.
	SharedData = "shared"
	// OwnData is what a successor would not get: it starts empty.
	OwnData = "own"
	// MirroredData is a copy of what the nodes with OwnData or SharedData have.
	MirroredData = "mirror"
)

// IsMirror reports whether the data is only a copy.
func (d Data) IsMirror() bool { return d.Holds == MirroredData }

// DeclaresData reports whether the plugin says where its data is.
// If it does, the processes that it leaves out have none.
func (d Description) DeclaresData() bool { return len(d.Data) > 0 }

// DataOf lists the data that a group's nodes hold.
func (d Description) DataOf(group *cluster.NodeGroup) []Data {
	return slices.DeleteFunc(slices.Clone(d.Data), func(data Data) bool {
		return data.Holds == NoData || !group.Runs(data.Process)
	})
}

// Brief tells a node's agent what to look after.
func (d Description) Brief(group *cluster.NodeGroup, state NodeState) protocol.Brief {
	return protocol.Brief{
		Data:     withoutArchive(d.dataPaths(group, state), state),
		Assumed:  !d.DeclaresData(),
		Archive:  state.Archive,
		Teardown: state.Teardown,
	}
}

func (d Description) dataPaths(group *cluster.NodeGroup, state NodeState) (paths []string) {
	if !d.DeclaresData() {
		return state.Disks
	}
	for _, data := range d.DataOf(group) {
		if len(data.Paths) == 0 {
			data.Paths = state.Disks
		}
		paths = append(paths, data.Paths...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// withoutArchive leaves out the directory that is empty whenever all is well.
func withoutArchive(paths []string, state NodeState) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == state.Archive })
}

// NeverEmpty lists the directories that hold data on any member of a group.
func (d Description) NeverEmpty(group *cluster.NodeGroup) (paths []string) {
	for _, data := range d.DataOf(group) {
		paths = append(paths, data.Paths...)
	}
	return paths
}

func (d Description) checkData(data Data) error {
	switch {
	case !slices.Contains(d.Processes, data.Process):
		return errors.New("the process must be one of the plugin's")
	case !slices.Contains([]string{NoData, SharedData, OwnData, MirroredData}, data.Holds):
		return errors.New("holds must be none, shared, own or mirror")
	case slices.ContainsFunc(data.Paths, func(path string) bool { return !filepath.IsLocal(path) }):
		return errors.New("the paths must lie inside the node's root")
	}
	return nil
}
