package engine

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/wire"
)

// Logs returns the ends of the logs of one node, or of all. Those of released nodes come from the last rollback.
func (e *Engine) Logs(ctx context.Context, ref wire.ClusterRef, node string, lines int) ([]wire.NodeLog, error) {
	record, revision, err := e.lookUp(ctx, ref)
	if err != nil {
		return nil, err
	}
	f, err := e.fleetOf(ctx, record.UID, &revision.Cluster)
	if err != nil {
		return nil, err
	}
	saved, err := e.Store.SavedLogs(ctx, record.UID)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(f.nodes))
	if node != "" {
		saved = slices.DeleteFunc(saved, func(log wire.NodeLog) bool { return log.Node != node })
		if len(saved) == 0 && !slices.Contains(names, node) {
			return nil, NotFound("node", node, names)
		}
		names = []string{node}
	}
	return append(f.readLogs(ctx, names, lines), saved...), nil
}

// readLogs leaves out empty logs, and nodes that do not answer.
func (f *fleet) readLogs(ctx context.Context, names []string, lines int) []wire.NodeLog {
	texts := make([]map[string]string, len(names))
	_ = parallel(ctx, names, func(ctx context.Context, i int, name string) error {
		if target, err := f.target(name); err == nil {
			ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
			defer cancel()
			texts[i], _ = f.Agents.Logs(ctx, target, protocol.LogsRequest{Lines: lines})
		}
		return nil
	})
	logs := []wire.NodeLog{}
	for i, node := range names {
		for _, name := range slices.Sorted(maps.Keys(texts[i])) {
			if text := texts[i][name]; text != "" {
				logs = append(logs, wire.NodeLog{Node: node, Name: name, Text: f.vault.Redact(text)})
			}
		}
	}
	return logs
}

// Exec starts a program in a node's service environment, and returns its stream of protocol.ExecFrame.
func (e *Engine) Exec(ctx context.Context, ref wire.ClusterRef, request wire.ExecRequest) (io.ReadCloser, error) {
	record, revision, err := e.lookUp(ctx, ref)
	if err != nil {
		return nil, err
	}
	f, err := e.fleetOf(ctx, record.UID)
	if err != nil {
		return nil, err
	}
	node, err := f.execNode(ctx, request.Node, revision.Cluster.NodeNames())
	if err != nil {
		return nil, err
	}
	env, err := resolveFor(ctx, f, node, revision.Layout.Nodes[node].Env)
	if err != nil {
		return nil, err
	}
	return e.Agents.Exec(ctx, f.nodes[node].Target(), protocol.ExecRequest{Args: request.Args, Env: env, Stdin: request.Stdin})
}

// execNode checks that a node answers before anything is run, so that a program is never tried on two.
func (f *fleet) execNode(ctx context.Context, wanted string, members []string) (string, error) {
	if _, exists := f.nodes[wanted]; exists {
		members = []string{wanted}
	} else if wanted != "" {
		return "", NotFound("node", wanted, slices.Collect(maps.Keys(f.nodes)))
	}
	var failure error = NotFoundError{"the cluster has no nodes"}
	for _, name := range members {
		_, err := f.inspect(ctx, name, protocol.InspectRequest{})
		if err == nil {
			return name, nil
		}
		failure = fmt.Errorf("%s: %w", name, err)
	}
	return "", failure
}
