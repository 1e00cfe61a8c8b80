package plan

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/hook"
	"caravan/internal/secret"
)

// SecretPins maps the user's secrets and other clusters' credentials that the revision uses to their pins.
// Spec has them as they were written.
func (r *Revision) SecretPins() map[string]secret.Pin { return secret.Pins([]any{&r.Cluster, r.Links}) }

// secretChanges lists the secrets that get another value.
func (p *Plan) secretChanges() (changes []cluster.FieldChange) {
	before, after := p.From.SecretPins(), p.To.SecretPins()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if before[name] == "" || before[name] == after[name] {
			continue
		}
		from, to := before[name].Generation(), after[name].Generation()
		next := fmt.Sprintf("generation %d", to)
		if to <= from {
			next += ", since the secret was made anew or restored from a backup"
		}
		changes = append(changes, cluster.FieldChange{
			Path: secret.Reference{Name: name}.Label(),
			From: document.ValueOf(fmt.Sprintf("generation %d", from)), To: document.ValueOf(next),
		})
	}
	return changes
}

// SecretsOfScripts maps the secrets that the plan's pre- and post-process scripts get to the first script that gets each.
func (p *Plan) SecretsOfScripts() map[secret.Reference]string {
	users := map[secret.Reference]string{}
	if len(secret.References(p.ConfigMaps)) == 0 {
		return users
	}
	for run := range p.usersScripts() {
		for _, used := range secret.References(run.Env) {
			if users[used] == "" {
				users[used] = run.Name
			}
		}
	}
	return users
}

// usersScripts yields the runs of pre- and post-process scripts that are not skipped.
func (p *Plan) usersScripts() iter.Seq[hook.Run] {
	return func(yield func(hook.Run) bool) {
		for _, stage := range p.Stages {
			if stage.Scripts == nil || stage.Scripts.Stage == hook.Addon {
				continue
			}
			runsOn := p.Runs(*stage.Scripts)
			for _, work := range stage.Work {
				for _, run := range runsOn(work.Node) {
					if run.Skipped == "" && !yield(run) {
						return
					}
				}
			}
		}
	}
}
