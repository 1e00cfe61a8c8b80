package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"caravan/agent/protocol"
	"caravan/internal/control/keystone"
	"caravan/internal/engine/bus"
	"caravan/internal/image"
	"caravan/internal/plugin"
	"caravan/internal/problem"
	"caravan/internal/provider/sshconn"
	"caravan/internal/service"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/worker/api/sahara"
)

// newError gives huma's own refusals the shape of all others.
func newError(status int, message string, details ...error) huma.StatusError {
	failure := &wire.Error{Status: status, Message: message}
	for _, err := range details {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			failure.Problems.Add(strings.TrimPrefix(detail.Location, "body."), detail.Message, "")
		}
	}
	if len(failure.Problems) > 0 {
		failure.Problems = failure.Problems.Sorted()
		failure.Message = failure.Problems.Error()
	}
	if status == http.StatusRequestEntityTooLarge {
		failure.Message += "; send it in parts"
	}
	return failure
}

// explain gives an error its status.
func explain(err error) *wire.Error {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		return failure
	}
	if problems, ok := problem.From(err); ok {
		return &wire.Error{Status: http.StatusUnprocessableEntity, Message: problems.Error(), Problems: problems}
	}
	if refusal, ok := errors.AsType[*image.Refusal](err); ok {
		return &wire.Error{Status: refusal.Status, Message: refusal.Message}
	}
	if refusal, ok := errors.AsType[*service.Refusal](err); ok {
		return &wire.Error{Status: statusOf(refusal.Reason), Message: refusal.Message}
	}
	_, byPlugin := errors.AsType[*plugin.Error](err)
	_, temporalAway := errors.AsType[*serviceerror.Unavailable](err)
	_, unanswered := errors.AsType[*client.WorkflowUpdateServiceTimeoutOrCanceledError](err)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return &wire.Error{Status: http.StatusNotFound, Message: err.Error()}
	case errors.Is(err, wire.ErrBusy):
		return &wire.Error{Status: http.StatusConflict, Message: err.Error()}
	case errors.Is(err, bus.ErrFull):
		return &wire.Error{Status: http.StatusTooManyRequests, Message: err.Error()}
	case byPlugin, errors.Is(err, protocol.ErrUnreachable), errors.Is(err, sshconn.ErrUnreachable):
		return &wire.Error{Status: http.StatusBadGateway, Message: err.Error()}
	case errors.Is(err, store.ErrAway):
		// The rest names the database's user and host, and this may be said before the token has been checked.
		return unavailable(store.ErrAway.Error())
	case errors.Is(err, keystone.ErrAway):
		return unavailable(err.Error())
	case temporalAway, unanswered:
		return unavailable("Temporal does not answer; see later whether the request arrived")
	case errors.Is(err, context.Canceled):
		// Or else the caller has gone, and does not hear this.
		return unavailable("the worker is going down")
	}
	slog.Error("a call failed", "error", err)
	return &wire.Error{Status: http.StatusInternalServerError, Message: err.Error()}
}

func statusOf(reason service.Reason) int {
	switch reason {
	case service.Unauthenticated:
		return http.StatusUnauthorized
	case service.Forbidden:
		return http.StatusForbidden
	case service.Conflict:
		return http.StatusConflict
	default:
		return http.StatusBadRequest
	}
}

func unavailable(message string) *wire.Error {
	return &wire.Error{Status: http.StatusServiceUnavailable, Message: message}
}

func writeError(w http.ResponseWriter, r *http.Request, failure *wire.Error) {
	if strings.HasPrefix(r.URL.Path, sahara.Prefix+"/") {
		sahara.WriteError(w, failure)
		return
	}
	// The glance client needs every top-level value of an error to be an object.
	if strings.HasPrefix(r.URL.Path, wire.ImagePrefix+"/") {
		writeJSON(w, failure.Status, object{"error": failure})
		return
	}
	writeJSON(w, failure.Status, failure)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
