// Package gateway serves agents. A node is known by its certificate, and can speak only as itself.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"strconv"

	"caravan/agent/protocol"
	"caravan/internal/engine"
	"caravan/internal/engine/bus"
	"caravan/internal/engine/enrol"
	"caravan/internal/problem"
	"caravan/internal/provider/openstack"
	"caravan/internal/secret/pki"
	"caravan/internal/store"
)

const maxRequestBytes = 1 << 20

var errMalformed = errors.New("the request is malformed or larger than 1 MiB")

type gateway struct {
	engine *engine.Engine
	clouds *openstack.Provider
}

// New returns the handler for the agents' port.
func New(e *engine.Engine, clouds *openstack.Provider) http.Handler {
	g := gateway{engine: e, clouds: clouds}
	mux := http.NewServeMux()
	mux.Handle("POST "+protocol.RouteEnrol, handler(g.enrol))
	mux.Handle("GET "+protocol.RouteProgram+"{architecture}", handler(g.program))
	mux.Handle("POST "+protocol.RouteRenew, g.asNode(g.renew))
	mux.Handle("POST "+protocol.RouteEvents, g.listening(g.asNode(g.events)))
	mux.Handle("GET "+protocol.RouteImages+"{digest}", g.asNode(g.image))
	mux.Handle("GET "+protocol.RouteBackups+"{id}", g.asNode(g.backup))
	mux.Handle("GET "+protocol.RouteBackups+protocol.ArchiveOf("{id}"), g.asNode(g.archiveListing))
	mux.Handle("GET "+protocol.RouteBackups+protocol.ArchiveOf("{id}")+"/{key}", g.asNode(g.archivedFile))
	mux.Handle("GET "+protocol.RouteJobFiles+"{id}/{name}", g.asNode(g.jobFile))
	all := http.NewServeMux()
	all.Handle("/", http.MaxBytesHandler(mux, maxRequestBytes))
	all.Handle("PUT "+protocol.RouteArchive+"{name}", http.MaxBytesHandler(g.asNode(g.archive), protocol.MaxArchivedBytes))
	return all
}

type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	_, isBadInput := problem.From(err)
	switch {
	case err == nil:
	case errors.Is(err, bus.ErrFull):
		http.Error(w, err.Error(), http.StatusTooManyRequests)
	case errors.Is(err, enrol.ErrReleased):
		http.Error(w, err.Error(), http.StatusGone)
	case errors.Is(err, enrol.ErrKeyRefused):
		http.Error(w, err.Error(), http.StatusForbidden)
	case errors.Is(err, errMalformed), isBadInput:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, store.ErrNotFound):
		http.Error(w, "not found", http.StatusNotFound)
	default:
		slog.Error("an agent's call failed", "route", r.Pattern, "error", err)
		http.Error(w, "the worker failed; see its log", http.StatusInternalServerError)
	}
}

func (g gateway) asNode(serve func(http.ResponseWriter, *http.Request, store.Node) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		name := pki.PeerName(r.TLS)
		if name == "" {
			return enrol.ErrKeyRefused
		}
		if !g.engine.Authorities.Has(pki.PeerCA(r.TLS)) {
			// The connection is from before its CA was dropped.
			w.Header().Set("Connection", "close")
			return enrol.ErrKeyRefused
		}
		// Making this short read cancellable would start two goroutines for every beacon.
		ctx := context.WithoutCancel(r.Context())
		node, err := g.engine.Keys.Authenticate(ctx, name, r.TLS.PeerCertificates[0].RawSubjectPublicKeyInfo)
		if err != nil {
			return err
		}
		return serve(w, r, node)
	}
}

func answer[Request, Reply any](w http.ResponseWriter, r *http.Request, work func(Request) (Reply, error)) error {
	var request Request
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		return errMalformed
	}
	reply, err := work(request)
	if err == nil {
		_ = json.NewEncoder(w).Encode(reply)
	}
	return err
}

func (g gateway) enrol(w http.ResponseWriter, r *http.Request) error {
	return answer(w, r, func(request protocol.CertificateRequest) (protocol.CertificateReply, error) {
		return g.engine.Keys.Enrol(r.Context(), request)
	})
}

func (g gateway) renew(w http.ResponseWriter, r *http.Request, node store.Node) error {
	return answer(w, r, func(request protocol.CertificateRequest) (protocol.CertificateReply, error) {
		return g.engine.Keys.Certify(r.Context(), node, request)
	})
}

func (g gateway) events(w http.ResponseWriter, r *http.Request, node store.Node) error {
	return answer(w, r, func(events []protocol.Event) (protocol.EventsReply, error) {
		shouldRenew, err := g.engine.Keys.NoteAuthority(r.Context(), node, pki.PeerCA(r.TLS))
		if err != nil {
			return protocol.EventsReply{}, err
		}
		reply, err := g.engine.Beacons.ReceiveEvents(r.Context(), node, events)
		reply.Renew = shouldRenew
		return reply, err
	})
}

// listening keeps a node from being thought silent when it was the worker that failed to hear it.
func (g gateway) listening(receive handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := receive(w, r)
		if err != nil && !isRefusal(err) {
			g.engine.Bus.Interrupted(bus.AnyProject)
		}
		return err
	}
}

func isRefusal(err error) bool {
	_, isBadInput := problem.From(err)
	return isBadInput || errors.Is(err, errMalformed) || errors.Is(err, bus.ErrFull) || errors.Is(err, enrol.ErrKeyRefused)
}

func (g gateway) image(w http.ResponseWriter, r *http.Request, node store.Node) error {
	file, err := g.engine.Images.OpenFor(r.Context(), node, r.PathValue("digest"))
	if err != nil {
		return err
	}
	defer file.Close()
	offset, _ := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return errMalformed
	}
	_, _ = io.Copy(w, file) // an agent that is cut off asks again
	return nil
}

func (g gateway) jobFile(w http.ResponseWriter, r *http.Request, node store.Node) error {
	offset, _ := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	content, err := g.engine.Jobs.OpenFor(r.Context(), node, r.PathValue("id"), r.PathValue("name"), max(offset, 0))
	if err != nil {
		return err
	}
	defer content.Close()
	sendOrBreakOff(w, content)
	return nil
}
