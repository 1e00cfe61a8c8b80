package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/secret"
)

// Guarded calls a plugin under the contract: it fills in defaults, enforces the field rules and checks every answer.
type Guarded struct {
	Description
	plugin Plugin
}

// Guard puts a plugin under the contract.
func Guard(p Plugin) Guarded { return Guarded{Description: p.Describe(), plugin: p} }

// optional returns the plugin's side of an optional hook.
// A plugin with an Implements method has the last word on which it has.
func optional[Hook any](g Guarded, name string) (Hook, bool) {
	hook, ok := g.plugin.(Hook)
	if selective, asks := g.plugin.(interface{ Implements(hook string) bool }); asks {
		ok = ok && selective.Implements(name)
	}
	return hook, ok
}

// Refusal is a plugin's reason for giving no steps. Like any problem.List, it means that nothing is changed.
type Refusal struct {
	Hook     string
	Problems problem.List
}

func (r *Refusal) Error() string { return r.Problems.Error() }
func (r *Refusal) Unwrap() error { return r.Problems }

// Validate runs validate_cluster.
func (g Guarded) Validate(ctx context.Context, call *Call) (problems problem.List, err error) {
	if validator, ok := optional[Validator](g, HookValidate); ok {
		err = g.invoke(HookValidate, call, func(call *Call) (err error) {
			problems, err = validator.ValidateCluster(ctx, call)
			return err
		})
	}
	return problems, err
}

// UpdateInfra runs update_infra, or else FillImages.
func (g Guarded) UpdateInfra(ctx context.Context, call *Call) error {
	return g.invoke(HookInfra, call, func(call *Call) error {
		if updater, ok := optional[InfraUpdater](g, HookInfra); !ok {
			call.FillImages()
		} else if err := updater.UpdateInfra(ctx, call); err != nil {
			return err
		}
		for _, group := range call.Cluster.NodeGroups {
			if group.Image == "" {
				return fmt.Errorf("it did not set the field node_groups[%s].image", group.Name)
			}
		}
		return g.checkGroups(&call.Cluster)
	})
}

// FillImages gives each group that pins no image the cluster's default, or else the tagged one.
func (c *Call) FillImages() {
	for i := range c.Cluster.NodeGroups {
		group := &c.Cluster.NodeGroups[i]
		group.Image = cmp.Or(group.Image, c.Cluster.DefaultImage, c.TaggedImage)
	}
}

func (g Guarded) checkGroups(c *cluster.Cluster) error {
	if problems := append(c.Validate(), g.Check(c)...); len(problems) > 0 {
		return fmt.Errorf("it left a cluster that is not valid: %s", problems.Error())
	}
	return nil
}

// Configure runs configure_cluster.
func (g Guarded) Configure(ctx context.Context, call *Call) (layout Layout, err error) {
	err = g.invoke(HookConfigure, call, func(call *Call) (err error) {
		if layout, err = g.plugin.ConfigureCluster(ctx, call); err != nil {
			return err
		}
		layout.markVoters()
		if err := checkLayout(&call.Cluster, layout); err != nil {
			return err
		}
		layout, err = secret.Declare(layout, layout.Certificates)
		return err
	})
	return secret.InGenerations(layout, call.Generations), err
}

// Start runs start_cluster. Nodes that it leaves out form a last wave.
func (g Guarded) Start(ctx context.Context, call *Call) (waves [][]string, err error) {
	err = g.invoke(HookStart, call, func(call *Call) (err error) {
		if waves, err = g.plugin.StartCluster(ctx, call); err != nil {
			return err
		}
		rest := call.Cluster.NodeNames()
		for _, name := range slices.Concat(waves...) {
			i := slices.Index(rest, name)
			if i < 0 {
				return fmt.Errorf("its waves name %q, which is not a node or comes twice", name)
			}
			rest = slices.Delete(rest, i, i+1)
		}
		waves = append(waves, rest)
		return nil
	})
	return waves, err
}

// Observe runs observe.
func (g Guarded) Observe(ctx context.Context, call *Call) (facts Facts, err error) {
	if observer, ok := optional[Observer](g, HookObserve); ok {
		err = g.invoke(HookObserve, call, func(call *Call) (err error) {
			if facts, err = observer.Observe(ctx, call); err != nil {
				return err
			}
			return checkFacts(&call.Cluster, facts)
		})
	}
	return facts, err
}

// Observes reports whether the plugin has an observe hook.
func (g Guarded) Observes() bool {
	_, ok := optional[Observer](g, HookObserve)
	return ok
}

// Build identifies the plugin's program. A built-in plugin has none.
func (g Guarded) Build() string {
	if program, ok := g.plugin.(interface{ Digest() string }); ok {
		return program.Digest()
	}
	return ""
}

// Finalizes reports whether the plugin has a finalize hook.
func (g Guarded) Finalizes() bool {
	_, ok := optional[Finalizer](g, HookFinalize)
	return ok
}

// Joins reports whether the plugin has a join hook.
func (g Guarded) Joins() bool {
	_, ok := optional[Joiner](g, HookJoin)
	return ok
}

// Leaves reports whether the plugin has a leave hook.
func (g Guarded) Leaves() bool {
	_, ok := optional[Leaver](g, HookLeave)
	return ok
}

// Join runs join. No steps mean that starting the node is enough.
func (g Guarded) Join(ctx context.Context, call *Call) ([]Step, error) {
	if joiner, ok := optional[Joiner](g, HookJoin); ok {
		return g.steps(ctx, HookJoin, call, joiner.Join)
	}
	return nil, nil
}

// Leave runs leave. No steps mean that stopping the node is enough.
func (g Guarded) Leave(ctx context.Context, call *Call) ([]Step, error) {
	if leaver, ok := optional[Leaver](g, HookLeave); ok {
		return g.steps(ctx, HookLeave, call, leaver.Leave)
	}
	return nil, nil
}

// Finalize runs finalize.
func (g Guarded) Finalize(ctx context.Context, call *Call) ([]Step, error) {
	if finalizer, ok := optional[Finalizer](g, HookFinalize); ok {
		return g.steps(ctx, HookFinalize, call, finalizer.Finalize)
	}
	return nil, nil
}

// stepsHook is one that answers with a list of steps.
type stepsHook func(context.Context, *Call) ([]Step, error)

func (g Guarded) steps(ctx context.Context, hook string, call *Call, run stepsHook) (steps []Step, err error) {
	err = g.invoke(hook, call, func(call *Call) (err error) {
		if steps, err = run(ctx, call); err != nil {
			return err
		}
		return checkSteps(hook, call, steps)
	})
	if err != nil {
		return nil, asRefusal(hook, err)
	}
	return secret.InGenerations(steps, call.Generations), nil
}

func asRefusal(hook string, err error) error {
	if problems, refused := problem.From(err); refused {
		return &Refusal{Hook: hook, Problems: problems}
	}
	return err
}
