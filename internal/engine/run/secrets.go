package run

import (
	"cmp"
	"context"
	"slices"

	"caravan/internal/engine/changes"
	"caravan/internal/engine/draft"
	"caravan/internal/secret"
)

// spareCopies is how many values of one secret a cluster keeps beyond those in use. They may still be in its logs, to be masked.
const spareCopies = 3

// copySecrets gives the cluster its own copies of the user's secrets that a plan uses. Whatever becomes of the project's,
// a rollback then finds the old values, and backups and the nodes' notes carry them.
func copySecrets(ctx context.Context, u *changes.Update, proposal *draft.Proposal) error {
	for key, value := range proposal.Secrets {
		if _, err := u.KeepSecret(ctx, u.Cluster.UID, key, value); err != nil {
			return err
		}
	}
	all, err := u.Secrets(ctx, u.Cluster.UID)
	if err != nil {
		return err
	}
	spare := map[string][]secret.Reference{}
	for key := range all {
		if copied, isCopy := secret.CopyOf(key); isCopy {
			spare[copied.Name] = append(spare[copied.Name], copied)
		}
	}
	if len(spare) == 0 {
		return nil
	}
	used := secret.References(proposal.Plan)
	for _, copies := range spare {
		copies = slices.DeleteFunc(copies, func(copied secret.Reference) bool { return slices.Contains(used, copied) })
		slices.SortFunc(copies, func(a, b secret.Reference) int { return cmp.Compare(b.Pin.Generation(), a.Pin.Generation()) })
		for _, old := range copies[min(spareCopies, len(copies)):] {
			if err := u.DeleteSecret(ctx, u.Cluster.UID, old.Key()); err != nil {
				return err
			}
		}
	}
	return nil
}
