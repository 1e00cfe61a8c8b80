// Package audit keeps the log of who has done what. An entry is written before its call is carried out, so a crash hides none.
package audit

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"caravan/internal/secret"
	"caravan/internal/store"
	"caravan/internal/wire"
)

// What an entry keeps.
const (
	maxTargets     = 200
	maxTargetBytes = 200
	maxTextBytes   = 4000
)

type call struct {
	store *store.Store
	entry wire.AuditEntry
}

type callKey struct{}

// Record puts a call on record, has it carried out, and adds its outcome. If the first fails, the call is not made.
func Record(ctx context.Context, records *store.Store, entry wire.AuditEntry, do func(context.Context) (outcome string)) error {
	entry.Time = time.Now().UTC()
	// Digits sort alike in every collation.
	entry.ID = fmt.Sprintf("%017d%06d", entry.Time.UnixMicro(), rand.IntN(1_000_000))
	entry.Outcome = wire.CallUnknown
	c := &call{store: records, entry: entry}
	if err := c.save(ctx); err != nil {
		return err
	}
	c.entry.Outcome = do(context.WithValue(ctx, callKey{}, c))
	// A caller that hangs up must not keep the outcome from the log.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err := c.save(ctx); err != nil {
		slog.Warn("the audit log lacks the outcome of a call", "entry", entry.ID, "error", err)
	}
	return nil
}

func (c *call) save(ctx context.Context) error {
	entry := &c.entry
	entry.Targets = entry.Targets[:min(len(entry.Targets), maxTargets)]
	for i, target := range entry.Targets {
		entry.Targets[i] = wire.Abridge(target, maxTargetBytes)
	}
	entry.Detail = wire.Abridge(entry.Detail, maxTextBytes)
	entry.Command = wire.Abridge(entry.Command, maxTextBytes)
	entry.Override = wire.Abridge(entry.Override, maxTextBytes)
	if err := c.store.SaveAuditEntry(ctx, *entry); err != nil {
		return fmt.Errorf("writing the audit log: %w", err)
	}
	return nil
}

// callOf returns one that goes nowhere if nothing is being recorded.
func callOf(ctx context.Context) *call {
	if c, recording := ctx.Value(callKey{}).(*call); recording {
		return c
	}
	return &call{}
}

// Note adds to the entry of the call that is being recorded. Readers see it, so it must hold no secret.
func Note(ctx context.Context, detail string, targets ...string) {
	entry := &callOf(ctx).entry
	if entry.Detail != "" && detail != "" {
		entry.Detail += "; "
	}
	if len(entry.Detail) < maxTextBytes {
		entry.Detail += detail
	}
	for _, target := range targets {
		if len(entry.Targets) < maxTargets && !slices.Contains(entry.Targets, target) {
			entry.Targets = append(entry.Targets, target)
		}
	}
}

// NoteOverride adds an admin's reason, if there is one.
func NoteOverride(ctx context.Context, reason string) { callOf(ctx).entry.Override = reason }

// NoteCommand adds a command, without what looks like a password in it.
func NoteCommand(ctx context.Context, args []string) {
	callOf(ctx).entry.Command = secret.MaskCommand(args)
}

// Save writes the notes now, for a call that leaves no other record of what it was about.
func Save(ctx context.Context) error {
	c := callOf(ctx)
	if c.store == nil {
		return nil
	}
	return c.save(ctx)
}
