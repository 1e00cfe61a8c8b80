package agent

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"caravan/agent/internal/jobs"
	"caravan/agent/internal/process"
	"caravan/agent/internal/steps"
	"caravan/agent/internal/watch"
	"caravan/agent/protocol"
	"caravan/internal/secret/pki"
)

func serve(ctx context.Context, listener net.Listener, id *identity, routes http.Handler) error {
	server := &http.Server{
		Handler:           workersOnly(id, routes),
		ReadHeaderTimeout: 20 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          log.New(writerFunc(logServerError), "", 0),
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stopWatching()
	return server.Serve(tls.NewListener(listener, id.serverConfig()))
}

func routes(executor *steps.Executor, jobKeeper *jobs.Keeper, notes *notes, watcher *watch.Watcher) http.Handler {
	mux := http.NewServeMux()
	handle(mux, protocol.RouteApply, func(_ context.Context, request protocol.ApplyRequest) ([]protocol.Result, error) {
		return executor.Apply(request)
	})
	handle(mux, protocol.RouteUndo, func(_ context.Context, request protocol.UndoRequest) ([]protocol.Result, error) {
		return executor.Undo(request)
	})
	handle(mux, protocol.RouteInspect, func(ctx context.Context, request protocol.InspectRequest) (protocol.Inspection, error) {
		return watcher.Inspect(ctx, request), nil
	})
	handle(mux, protocol.RouteNote, notes.serve)
	handle(mux, protocol.RouteJob, jobKeeper.Serve)
	handle(mux, protocol.RouteLogs, func(_ context.Context, request protocol.LogsRequest) (map[string]string, error) {
		logs := executor.Host.Logs()
		for name, path := range logs {
			logs[name] = process.LastLines(path, request.Lines)
		}
		return logs, nil
	})
	handle(mux, protocol.RouteFollow, func(_ context.Context, request protocol.FollowRequest) (map[string]protocol.LogPiece, error) {
		return executor.Host.Follow(request), nil
	})
	mux.HandleFunc("POST "+protocol.RouteExec, func(w http.ResponseWriter, r *http.Request) {
		serveExec(w, r, executor.Host)
	})
	mux.HandleFunc("POST "+protocol.RouteStream, func(w http.ResponseWriter, r *http.Request) {
		serveStream(w, r, executor.Host)
	})
	return mux
}

// logServerError leaves out the connections that only find out whether the agent listens.
// net/http hands over a failed handshake only as a line of text.
func logServerError(line []byte) error {
	if text := strings.TrimSpace(string(line)); !strings.HasSuffix(text, ": EOF") {
		slog.Warn(text)
	}
	return nil
}

// workersOnly turns away other nodes, whose certificates come from the same CA.
func workersOnly(id *identity, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pki.PeerName(r.TLS) != protocol.WorkerName {
			http.Error(w, "an agent takes calls from workers only", http.StatusForbidden)
			return
		}
		if pki.PeerCA(r.TLS) != id.caDigest() {
			// The connection is from before the node moved to another CA, and this is its last call.
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func readRequest(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, protocol.MaxMessageBytes)).Decode(into)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

// handle serves one call, and writes spaces while it takes long so that the worker knows that the node is there.
func handle[Request, Value any](mux *http.ServeMux, route string, work func(context.Context, Request) (Value, error)) {
	mux.HandleFunc("POST "+route, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if !readRequest(w, r, &request) {
			return
		}
		replies := make(chan protocol.Reply[Value], 1)
		go func() {
			value, err := work(r.Context(), request)
			reply := protocol.Reply[Value]{Value: value}
			if err != nil {
				reply.Error = err.Error()
			}
			replies <- reply
		}()
		for {
			select {
			case reply := <-replies:
				_ = json.NewEncoder(w).Encode(reply)
				return
			case <-time.After(protocol.KeepAlive):
				_, _ = io.WriteString(w, " ")
				_ = http.NewResponseController(w).Flush()
			case <-r.Context().Done():
				return
			}
		}
	})
}
