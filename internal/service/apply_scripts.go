package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"caravan/internal/document"
	"caravan/internal/hook"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/template"
	"caravan/internal/wire"
)

const maxConfigMaps = 5000

func (a *application) planConfigMaps(ctx context.Context) error {
	pruned := a.pruned(store.KindConfigMap)
	if len(a.manifests)+len(pruned) == 0 {
		return nil
	}
	stored, err := a.store.ConfigMaps(ctx, a.who.Project)
	if err != nil {
		return fmt.Errorf("reading the project's scripts: %w", err)
	}
	a.storedConfigMaps = stored
	a.configMaps = maps.Clone(stored)
	for _, manifest := range a.manifests {
		manifest.ByMember = a.byMember(manifest.ConfigMap)
		if manifest.Ignored == "" {
			a.configMaps[manifest.Name] = manifest.ConfigMap
			a.replaced["ConfigMap "+manifest.Name] = stored[manifest.Name]
		}
	}
	for _, member := range pruned {
		a.replaced["ConfigMap "+member.Name] = stored[member.Name]
		delete(a.configMaps, member.Name)
	}
	if len(a.configMaps) > maxConfigMaps {
		cause := fmt.Sprintf("the project would have more than %d ConfigMaps", maxConfigMaps)
		a.problems.Add("", cause, "delete some with `caravan hook delete`")
	}
	a.configMaps.Review(a.manifests, a.request.Strict)
	for _, manifest := range a.manifests {
		a.problems = append(a.problems, manifest.Problems...)
	}
	return nil
}

// byMember says who would have applied a ConfigMap. A planner's is applied by someone else, who may be an admin.
func (a *application) byMember(configMap hook.ConfigMap) bool {
	if a.who.is(wire.RoleMember) {
		return !a.who.is(wire.RoleAdmin)
	}
	configMap.ByMember = true
	return document.ValueOf(configMap) == document.ValueOf(a.storedConfigMaps[configMap.Name])
}

func (a *application) finishConfigMaps(ctx context.Context, forReal bool) ([]wire.Applied, error) {
	var items []wire.Applied
	var changed []hook.ConfigMap
	for _, manifest := range a.manifests {
		result := a.resultOf(manifest)
		switch {
		case !result.Changes():
		case forReal:
			changed = append(changed, manifest.ConfigMap)
		default:
			diff := document.Diff(textOf(a.storedConfigMaps[manifest.Name]), textOf(manifest.ConfigMap))
			result.Diff = secret.Mask(diff)
		}
		items = append(items, wire.Applied{Result: result})
	}
	pruned := a.pruned(store.KindConfigMap)
	if !forReal || len(changed)+len(pruned) == 0 {
		return items, nil
	}
	err := a.store.Write(ctx, "hooks/"+a.who.Project, func(q store.Queries) error {
		for _, configMap := range changed {
			if err := q.SaveConfigMap(ctx, a.who.Project, configMap); err != nil {
				return fmt.Errorf("saving the ConfigMap %s: %w", configMap.Name, err)
			}
		}
		for _, member := range pruned {
			if err := q.DeleteConfigMap(ctx, a.who.Project, member.Name); err != nil && !errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("pruning %s: %w", member.Thing, err)
			}
		}
		return nil
	})
	return items, err
}

func (a *application) resultOf(manifest *hook.Draft) template.Result {
	result := template.Result{Kind: manifest.Kind, Name: manifest.Name, Action: template.Updated, Warnings: manifest.Warnings}
	before, existed := a.storedConfigMaps[manifest.Name]
	switch {
	case manifest.Ignored != "":
		result.Action = "ignored"
		result.Warnings = []string{manifest.Ignored}
	case !existed:
		result.Action = template.Created
	case document.ValueOf(before) == document.ValueOf(manifest.ConfigMap):
		result.Action = template.Unchanged
	}
	return result
}

// textOf is a ConfigMap as text to compare.
func textOf(configMap hook.ConfigMap) (text string) {
	switch {
	case configMap.Script != nil:
		stages := strings.Join(configMap.Script.Stages, ", ")
		text = "stages: " + stages + "\n" + strings.ToValidUTF8(string(configMap.Script.Text), "\uFFFD")
	case configMap.Config != nil:
		text, _ = document.YAML(configMap.Config)
	case configMap.Batches != nil:
		text, _ = document.YAML(configMap.Batches)
	}
	return text
}
