// Package sahara serves OpenStack Sahara's REST API, versions 1.1 and 2. It translates to the service and back, and decides nothing.
package sahara

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"caravan/internal/control/config"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// Prefix starts every route.
const Prefix = "/data-processing"

// The versions, as they stand in paths.
const (
	v1 = "v1.1"
	v2 = "v2"
)

// Server holds what the API works with.
type Server struct {
	Service   service.Service
	Placement config.Sahara
	// CallerOf returns who has been authenticated.
	CallerOf func(context.Context) service.Caller
	// Record serves a call, and puts it in the audit log if it belongs there.
	Record func(ctx context.Context, method string, call service.Call, serve func(context.Context) int) error
	// Explain gives an error its status in Caravan's own API.
	Explain func(error) *wire.Error
}

// New returns the handler of all that needs a token.
func New(server Server) http.Handler {
	mux := http.NewServeMux()
	for _, route := range Routes() {
		mux.HandleFunc(route.Method+" "+route.Path, func(w http.ResponseWriter, r *http.Request) { server.serve(route, w, r) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		WriteError(w, &wire.Error{Status: http.StatusNotFound, Message: "there is no route " + r.Method + " " + wire.Abridge(r.URL.Path, 200)})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if project := ProjectIn(r.URL.Path); project != "" {
			r = r.Clone(r.Context())
			r.URL.Path = Prefix + "/" + v1 + strings.TrimPrefix(r.URL.Path, Prefix+"/"+v1+"/"+project)
			r.URL.RawPath = ""
		}
		mux.ServeHTTP(w, r)
	})
}

// collections are the first parts of the paths of version 1.1.
var collections = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, route := range Routes() {
		if rest, isV1 := strings.CutPrefix(route.Path, Prefix+"/"+v1+"/"); isV1 {
			name, _, _ := strings.Cut(rest, "/")
			names[name] = true
		}
	}
	return names
})

// ProjectIn returns the project that a path of version 1.1 may name.
func ProjectIn(path string) string {
	rest, isV1 := strings.CutPrefix(path, Prefix+"/"+v1+"/")
	parts := strings.Split(rest, "/")
	if !isV1 || len(parts) < 2 || !collections()[parts[1]] {
		return ""
	}
	// A plugin or an upload may be named like a collection, and so may a project. The plugin wins.
	if parts[0] == "plugins" || parts[0] == "job-binary-internals" {
		return ""
	}
	return parts[0]
}

func (s Server) serve(route Route, w http.ResponseWriter, r *http.Request) {
	entry := service.Call{Action: route.ID, Target: r.PathValue("id"), From: r.RemoteAddr}
	err := s.Record(r.Context(), r.Method, entry, func(ctx context.Context) int {
		c := &call{Server: s, w: w, r: r, ctx: ctx, who: s.CallerOf(ctx), isV2: route.version == v2}
		err := c.checkMicroversion()
		if err == nil {
			err = c.who.Require(route.Role)
		}
		if err == nil {
			err = route.serve(c)
		}
		if err == nil {
			return http.StatusOK
		}
		service.NoteRefusal(ctx, err)
		failure := c.translate(err)
		failure.write(w)
		return failure.Code
	})
	if err != nil {
		WriteError(w, s.Explain(err))
	}
}

// Discovery adds the documents that list the versions. Clients ask for them without a token.
func Discovery(mux *http.ServeMux, baseURL func(*http.Request) string) {
	describe := func(r *http.Request, version string) object {
		id := map[string]string{v1: "v1.1", v2: "v2.0"}[version]
		link := object{"rel": "self", "href": baseURL(r) + Prefix + "/" + version + "/"}
		return object{"id": id, "status": map[string]string{v1: "SUPPORTED", v2: "CURRENT"}[version], "links": []any{link}}
	}
	for _, end := range []string{"", "/{$}"} {
		mux.HandleFunc("GET "+Prefix+end, func(w http.ResponseWriter, r *http.Request) {
			writeJSON(w, http.StatusMultipleChoices, object{"versions": []any{describe(r, v1), describe(r, v2)}})
		})
		for _, version := range []string{v1, v2} {
			mux.HandleFunc("GET "+Prefix+"/"+version+end, func(w http.ResponseWriter, r *http.Request) {
				writeJSON(w, http.StatusOK, object{"version": describe(r, version)})
			})
		}
	}
}
