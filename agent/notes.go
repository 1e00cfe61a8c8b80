package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"caravan/agent/protocol"
	"caravan/internal/sys/durable"
)

// notes keeps the node's note, which only a worker can read.
type notes struct {
	path string

	mu     sync.Mutex
	latest int
}

// savedNote has a checksum, since a damaged note must not claim a revision that it cannot give.
type savedNote struct {
	protocol.Note
	Digest string `json:"digest"`
}

func checksum(note protocol.Note) string {
	return protocol.Digest(fmt.Appendf(nil, "%d\n%s", note.Revision, note.Sealed))
}

func openNotes(stateDir string) *notes {
	n := &notes{path: filepath.Join(stateDir, "note.json")}
	n.latest = n.read().Revision
	return n
}

func (n *notes) read() protocol.Note {
	saved, err := durable.ReadJSON[savedNote](n.path)
	if err != nil || saved.Digest != checksum(saved.Note) {
		return protocol.Note{}
	}
	return saved.Note
}

func (n *notes) revision() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.latest
}

func (n *notes) serve(_ context.Context, request protocol.NoteRequest) (protocol.Note, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if request.Put == nil {
		note := n.read()
		n.latest = note.Revision
		return note, nil
	}
	if !request.Replaces(n.latest) {
		return protocol.Note{Revision: n.latest}, nil
	}
	saved := savedNote{Note: *request.Put, Digest: checksum(*request.Put)}
	if err := durable.WriteJSON(n.path, saved); err != nil {
		return protocol.Note{}, err
	}
	n.latest = saved.Revision
	return protocol.Note{Revision: saved.Revision}, nil
}
