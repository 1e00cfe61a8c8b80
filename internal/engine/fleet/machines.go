package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/provider"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
)

const (
	// bootCheckInterval keeps a batch of booting machines from flooding their cloud with questions.
	bootCheckInterval = 3 * time.Second
	// knockTimeout is for an address that may lead nowhere.
	knockTimeout = 2 * time.Second
	// darkTimeout keeps a cloud that is away from holding up a survey.
	darkTimeout = 10 * time.Second
)

// awaitBoot waits for the agent of a machine for as long as its provider has hope.
func (f *Fleet) awaitBoot(ctx context.Context, maker provider.Maker, node store.Node) error {
	began := time.Now()
	checked := began
	for wait.Sleep(ctx, 100*time.Millisecond) {
		if found, err := f.findRoute(ctx, node); found || err != nil {
			return err
		}
		if time.Since(checked) < bootCheckInterval {
			continue
		}
		checked = time.Now()
		if err := maker.CheckBoot(ctx, node.ClusterUID, node.Name, time.Since(began)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// findRoute calls a node at its own address and then at its public one, and notes which of them the workers can use.
func (f *Fleet) findRoute(ctx context.Context, node store.Node) (found bool, _ error) {
	answers := func() bool {
		ctx, cancel := context.WithTimeout(ctx, knockTimeout)
		defer cancel()
		_, err := f.fleets.agents.Inspect(ctx, node.Target(), protocol.InspectRequest{Bare: true})
		return err == nil
	}
	if answers() {
		return true, nil
	}
	if node.PublicAddress == "" || node.IsCalledInPublic {
		return false, nil
	}
	node.IsCalledInPublic = true
	if !answers() {
		return false, nil
	}
	return true, f.fleets.store.Write(ctx, node.ClusterUID, func(q store.Queries) error {
		enrolled, err := q.Node(ctx, node.ID)
		if err != nil {
			return err
		}
		enrolled.IsCalledInPublic = true
		return q.SaveNode(ctx, enrolled)
	})
}

// Switch turns a node's machine off, or turns it on and waits for its agent.
func (f *Fleet) Switch(ctx context.Context, name string, on bool) error {
	node := f.Nodes[name]
	power, can := f.fleets.providers[node.Provider].(provider.Power)
	if !can {
		return fmt.Errorf("the provider %s cannot switch machines: %w", node.Provider, errors.ErrUnsupported)
	}
	if err := power.Switch(ctx, node.ClusterUID, name, on); err != nil || !on {
		return err
	}
	return f.AwaitAgent(ctx, name)
}

// explainSilence asks the provider about the nodes that have not answered.
func (s *Fleets) explainSilence(ctx context.Context, uid, providerName string, survey plan.Survey) {
	silent := survey.Unchecked()
	power, can := s.providers[providerName].(provider.Power)
	if !can || len(silent) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, darkTimeout)
	defer cancel()
	// If the cloud does not say, they are merely silent.
	dark, _ := power.Dark(ctx, uid, silent)
	for name, why := range dark {
		survey.Nodes[name] = plan.Report{Unreachable: "its machine has been " + why, IsOff: why == provider.Off}
	}
}
