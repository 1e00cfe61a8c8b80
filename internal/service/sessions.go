package service

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"caravan/internal/store"
)

const (
	linkTime    = 5 * time.Minute
	sessionTime = 30 * 24 * time.Hour
)

// Sessions are logins to the dashboard. Each ends when its token is revoked, replaced or expires.
type Sessions struct{ store *store.Store }

// Session is one, with the secret that a browser keeps.
type Session struct {
	Secret    string
	ExpiresAt time.Time
}

// Link returns a code that logs in once, as the caller.
func (s *Sessions) Link(ctx context.Context, who Caller) (Session, error) {
	return s.begin(ctx, who, true, linkTime)
}

// Begin logs the caller in.
func (s *Sessions) Begin(ctx context.Context, who Caller) (Session, error) {
	return s.begin(ctx, who, false, sessionTime)
}

func (s *Sessions) begin(ctx context.Context, who Caller, isLink bool, lifetime time.Duration) (Session, error) {
	session := Session{Secret: rand.Text(), ExpiresAt: time.Now().Add(lifetime).UTC()}
	if who.HasExpired(session.ExpiresAt) {
		session.ExpiresAt = who.ExpiresAt
	}
	record := store.Session{Secret: session.Secret, TokenName: who.Name, Project: who.Project, IsLink: isLink, ExpiresAt: session.ExpiresAt}
	return session, s.store.SaveSession(ctx, record)
}

// Redeem uses a link's code up, and says whose it was.
func (s *Sessions) Redeem(ctx context.Context, code string) (Caller, error) {
	token, err := s.store.TokenOfSession(ctx, code, true)
	if err == nil {
		err = s.store.DeleteSession(ctx, code)
	}
	if errors.Is(err, store.ErrNotFound) {
		return Caller{}, refuse(Unauthenticated, "the link has been used or has expired; get another with `caravan dashboard`")
	}
	return Caller{token}, err
}

// Authenticate finds who is logged in. An admin may name another project than the session's.
func (s *Sessions) Authenticate(ctx context.Context, secret, project string) (Caller, error) {
	token, err := s.store.TokenOfSession(ctx, secret, false)
	if errors.Is(err, store.ErrNotFound) || token.HasExpired(time.Now()) {
		return Caller{}, refuse(Unauthenticated, "you are not logged in")
	}
	if err != nil {
		return Caller{}, err
	}
	return Caller{token}.in(project)
}

// End logs out.
func (s *Sessions) End(ctx context.Context, secret string) error {
	if err := s.store.DeleteSession(ctx, secret); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}
