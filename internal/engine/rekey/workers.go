package rekey

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/problem"
	"caravan/internal/store"
	"caravan/internal/sys/wait"
)

// A roll call asks the workers whether they have a key. Only those that lack it answer, each under its name.
const (
	rollCallScope = "key roll call"
	questionName  = "?"
)

// callRoll refuses a key that some running worker has not been given.
func (r *Rotator) callRoll(ctx context.Context, key []byte) error {
	if r.settings.Lag == 0 {
		return nil
	}
	fingerprint := store.Fingerprint(key)
	err := r.store.Write(ctx, rollCallScope, func(q store.Queries) error {
		if err := q.DeleteSecrets(ctx, rollCallScope); err != nil {
			return err
		}
		return q.PutSecret(ctx, rollCallScope, questionName, fingerprint)
	})
	if err != nil {
		return err
	}
	wait.Sleep(ctx, r.settings.Lag)
	answers, err := r.store.Secrets(ctx, rollCallScope)
	if err != nil {
		return err
	}
	if answers[questionName] != fingerprint {
		return problem.New("another worker is rotating the key", "wait for that")
	}
	if err := r.store.DeleteSecrets(ctx, rollCallScope); err != nil {
		return err
	}
	delete(answers, questionName)
	if len(answers) > 0 {
		return problem.New("the new key is not in the key file of the worker on "+strings.Join(slices.Sorted(maps.Keys(answers)), ", "),
			"add it there too, and run this again; nothing has changed")
	}
	return nil
}

// KeepUp follows what other workers do to the key. It has to be called more often than their Lag.
func (r *Rotator) KeepUp(ctx context.Context) error {
	err := r.store.RefreshKeys(ctx)
	if errors.Is(err, store.ErrWrongKey) {
		return fmt.Errorf("the key has been rotated; add the new one to %s: %w", r.settings.File, err)
	}
	if err != nil {
		return err
	}
	asked, err := r.store.Secrets(ctx, rollCallScope)
	if err != nil || asked[questionName] == "" || asked[r.settings.Worker] != "" {
		return err
	}
	// A file that cannot be read has no key.
	given, _ := r.settings.File.Read()
	if slices.ContainsFunc(given, func(key []byte) bool { return store.Fingerprint(key) == asked[questionName] }) {
		return nil
	}
	return r.store.PutSecret(ctx, rollCallScope, r.settings.Worker, "lacks it")
}
