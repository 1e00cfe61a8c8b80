package steps

import (
	"context"

	"path/filepath"

	"caravan/agent/protocol"
	"caravan/internal/build"
)

const maxDriftBytes = 256 << 10

// Inspect reads the node's live state and changes nothing.
func (e *Executor) Inspect(ctx context.Context, request protocol.InspectRequest) protocol.Inspection {
	if request.Bare {
		return protocol.Inspection{Version: build.Version()}
	}
	seen := protocol.Inspection{Version: build.Version(), Files: map[string]protocol.FileStatus{}, Probes: map[string]string{}, Services: e.Services.Statuses(ctx)}
	if dir, err := filepath.EvalSymlinks(filepath.Join(e.Host.Root, protocol.ImageDir)); err == nil {
		seen.Image = filepath.Base(dir)
	}
	for path, expected := range request.Files {
		snapshot, err := e.snapshot(path)
		if err != nil || snapshot.Absent {
			continue
		}
		status := protocol.FileStatus{Digest: protocol.Digest(snapshot.Content), Mode: snapshot.Mode}
		if expected != "" && status.Digest != expected {
			status.Content = string(snapshot.Content[:min(len(snapshot.Content), maxDriftBytes)])
		}
		seen.Files[path] = status
	}
	for name, probe := range request.Probes {
		if answer, err := e.Host.Probe(ctx, probe); err == nil {
			seen.Probes[name] = answer
		}
	}
	return seen
}
