package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/problem"
)

// confines plans the example's way from root to its account, or a new one if the plugin refuses root.
func (s *suite) confines(ctx context.Context) error {
	spec := s.spec.Clone()
	spec.Unprivileged = new(false)
	var from plan.Revision
	asRoot, err := s.build(ctx, from, spec)
	if _, refused := problem.From(err); err != nil && !refused {
		return err
	}
	if err == nil {
		from = asRoot.To
	}
	spec.Unprivileged = new(true)
	p, err := s.build(ctx, from, spec)
	if err != nil {
		return err
	}
	outcome := errors.New("no service of its example runs as its account")
	for _, stage := range p.Stages {
		for _, work := range stage.Work {
			for _, step := range work.Steps {
				if step.UseAccount == nil {
					continue
				}
				if err := checkOwned(&p.To, work.Node, step.UseAccount.Owns); err != nil {
					return fmt.Errorf("%s: %w", work.Node, err)
				}
				outcome = nil
			}
		}
	}
	return outcome
}

func checkOwned(revision *plan.Revision, name string, owned []string) error {
	const anyExecute = 0o111
	isOwned := func(path string) bool {
		return protocol.IsWithin(path, protocol.SharedDir) ||
			slices.ContainsFunc(owned, func(dir string) bool { return protocol.IsWithin(path, dir) })
	}
	state := revision.Layout.Nodes[name]
	for _, file := range state.Files {
		if protocol.IsWithin(file.Path, "bin") && file.Mode&anyExecute != 0 && isOwned(file.Path) {
			return fmt.Errorf("its account could change %s, which is on root's PATH; do not mark it as once", file.Path)
		}
	}
	if slices.ContainsFunc(state.Services, func(service protocol.Service) bool { return !service.Env.IsUnprivileged() }) {
		// The other disks may be for the service that runs as root.
		return nil
	}
	for _, disk := range state.Disks {
		if !isOwned(disk) {
			return fmt.Errorf("no service could write to %s; list it under owns", disk)
		}
	}
	return nil
}
