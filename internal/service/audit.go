package service

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/time/rate"

	"caravan/internal/engine/audit"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// A token that can change nothing must not be able to fill the store either.
const (
	harmlessEntriesPerSecond = 1
	harmlessEntriesInBurst   = 500
)

// Audit keeps the log of who has done what. A front end makes each call through Record, unless it only reads what a reader may.
type Audit struct {
	store *store.Store
	// limiters maps the names of readers and planners to their *rate.Limiter.
	limiters sync.Map
}

// Call is what a front end knows of a call.
type Call struct{ Action, Target, From string }

// Record has a call made once it is on record. The function returns how it has ended, as wire.CallDone or another of those.
func (a *Audit) Record(ctx context.Context, who Caller, call Call, do func(context.Context) string) error {
	if !who.is(wire.RoleMember) && !a.hasRoomFor(who) {
		do(ctx)
		return nil
	}
	entry := wire.AuditEntry{Project: who.Project, Actor: who.Name, Role: who.Role, From: call.From, Action: call.Action}
	if call.Target != "" {
		entry.Targets = []string{call.Target}
	}
	return audit.Record(ctx, a.store, entry, do)
}

// NoteRefusal adds to a call's entry why the caller may not make it. Other errors are left out, as they may quote a secret.
func NoteRefusal(ctx context.Context, err error) {
	if refusal, isRefusal := errors.AsType[*Refusal](err); isRefusal && refusal.Reason == Forbidden {
		audit.Note(ctx, refusal.Message)
	}
}

func (a *Audit) hasRoomFor(who Caller) bool {
	limiter, _ := a.limiters.LoadOrStore(who.Name, rate.NewLimiter(harmlessEntriesPerSecond, harmlessEntriesInBurst))
	return limiter.(*rate.Limiter).Allow()
}

// List returns entries of the caller's project, or for an admin of all projects, newest first.
func (a *Audit) List(ctx context.Context, who Caller, wanted wire.AuditQuery) ([]wire.AuditEntry, error) {
	project := who.Project
	if wanted.AllProjects {
		if err := who.Require(wire.RoleAdmin); err != nil {
			return nil, err
		}
		project = ""
	}
	entries, err := a.store.AuditEntries(ctx, project, wanted)
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	if !who.seesSecrets() {
		for i := range entries {
			entries[i].Command = ""
		}
	}
	return entries, nil
}
