package starter

import (
	"context"
	"errors"
	"net"
	"net/http"

	"caravan/internal/wire/client"
)

// lostAnswer is the failure of a call that may have been carried out all the same.
type lostAnswer struct{ error }

func (l lostAnswer) Unwrap() error { return l.error }

// submit posts a request that has an idempotency key. If the answer is lost, the request may have arrived all the same,
// so it is sent again until the control plane says what has become of it.
func submit[Reply any](ctx context.Context, a *app, path string, request any, dryRun bool) (Reply, error) {
	reply, err := call[Reply](ctx, a, http.MethodPost, path, request)
	lost, isLost := errors.AsType[lostAnswer](err)
	if !isLost || ctx.Err() != nil {
		return reply, err
	}
	if dryRun {
		return reply, lost.error
	}
	reply, err = persist[Reply](ctx, a, http.MethodPost, path, request)
	if err == nil || ctx.Err() != nil {
		return reply, err
	}
	// Even a refusal may be owed to what the first request has done.
	return reply, lostAnswer{err}
}

func mayHaveArrived(err error) bool {
	failure, isOfNetwork := errors.AsType[*net.OpError](err)
	wasNeverSent := errors.Is(err, errDown) || isOfNetwork && failure.Op == "dial"
	return errors.Is(err, client.ErrUnreachable) && !wasNeverSent
}
