package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/time/rate"

	"caravan/internal/service"
	"caravan/internal/wire"
	"caravan/worker/api/sahara"
)

const (
	roleExtension  = "x-role"
	callsPerSecond = 1000
)

type caller = service.Caller

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	who, _ := ctx.Value(callerKey{}).(caller)
	return who
}

func (r routes) authenticate(next http.Handler) http.Handler {
	var limiters sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		who, err := r.identify(request)
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, request, explain(err))
			return
		}
		limiter, _ := limiters.LoadOrStore(who.Name, rate.NewLimiter(callsPerSecond, 2*callsPerSecond))
		if !limiter.(*rate.Limiter).Allow() {
			const message = "this token makes more than 1,000 calls a second; slow down"
			w.Header().Set("Retry-After", "1")
			writeError(w, request, &wire.Error{Status: http.StatusTooManyRequests, Message: message})
			return
		}
		next.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), callerKey{}, who)))
	})
}

func (r routes) identify(request *http.Request) (caller, error) {
	path := request.URL.Path
	project := request.Header.Get(wire.ProjectHeader)
	if strings.HasPrefix(path, wire.ImagePrefix+"/") || strings.HasPrefix(path, sahara.Prefix+"/") {
		return r.Tokens.AuthenticateOpenStack(request.Context(), secretOf(request), cmp.Or(sahara.ProjectIn(path), project))
	}
	return r.Tokens.Authenticate(request.Context(), secretOf(request), project)
}

func secretOf(request *http.Request) string {
	if openStack := request.Header.Get("X-Auth-Token"); openStack != "" {
		return openStack
	}
	scheme, secret, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return secret
}

// authorize turns away a role that the route's document does not list, before the body is read. The service checks again.
func (r routes) authorize(ctx huma.Context, next func(huma.Context)) {
	role, _ := ctx.Operation().Extensions[roleExtension].(string)
	if err := callerOf(ctx.Context()).Require(role); err != nil {
		service.NoteRefusal(ctx.Context(), err)
		_ = huma.WriteErr(r.api, ctx, http.StatusForbidden, err.Error())
		return
	}
	next(ctx)
}
