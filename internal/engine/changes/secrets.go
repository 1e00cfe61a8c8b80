package changes

import (
	"context"
	"fmt"

	"caravan/internal/plan"
)

// DeleteSpentSecrets deletes the certificates and keys that a cluster at rest at a revision has no use for.
func (u *Update) DeleteSpentSecrets(ctx context.Context, revision *plan.Revision) error {
	all, err := u.Secrets(ctx, u.Cluster.UID)
	if err != nil {
		return fmt.Errorf("reading the cluster's secrets: %w", err)
	}
	for _, name := range revision.Generations.Spent(all, revision.Cluster.NodeNames()) {
		if err := u.DeleteSecret(ctx, u.Cluster.UID, name); err != nil {
			return fmt.Errorf("deleting the secret %s: %w", name, err)
		}
	}
	return nil
}
