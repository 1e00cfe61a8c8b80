package service

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"caravan/internal/problem"
	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

const maxSecrets = 1000

// Secrets keeps the projects' own secrets. No method returns a value.
type Secrets struct{ store *store.Store }

// List returns the project's secrets, with what uses them.
func (s *Secrets) List(ctx context.Context, who Caller) ([]wire.Secret, error) {
	stored, err := s.store.UserSecrets(ctx, who.Project)
	if err != nil {
		return nil, err
	}
	uses, err := findSecretUses(ctx, s.store.Queries, who.Project)
	if err != nil {
		return nil, err
	}
	listed := []wire.Secret{}
	for _, one := range stored {
		listed = append(listed, uses.describe(one))
	}
	return listed, nil
}

// Set gives a secret a new generation, unless it has that value already. It changes no cluster.
func (s *Secrets) Set(ctx context.Context, who Caller, name, value string) (outcome wire.SecretSet, _ error) {
	if err := who.Require(wire.RoleMember); err != nil {
		return outcome, err
	}
	var problems problem.List
	problems.AddAt("", secret.CheckName(name))
	problems.AddAt("", secret.CheckValue(value))
	if len(problems) > 0 {
		return outcome, problems
	}
	var stored store.UserSecret
	err := s.store.Write(ctx, "secrets/"+who.Project, func(q store.Queries) (err error) {
		stored, err = q.UserSecret(ctx, who.Project, name)
		if errors.Is(err, store.ErrNotFound) {
			err = checkRoomForSecret(ctx, q, who.Project)
		}
		outcome.Changed = subtle.ConstantTimeCompare([]byte(stored.Value), []byte(value)) == 0
		if err != nil || !outcome.Changed {
			return err
		}
		pin := secret.NewPin(stored.Pin.Generation() + 1)
		stored = store.UserSecret{Project: who.Project, Name: name, Pin: pin, SetBy: who.Name, SetAt: time.Now().UTC(), Value: value}
		return q.SaveUserSecret(ctx, stored)
	})
	if err != nil {
		return outcome, err
	}
	uses, err := findSecretUses(ctx, s.store.Queries, who.Project)
	outcome.Secret = uses.describe(stored)
	return outcome, err
}

func checkRoomForSecret(ctx context.Context, q store.Queries, project string) error {
	others, err := q.UserSecrets(ctx, project)
	if len(others) >= maxSecrets {
		return problem.New(fmt.Sprintf("the project has %d secrets, which is the most", maxSecrets), "delete some")
	}
	return err
}

// Delete deletes a secret that nothing uses.
func (s *Secrets) Delete(ctx context.Context, who Caller, name string) error {
	if err := who.Require(wire.RoleMember); err != nil {
		return err
	}
	listed, err := s.List(ctx, who)
	if err != nil {
		return err
	}
	var names []string
	for _, one := range listed {
		names = append(names, one.Name)
		if one.Name != name {
			continue
		}
		if len(one.UsedBy) > 0 {
			return refuse(Conflict, "secret %s is used by %s; take it out there first", name, describeUses(one.UsedBy))
		}
		// A change that has been planned meanwhile has its own copy of the value.
		return s.store.DeleteUserSecret(ctx, who.Project, name)
	}
	return store.NotFound("secret", name, names)
}

func describeUses(uses []wire.SecretUse) string {
	var names []string
	for _, use := range uses {
		names = append(names, use.String())
	}
	return wire.Abridge(strings.Join(names, ", "), 1000)
}
