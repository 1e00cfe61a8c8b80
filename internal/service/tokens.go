package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"caravan/internal/cluster"
	"caravan/internal/control/keystone"
	"caravan/internal/engine/audit"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// Tokens says who a caller is.
type Tokens struct {
	store *store.Store
	// keystone is nil unless the settings name one.
	keystone *keystone.Client
}

// Authenticate finds the bearer of a secret. An admin may name another project than the token's.
func (t *Tokens) Authenticate(ctx context.Context, secret, project string) (Caller, error) {
	token, err := t.store.TokenBySecret(ctx, secret)
	if errors.Is(err, store.ErrNotFound) {
		return Caller{}, refuse(Unauthenticated, "the token is missing, unknown or revoked; send one as Authorization: Bearer TOKEN")
	}
	if err != nil {
		return Caller{}, err
	}
	if token.HasExpired(time.Now()) {
		return Caller{}, refuse(Unauthenticated, "the token expired at %s; ask an admin for a new one", wire.Moment(token.ExpiresAt))
	}
	return Caller{token}.in(project)
}

func (c Caller) in(project string) (Caller, error) {
	if project == "" || project == c.Project {
		return c, nil
	}
	if !c.is(wire.RoleAdmin) {
		return Caller{}, refuse(Forbidden, "this token belongs to project %s, and only an admin can act in another", c.Project)
	}
	var problems problem.List
	cluster.CheckName(&problems, "project", project)
	c.Project = project
	return c, problems.Err()
}

// AuthenticateOpenStack is Authenticate for the APIs that are OpenStack's. It takes Keystone's tokens too, and its ids of projects.
func (t *Tokens) AuthenticateOpenStack(ctx context.Context, secret, project string) (Caller, error) {
	if _, err := t.store.TokenBySecret(ctx, secret); t.keystone == nil || !errors.Is(err, store.ErrNotFound) {
		return t.Authenticate(ctx, secret, project)
	}
	identity, err := t.keystone.Identify(ctx, secret)
	switch {
	case errors.Is(err, keystone.ErrInvalid):
		return Caller{}, refuse(Unauthenticated, "%s", err)
	case err != nil:
		return Caller{}, err
	case identity.ProjectID == "":
		return Caller{}, refuse(Forbidden, "the token is not scoped to a project")
	case identity.Project == "":
		return Caller{}, refuse(Forbidden, "Keystone's project %s is not among Caravan's keystone.projects", identity.ProjectName)
	case len(identity.Roles) == 0:
		return Caller{}, refuse(Forbidden, "none of the token's roles is among Caravan's keystone.roles")
	case project == identity.ProjectID:
		project = ""
	}
	strongest := slices.MaxFunc(identity.Roles, func(a, b string) int { return slices.Index(roles(), a) - slices.Index(roles(), b) })
	// No token of Caravan's has a colon in its name.
	return Caller{wire.Token{Name: "keystone:" + identity.User, Project: identity.Project, Role: strongest}}.in(project)
}

// List returns the tokens of all projects, without their secrets.
func (t *Tokens) List(ctx context.Context, who Caller) ([]wire.Token, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return nil, err
	}
	return t.store.Tokens(ctx)
}

// Create makes a token for the caller's project.
func (t *Tokens) Create(ctx context.Context, who Caller, request wire.TokenRequest) (wire.NewToken, error) {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return wire.NewToken{}, err
	}
	token := wire.NewToken{
		Token:  wire.Token{Name: request.Name, Project: who.Project, Role: request.Role, CreatedAt: time.Now().UTC()},
		Secret: rand.Text(),
	}
	token.ExpiresAt = who.ExpiresAt
	if request.LifetimeSeconds > 0 {
		token.ExpiresAt = token.CreatedAt.Add(time.Duration(request.LifetimeSeconds) * time.Second)
	}
	if !who.ExpiresAt.IsZero() && token.ExpiresAt.After(who.ExpiresAt) {
		return wire.NewToken{}, problem.New("the token would outlast yours, which expires at "+wire.Moment(who.ExpiresAt), "give it less time")
	}
	audit.Note(ctx, "with the role "+request.Role, request.Name)
	err := t.store.Write(ctx, "tokens", func(q store.Queries) error {
		taken, err := tokenNames(ctx, q)
		if err != nil {
			return err
		}
		if err := checkToken(request, taken); err != nil {
			return err
		}
		return q.SaveToken(ctx, token.Token, token.Secret)
	})
	return token, err
}

func checkToken(request wire.TokenRequest, taken []string) error {
	var problems problem.List
	cluster.CheckName(&problems, "name", request.Name)
	if slices.Contains(taken, request.Name) {
		problems.Add("name", "token "+request.Name+" already exists", "choose another name, or revoke it first")
	}
	if !slices.Contains(roles(), request.Role) {
		problems.Add("role", "there is no role "+problem.Quote(request.Role), problem.Suggest(request.Role, roles()))
	}
	return problems.Err()
}

// Revoke deletes a token.
func (t *Tokens) Revoke(ctx context.Context, who Caller, name string) error {
	if err := who.Require(wire.RoleAdmin); err != nil {
		return err
	}
	if name == wire.OwnerToken {
		return problem.New("this is the token in CARAVAN_HOME", "to replace it, delete that file and restart the control plane")
	}
	names, err := tokenNames(ctx, t.store.Queries)
	if err != nil {
		return err
	}
	if !slices.Contains(names, name) {
		return store.NotFound("token", name, names)
	}
	return t.store.DeleteToken(ctx, name)
}

func tokenNames(ctx context.Context, q store.Queries) ([]string, error) {
	tokens, err := q.Tokens(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the tokens: %w", err)
	}
	var names []string
	for _, token := range tokens {
		names = append(names, token.Name)
	}
	return names, nil
}
