package api

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/felixge/httpsnoop"

	"caravan/internal/wire"
)

// logged logs who called what. Reads and events are too many for any level but debug.
func logged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httpsnoop.CaptureMetrics(next, w, r)
		who := callerOf(r.Context())
		level := slog.LevelInfo
		isRead := r.Method == http.MethodGet || strings.HasSuffix(r.URL.Path, "/logs/follow")
		if isRead || strings.HasSuffix(r.URL.Path, "/events") {
			level = slog.LevelDebug
		}
		slog.Log(r.Context(), level, "answered a call", "token", who.Name, "project", who.Project,
			"method", r.Method, "path", wire.Abridge(r.URL.Path, 200), "status", answer.Code, "seconds", answer.Duration.Seconds())
	})
}
