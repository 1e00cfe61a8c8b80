// Package disk turns block device mappings into the disks of a node, and describes volumes and their snapshots.
package disk

import (
	"crypto/rand"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/problem"
)

// Volume is a disk with a life of its own.
type Volume struct {
	ID string `json:"id"`
	// Name is that of the node and the device that it was made for.
	Name     string `json:"name"`
	Project  string `json:"project"`
	Provider string `json:"provider"`
	SizeMiB  int    `json:"size_mib"`
	// Node is the id of the node that has it, and MadeFor that of the first.
	Node      string    `json:"node"`
	MadeFor   string    `json:"made_for"`
	Keep      bool      `json:"keep"`
	CreatedAt time.Time `json:"created_at"`
	// Spared marks a volume that is to outlive a node which could not be removed at the first try.
	Spared bool `json:"spared,omitempty"`
}

// NewVolumeID is random, since restored records can give a node's name out again while its namesake's volume is kept.
func NewVolumeID() string {
	return "vol-" + protocol.Digest([]byte(rand.Text()))[:12]
}

// Snapshot is an archive of what a volume held.
type Snapshot struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Project   string    `json:"project"`
	VolumeID  string    `json:"volume_id"`
	Digest    string    `json:"sha256"`
	Size      int64     `json:"size"`
	Programs  []string  `json:"programs,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// FindVolume looks a volume up by id or name.
func FindVolume(volumes []Volume, reference string) (Volume, error) {
	return find("volume", volumes, reference, func(v Volume) (string, string) { return v.ID, v.Name })
}

// FindSnapshot looks a snapshot up by id or name.
func FindSnapshot(snapshots []Snapshot, reference string) (Snapshot, error) {
	return find("snapshot", snapshots, reference, func(s Snapshot) (string, string) { return s.ID, s.Name })
}

func find[T any](kind string, all []T, reference string, identify func(T) (id, name string)) (found T, _ error) {
	var names []string
	matches := 0
	for _, item := range all {
		id, name := identify(item)
		names = append(names, name)
		if id == reference || name == reference {
			found = item
			matches++
		}
	}
	switch matches {
	case 0:
		return found, problem.New("there is no "+kind+" "+problem.Quote(reference), problem.Suggest(reference, names))
	case 1:
		return found, nil
	}
	return found, problem.New("several are called "+reference, "use the "+kind+"'s id")
}
