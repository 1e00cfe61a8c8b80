package views

import (
	"cmp"
	"context"
	"maps"
	"regexp"

	"caravan/internal/cluster"
	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const defaultClientLifetime = "365d"

var clientName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@:-]{0,63}$`)

// Credentials returns the files that a client of the cluster needs. A client with a name gets a new certificate of its own.
func (v *Views) Credentials(ctx context.Context, ref wire.ClusterRef, client wire.Client) (map[string]string, error) {
	record, revision, err := v.store.FindWithRevision(ctx, ref)
	if err != nil {
		return nil, err
	}
	files := revision.Layout.Credentials
	if len(files) == 0 || record.Revision == 0 {
		return nil, store.NotFoundError{Message: "cluster " + ref.Name + " has no credentials: its clients need none"}
	}
	vault, err := secret.Open(ctx, v.store, record.UID)
	if err != nil {
		return nil, err
	}
	if client == (wire.Client{}) {
		return sharedCredentials(ctx, vault, ref, files)
	}
	var problems problem.List
	lifetime, err := cluster.ParseLifetime(cmp.Or(client.Lifetime, defaultClientLifetime))
	problems.AddAt("lifetime", err)
	if !clientName.MatchString(client.Name) {
		problems.Add("client", problem.Quote(client.Name)+" is no name for one", "use up to 64 letters, digits and . _ @ : -")
	}
	if !secret.HasClientCertificate(files) {
		problems.Add("client", "the clients of cluster "+ref.Name+" use no certificates", "ask for its credentials without a name")
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return vault.ForClient(ctx, files, client.Name, lifetime)
}

// sharedCredentials leaves out the files that would show one of the user's own secrets.
func sharedCredentials(ctx context.Context, vault *secret.Vault, ref wire.ClusterRef, all map[string]string) (map[string]string, error) {
	files := maps.Clone(all)
	maps.DeleteFunc(files, func(_, content string) bool { return secret.HasReference(content) })
	if len(files) == 0 {
		return nil, store.NotFoundError{Message: "the credentials of cluster " + ref.Name + " are secrets of your own, which are never shown"}
	}
	return secret.Resolve(ctx, vault, cluster.Instance{}, files)
}
