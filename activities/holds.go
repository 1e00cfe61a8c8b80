package activities

import (
	"context"

	"caravan/internal/wire"
)

// Queues takes requests to the clusters' lifecycles.
type Queues interface {
	Submit(ctx context.Context, cluster wire.ClusterRef, submission wire.Submission) (wire.Ticket, error)
}

// ReviewHold says what a held change waits for, and lifts the hold if that is nothing.
func (a *Activities) ReviewHold(ctx context.Context, change string) (wire.HoldReview, error) {
	if err := checkCaller(ctx, change); err != nil {
		return wire.HoldReview{}, err
	}
	return a.Engine.Holds.Review(ctx, change)
}

// JoinQueue takes a change whose hold has been lifted to its cluster's queue.
func (a *Activities) JoinQueue(ctx context.Context, ticket wire.Ticket) error {
	if err := checkCaller(ctx, ticket.ID); err != nil {
		return err
	}
	submission, err := a.Engine.Holds.Resubmission(ctx, ticket.ID)
	if err != nil {
		return err
	}
	_, err = a.Queues.Submit(ctx, ticket.Cluster, submission)
	return classify(err)
}
