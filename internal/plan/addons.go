package plan

import (
	"context"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/hook"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

// addons installs what is lacking, and uninstalls what the target no longer has.
// One with a kind goes last, unless its name is needed: an undo can only make anew what it had in the software.
func (b *builder) addons(context.Context) error {
	goesLast := func(addon hook.FrozenAddon) bool {
		return addon.Kind != "" && !slices.ContainsFunc(b.To.Addons, func(later hook.FrozenAddon) bool { return later.Name == addon.Name })
	}
	if err := b.uninstallAddons(func(addon hook.FrozenAddon) bool { return !goesLast(addon) }); err != nil {
		return err
	}
	for i, addon := range b.To.Addons {
		isThere := slices.ContainsFunc(b.From.Addons, func(earlier hook.FrozenAddon) bool { return earlier.Installs(addon.Addon) })
		if err := b.addAddon(Scripts{Stage: hook.Addon, Addon: i}, addon, !isThere); err != nil {
			return err
		}
	}
	return b.uninstallAddons(goesLast)
}

func (b *builder) uninstallAddons(isMeant func(hook.FrozenAddon) bool) error {
	for i, addon := range slices.Backward(b.From.Addons) {
		if !isMeant(addon) {
			continue
		}
		isUpdated := slices.ContainsFunc(b.To.Addons, addon.IsFormOf)
		if err := b.addAddon(Scripts{Stage: hook.Addon, Addon: i, Uninstall: true}, addon, !isUpdated); err != nil {
			return err
		}
	}
	return nil
}

// addAddon adds the stage of one addon. One with a kind is in the software, so one node sees to it, if it changes.
func (b *builder) addAddon(scripts Scripts, addon hook.FrozenAddon, changes bool) error {
	stage := Stage{Phase: wire.PhaseAddons, Scripts: &scripts}
	switch {
	case addon.Kind == "":
		return b.addScripts(stage, b.nodesFor(addon, scripts.Uninstall))
	case !changes:
		return nil
	case b.To.Stopped:
		return b.To.RefuseIfStopped("changing the addons")
	}
	able := b.healthyOf(cluster.Names(b.To.Cluster.Running(addon.Installer.Process)))
	if len(able) == 0 {
		return problem.New("addon "+addon.Name+" needs a healthy node that runs "+addon.Installer.Process, b.repairAdvice())
	}
	// What an undo leaves on a new node is not reported, as if it went with the node.
	old := without(able, b.Add...)
	return b.addScripts(stage, append(old, able...)[:1])
}

// nodesFor lists those that gain an addon without a kind, or that lose it.
func (b *builder) nodesFor(addon hook.FrozenAddon, losing bool) []string {
	before := b.From.Subjects()
	after := b.To.Subjects()
	has := func(addons []hook.FrozenAddon, node hook.Subject) bool {
		installsIt := func(a hook.FrozenAddon) bool { return a.Installs(addon.Addon) && a.AppliesTo(node.Group.Name) }
		return node.Cluster != nil && slices.ContainsFunc(addons, installsIt)
	}
	return keep(b.To.Cluster.NodeNames(), func(node string) bool {
		had, wants := has(b.From.Addons, before[node]), has(b.To.Addons, after[node])
		return had != wants && had == losing
	})
}

func (p *Plan) addonRun(scripts Scripts, node hook.Subject) hook.Run {
	if scripts.Uninstall {
		addon := p.From.Addons[scripts.Addon]
		if addon.Kind == "" {
			return addon.Uninstall(node)
		}
		return addon.Remove()
	}
	addon := p.To.Addons[scripts.Addon]
	if addon.Kind == "" {
		return addon.Install(node)
	}
	if former := slices.IndexFunc(p.From.Addons, addon.IsFormOf); former >= 0 {
		return addon.Replace(p.From.Addons[former])
	}
	return addon.Apply()
}
