package fleet

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Exec starts a program in a node's service environment, and returns its stream of protocol.ExecFrame.
func (s *Fleets) Exec(ctx context.Context, ref wire.ClusterRef, request wire.ExecRequest) (io.ReadCloser, error) {
	record, revision, err := s.store.FindWithRevision(ctx, ref)
	if err != nil {
		return nil, err
	}
	f, err := s.Open(ctx, record.UID)
	if err != nil {
		return nil, err
	}
	node, err := f.FirstToAnswer(ctx, request.Node, revision.ExecNodes())
	if err != nil {
		return nil, err
	}
	env, err := FillSecrets(ctx, f, node, revision.Layout.Nodes[node].Env)
	if err != nil {
		return nil, err
	}
	if request.Unprivileged {
		env.Account = revision.Layout.Nodes[node].AccountName()
	}
	return s.agents.Exec(ctx, f.Nodes[node].Target(), protocol.ExecRequest{Args: request.Args, Env: env, Stdin: request.Stdin})
}

// FirstToAnswer checks that a node answers before anything is run, so that a program is never tried on two.
func (f *Fleet) FirstToAnswer(ctx context.Context, wanted string, members []string) (string, error) {
	if f.Has(wanted) {
		members = []string{wanted}
	} else if wanted != "" {
		return "", store.NotFound("node", wanted, slices.Collect(maps.Keys(f.Nodes)))
	}
	var failure error = store.NotFoundError{Message: "the cluster has no nodes"}
	for _, name := range members {
		if node, exists := f.Nodes[name]; exists && node.KeyState != store.KeyAccepted {
			failure = problem.New("the key of "+name+" is "+node.KeyState, "accept it with `caravan key accept "+name+"`")
			continue
		}
		_, err := f.Inspect(ctx, name, protocol.InspectRequest{})
		if err == nil {
			return name, nil
		}
		failure = fmt.Errorf("%s: %w", name, err)
	}
	return "", failure
}
