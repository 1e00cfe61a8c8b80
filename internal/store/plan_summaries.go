package store

import (
	"context"
	"errors"

	"caravan/internal/wire/plantext"
)

// SavePlanSummary keeps what a change is planned to do.
func (q Queries) SavePlanSummary(ctx context.Context, changeID string, summary *plantext.Summary) error {
	return q.exec(ctx, `INSERT INTO plan_summaries (change_id, body) VALUES ($1, $2)
		ON CONFLICT (change_id) DO UPDATE SET body = excluded.body`, changeID, encode(summary))
}

// PlanSummary returns nil for a change that has none: it has not been planned, or that was long ago.
func (q Queries) PlanSummary(ctx context.Context, changeID string) (*plantext.Summary, error) {
	summary, err := body[*plantext.Summary](ctx, q, `SELECT body FROM plan_summaries WHERE change_id = $1`, changeID)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return summary, err
}
