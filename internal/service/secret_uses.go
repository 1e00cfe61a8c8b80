package service

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// secretUses maps the names of secrets to what refers to them.
type secretUses map[string][]secretUse

type secretUse struct {
	kind, name string
	// pin is empty unless a cluster runs with the secret.
	pin secret.Pin
}

func (u secretUses) add(kind, name string, pins map[string]secret.Pin) {
	for used, pin := range pins {
		u[used] = append(u[used], secretUse{kind: kind, name: name, pin: pin})
	}
}

func (u secretUses) describe(stored store.UserSecret) wire.Secret {
	described := wire.Secret{
		Name: stored.Name, Generation: stored.Pin.Generation(), SetBy: stored.SetBy, SetAt: stored.SetAt, UsedBy: []wire.SecretUse{},
	}
	for _, use := range u[stored.Name] {
		described.UsedBy = append(described.UsedBy, wire.SecretUse{
			Kind: use.kind, Name: use.name, Generation: use.pin.Generation(), Outdated: use.pin != "" && use.pin != stored.Pin,
		})
	}
	return described
}

func findSecretUses(ctx context.Context, q store.Queries, project string) (secretUses, error) {
	uses := secretUses{}
	clusters, err := q.Clusters(ctx, project)
	if err != nil {
		return nil, fmt.Errorf("listing the clusters: %w", err)
	}
	for _, record := range clusters {
		pins, err := secretsOfCluster(ctx, q, record)
		if err != nil {
			return nil, fmt.Errorf("reading cluster %s: %w", record.Name, err)
		}
		uses.add(wire.UsedByCluster, record.Name, pins)
	}
	templates, err := q.Templates(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the templates: %w", err)
	}
	for _, stored := range templates {
		if stored.Project == project {
			uses.add(wire.UsedByTemplate, stored.Name, secret.Pins(stored.Definition))
		}
	}
	configMaps, err := q.ConfigMaps(ctx, project)
	for _, name := range configMaps.Names() {
		uses.add(wire.UsedByConfigMap, name, secret.Pins(configMaps[name].Config))
	}
	return uses, err
}

// secretsOfCluster counts those of the changes that are queued, running or stuck too.
func secretsOfCluster(ctx context.Context, q store.Queries, record store.Cluster) (map[string]secret.Pin, error) {
	unfinished, err := q.UnfinishedChanges(ctx, record)
	if err != nil {
		return nil, err
	}
	pins := map[string]secret.Pin{}
	for _, change := range unfinished {
		maps.Copy(pins, secret.Pins(change.Request.Cluster))
	}
	revision, err := q.CurrentRevision(ctx, record)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	maps.Copy(pins, revision.SecretPins())
	return pins, nil
}
