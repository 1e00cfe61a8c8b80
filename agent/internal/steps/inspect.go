package steps

import (
	"context"
	"path/filepath"
	"sync"

	"caravan/agent/protocol"
	"caravan/internal/control/build"
)

const maxDriftBytes = 256 << 10

// Inspect reads the node's live state and changes nothing.
func (e *Executor) Inspect(ctx context.Context, request protocol.InspectRequest) protocol.Inspection {
	if request.Bare {
		return protocol.Inspection{Version: build.Version(), Level: protocol.Level}
	}
	// The probes run side by side, since each may take its whole time-out when the software has no quorum.
	answers := make(chan map[string]string, 1)
	go func() { answers <- e.probeAll(ctx, request.Probes) }()
	seen := protocol.Inspection{
		Version:     build.Version(),
		Level:       protocol.Level,
		Files:       map[string]protocol.FileStatus{},
		Services:    e.Services.Statuses(ctx),
		Account:     e.Host.Account().Current().Name,
		WhyNoLimits: e.Host.WhyNoLimits(),
		LostData:    e.Services.Data.Lost(),
	}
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
	for name, status := range seen.Services {
		if request.LastWords && status.Relapses > 0 {
			status.LastWords = e.Services.RecentOutput(name)
			seen.Services[name] = status
		}
	}
	if request.Power {
		seen.Power = e.inspectPower(ctx, request.NeedsReboot)
	}
	seen.Probes = <-answers
	return seen
}

// probeAll returns the answers of the probes that pass.
func (e *Executor) probeAll(ctx context.Context, probes map[string]protocol.Probe) map[string]string {
	answers := map[string]string{}
	var mu sync.Mutex
	var running sync.WaitGroup
	for name, probe := range probes {
		running.Go(func() {
			if answer, err := e.Host.Probe(ctx, probe); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[name] = answer
			}
		})
	}
	running.Wait()
	return answers
}
