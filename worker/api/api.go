// Package api is the HTTP API that the CLI and other programs call.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.temporal.io/sdk/client"

	"caravan/internal/control/config"
	"caravan/internal/document"
	"caravan/internal/engine"
	"caravan/internal/engine/reactors"
	"caravan/internal/engine/templates"
	"caravan/internal/service"
	"caravan/internal/wire"
	"caravan/worker/api/sahara"
	"caravan/worker/dashboard"
)

const (
	maxBodyBytes  = 32 << 20
	maxBodyCommas = 500_000
	// maxBodyBrackets is lower, since an object takes a few hundred bytes, and an error for each field that it lacks.
	maxBodyBrackets = 200_000
)

// Server holds what the API works with.
type Server struct {
	Service service.Service
	Status  wire.ServerStatus
	// Sahara says where the clusters go that are made through that API.
	Sahara config.Sahara
	// ReviveNodes starts the local agents that are not running.
	ReviveNodes func(context.Context) error
	// Ready answers the readiness probe, and Metrics the scrapes.
	Ready, Metrics http.Handler

	// The API reads none of these. They stay for programs that were written against the first release.
	Engine    *engine.Engine
	Library   *templates.Library
	Reactors  *reactors.Reactors
	Temporal  client.Client
	Namespace string
}

// routes registers the server's operations. A handler decodes, calls the service and encodes.
type routes struct {
	service.Service
	api huma.API
}

// New returns the API's handler. Every route needs a token, the OpenAPI document too, except the probes and the lists of versions.
func New(server Server) http.Handler {
	huma.NewError = newError
	mux := http.NewServeMux()
	r := routes{Service: server.Service, api: humago.New(mux, humaConfig())}
	r.api.UseMiddleware(r.audit, r.authorize)
	r.serverRoutes(server)
	r.applyRoutes()
	r.clusterRoutes()
	r.healthRoutes()
	r.changeRoutes()
	r.approvalRoutes()
	r.auditRoutes()
	r.glanceRoutes(mux)
	r.backupRoutes()
	r.jobRoutes()
	r.volumeRoutes()
	r.imageRoutes()
	r.templateRoutes()
	r.syncRoutes()
	r.hookRoutes()
	r.tokenRoutes()
	r.secretRoutes()
	r.rotationRoutes()
	r.pluginRoutes()
	r.flavorRoutes()
	r.notificationRoutes()
	r.hostRoutes()
	r.cloudRoutes()
	r.eventRoutes()
	r.keyRoutes()
	r.reactorRoutes()
	mux.Handle("GET /metrics", r.withClusters(server.Metrics))

	mux.Handle(sahara.Prefix+"/", sahara.New(sahara.Server{
		Service: server.Service, Placement: server.Sahara, CallerOf: callerOf, Record: r.record, Explain: explain,
	}))
	public := http.NewServeMux()
	sahara.Discovery(public, baseURL)
	public.Handle(wire.DashboardPrefix+"/", dashboard.New(dashboard.Server{Service: server.Service, Explain: explain}))
	public.Handle("GET /{$}", http.RedirectHandler(wire.DashboardPrefix+"/", http.StatusSeeOther))
	public.Handle("/", r.authenticate(logged(mux)))
	public.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, nothing{}) })
	public.Handle("GET /readyz", server.Ready)
	public.Handle("GET "+wire.ImagePrefix, discovery(http.StatusMultipleChoices))
	public.Handle("GET "+wire.ImagePrefix+"/{$}", discovery(http.StatusMultipleChoices))
	public.Handle("GET "+wire.ImagePrefix+"/versions", discovery(http.StatusOK))
	return public
}

func humaConfig() huma.Config {
	config := huma.DefaultConfig("Caravan", "1")
	config.OpenAPIPath = wire.APIPrefix + "/openapi"
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	bounded := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshalBody}
	config.Formats = map[string]huma.Format{"application/json": bounded, "json": bounded}
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[document.Value](), reflect.TypeFor[json.RawMessage]())
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	return config
}

// unmarshalBody refuses a body of very many values, for each of which huma would word an error.
func unmarshalBody(body []byte, into any) error {
	if bytes.Count(body, []byte(",")) > maxBodyCommas {
		return fmt.Errorf("the body has more than %d commas; send it in parts", maxBodyCommas)
	}
	brackets := bytes.Count(body, []byte("{")) + bytes.Count(body, []byte("["))
	if brackets > maxBodyBrackets {
		return fmt.Errorf("the body has more than %d opening brackets; send it in parts", maxBodyBrackets)
	}
	return json.Unmarshal(body, into)
}

type reply[T any] struct{ Body T }

// operation describes a route from a pattern such as "GET /clusters", and the least role that may call it.
func operation(id, pattern, role, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{
		OperationID: id, Method: method, Path: wire.APIPrefix + path, Summary: summary,
		Extensions: map[string]any{roleExtension: role}, MaxBodyBytes: maxBodyBytes,
	}
}

// route registers a handler that answers with JSON.
func route[In, Out any](r routes, op huma.Operation, handle func(context.Context, caller, *In) (Out, error)) {
	register(r, op, func(ctx context.Context, who caller, input *In) (*reply[Out], error) {
		body, err := handle(ctx, who, input)
		return &reply[Out]{Body: body}, err
	})
}

// register gives a handler its caller, and notes and explains its refusals.
func register[In, Reply any](r routes, op huma.Operation, handle func(context.Context, caller, *In) (*Reply, error)) {
	huma.Register(r.api, op, func(ctx context.Context, input *In) (*Reply, error) {
		answer, err := handle(ctx, callerOf(ctx), input)
		if err != nil {
			service.NoteRefusal(ctx, err)
			return nil, explain(err)
		}
		return answer, nil
	})
}

type (
	nothing struct{}
	// Named is exported because huma reads only exported embedded fields.
	Named struct {
		Name string `path:"name"`
	}
)

func (r routes) serverRoutes(server Server) {
	route(r, operation("get-status", "GET /status", wire.RoleReader, "Describe the control plane"),
		func(_ context.Context, who caller, _ *nothing) (wire.ServerStatus, error) {
			status := server.Status
			status.Project = who.Project
			return status, nil
		})
	route(r, operation("create-dashboard-link", "POST /dashboard-links", wire.RoleReader, "Make a link that logs a browser in once"),
		func(ctx context.Context, who caller, _ *nothing) (wire.DashboardLink, error) {
			link, err := r.Sessions.Link(ctx, who)
			return wire.DashboardLink{Path: dashboard.LinkPath(link.Secret), ExpiresAt: link.ExpiresAt}, err
		})
	route(r, operation("revive-nodes", "POST /revive", wire.RoleAdmin, "Start the local agents that are not running"),
		func(ctx context.Context, _ caller, _ *nothing) (nothing, error) {
			return nothing{}, server.ReviveNodes(ctx)
		})
}

func seconds(count int) time.Duration { return time.Duration(count) * time.Second }
