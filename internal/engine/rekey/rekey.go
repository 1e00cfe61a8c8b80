// Package rekey replaces the control plane's secret key. One transaction makes the new key the current one, and keeps
// the old one sealed with it. So all can be read at every moment, and the rest can be repeated after a crash.
package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"caravan/internal/control/keyfile"
	"caravan/internal/engine/backups"
	"caravan/internal/engine/catchup"
	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
	"caravan/internal/wire"
)

// Settings say where the keys are, and who else uses them.
type Settings struct {
	File keyfile.File
	// OwnsFile lets a rotation make the new key and rewrite the file. Otherwise the user adds it there.
	OwnsFile bool
	// Lag is how long other workers take to notice a change in the store. It is 0 if there are none.
	Lag time.Duration
	// Worker names this one to the others.
	Worker string
}

// Rotator rotates the key.
type Rotator struct {
	settings Settings
	store    *store.Store
	backups  *backups.Backups
	notes    *catchup.Notes
	rotating sync.Mutex
}

// New returns a rotator.
func New(settings Settings, records *store.Store, stored *backups.Backups, notes *catchup.Notes) *Rotator {
	return &Rotator{settings: settings, store: records, backups: stored, notes: notes}
}

// Status describes the current key.
func (r *Rotator) Status(ctx context.Context) (wire.SecretKeyStatus, error) {
	history, err := r.store.KeyHistory(ctx)
	fingerprint := store.Fingerprint(history.Current)
	return wire.SecretKeyStatus{Fingerprint: fingerprint, RotatedAt: history.RotatedAt, Unfinished: history.Unfinished}, err
}

// Rotate takes a new key into use, or finishes a rotation that was cut short.
func (r *Rotator) Rotate(ctx context.Context) (rotated wire.SecretKeyRotated, _ error) {
	r.rotating.Lock()
	defer r.rotating.Unlock()
	history, err := r.store.KeyHistory(ctx)
	if err != nil {
		return rotated, err
	}
	rotated.Resumed = history.Unfinished
	if !rotated.Resumed {
		if err := r.begin(ctx, history); err != nil {
			return rotated, err
		}
	}
	if err := r.finish(ctx, &rotated); err != nil {
		return rotated, fmt.Errorf("the new key is in use, but not all is sealed with it; run `caravan rotate key` again: %w", err)
	}
	rotated.SecretKeyStatus, err = r.Status(ctx)
	return rotated, err
}

func (r *Rotator) begin(ctx context.Context, before store.KeyHistory) error {
	given, err := r.settings.File.Read()
	if err != nil {
		return fmt.Errorf("reading the secret key: %w", err)
	}
	if r.settings.OwnsFile {
		given = append(given, keyfile.NewKey())
		if err := r.settings.File.Write(given...); err != nil {
			return fmt.Errorf("adding the new key: %w", err)
		}
	}
	unused := slices.DeleteFunc(given, before.Has)
	if len(unused) == 0 {
		return problem.New(string(r.settings.File)+" has no new key",
			"make one with `openssl rand -hex 32`, and add it as a last line to that file of every worker")
	}
	next := unused[len(unused)-1]
	if err := r.callRoll(ctx, next); err != nil {
		return err
	}
	return r.store.EditKeyHistory(ctx, func(history *store.KeyHistory) error {
		if !slices.Equal(history.Current, before.Current) {
			return problem.New("another worker has just rotated the key", "")
		}
		// The file's other keys may have sealed something too, if they are from after the backup that was restored.
		history.Replaced = slices.Concat([][]byte{history.Current}, history.Replaced, unused[:len(unused)-1])
		history.Current = next
		history.RotatedAt = time.Now().UTC()
		history.Unfinished = true
		return nil
	})
}

func (r *Rotator) finish(ctx context.Context, rotated *wire.SecretKeyRotated) error {
	if !wait.Sleep(ctx, r.settings.Lag) {
		return ctx.Err()
	}
	begun, err := r.store.KeyHistory(ctx)
	if err := cmp.Or(err, r.store.RefreshKeys(ctx)); err != nil {
		return err
	}
	if err := r.resealAll(ctx, rotated); err != nil {
		return err
	}
	if err := r.leaveNotes(ctx, rotated); err != nil {
		return err
	}
	if err := r.store.Scrub(ctx); err != nil {
		return fmt.Errorf("rewriting the database's file: %w", err)
	}
	if r.settings.OwnsFile {
		if err := r.settings.File.Write(begun.Current); err != nil {
			return fmt.Errorf("removing the old key: %w", err)
		}
	}
	rotated.FileRewritten = r.settings.OwnsFile
	return r.store.EditKeyHistory(ctx, func(history *store.KeyHistory) error {
		// Another worker may have finished this rotation, and begun the next.
		if slices.Equal(history.Current, begun.Current) {
			history.Unfinished = false
		}
		return nil
	})
}

// resealAll goes on until a whole pass has found nothing, since a record may be written back as it was read before.
func (r *Rotator) resealAll(ctx context.Context, rotated *wire.SecretKeyRotated) error {
	const maxPasses = 10
	for range maxPasses {
		records, recordsErr := r.store.ResealRecords(ctx)
		manifests, err := r.backups.Reseal(ctx)
		rotated.Records += records
		rotated.Backups += manifests
		if err := errors.Join(recordsErr, err); err != nil || records+manifests == 0 {
			return err
		}
	}
	return errors.New("something still seals with the old key; see that every worker has been upgraded and reaches the database")
}

// leaveNotes replaces the notes that the nodes keep. A cluster that is passed over gets a new one with its next revision.
func (r *Rotator) leaveNotes(ctx context.Context, rotated *wire.SecretKeyRotated) error {
	clusters, err := r.store.Clusters(ctx, "")
	if err != nil {
		return err
	}
	for _, record := range clusters {
		open, err := r.store.OpenChanges(ctx, record.UID)
		if err != nil {
			return err
		}
		if len(open) > 0 || record.Stuck != "" || r.notes.Renew(ctx, record.UID) != nil {
			rotated.OldNotes = append(rotated.OldNotes, record.Project+"/"+record.Name)
		}
	}
	return ctx.Err()
}
