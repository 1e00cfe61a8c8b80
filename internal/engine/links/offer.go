// Package links knows what clusters offer each other, and which uses which.
package links

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/plugin"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// ErrMoved is no refusal, so that the change plans once more.
var ErrMoved = errors.New("its cluster has changed while this change was planned; try again")

// OfferOf returns what a cluster with a layout has for others.
func OfferOf(ctx context.Context, q store.Queries, uid, pluginName string, layout plugin.Layout) (wire.Offer, error) {
	key, err := q.DigestKey(ctx)
	if err != nil {
		return wire.Offer{}, err
	}
	offer := wire.Offer{Plugin: pluginName, Endpoints: maps.Clone(layout.Endpoints), Marks: map[string]string{}}
	// An endpoint is passed on as plain text, so it must not stand for a secret.
	maps.DeleteFunc(offer.Endpoints, func(_, address string) bool { return strings.Contains(address, secret.Opening) })
	for file, content := range layout.Credentials {
		offer.Marks[file] = secret.Mark(key, uid, content)
	}
	return offer, nil
}

// Offer returns what a cluster has for others at its revision.
func Offer(ctx context.Context, q store.Queries, record store.Cluster) (wire.Offer, error) {
	revision, err := q.CurrentRevision(ctx, record)
	if err != nil {
		return wire.Offer{}, err
	}
	return OfferOf(ctx, q, record.UID, record.PluginName, revision.Layout)
}

// Read returns a credential, and those of its parts that must be masked by themselves, under the names that a user keeps them by.
func Read(ctx context.Context, records *store.Store, project string, wanted secret.Reference) (map[string]string, error) {
	link, _ := wanted.Link()
	record, err := records.Cluster(ctx, wire.ClusterRef{Project: project, Name: link.Cluster})
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrMoved
	}
	if err != nil {
		return nil, err
	}
	revision, err := records.CurrentRevision(ctx, record)
	if err != nil {
		return nil, err
	}
	offer, err := OfferOf(ctx, records.Queries, record.UID, record.PluginName, revision.Layout)
	if err != nil {
		return nil, err
	}
	if offer.Marks[link.Name] != wanted.Pin.Mark() {
		return nil, ErrMoved
	}
	content := revision.Layout.Credentials[link.Name]
	// A value of one line loses its line break, as a user's secret does.
	if line := strings.TrimSuffix(content, "\n"); !strings.Contains(line, "\n") {
		content = line
	}
	texts := map[string]string{wanted.Key(): content}
	for i, part := range secret.Parts(content) {
		texts[wanted.PartKey(i)] = part
	}
	vault, err := secret.Open(ctx, records, record.UID)
	if err != nil {
		return nil, fmt.Errorf("reading the secrets of cluster %s: %w", record.Name, err)
	}
	return secret.Resolve(ctx, vault, cluster.Instance{}, texts)
}
