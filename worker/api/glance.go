package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"caravan/internal/image"
	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/wire"
)

const maxMetadataBytes = 1 << 20

// glanceCall is one call of the image API. That API is Glance's v2, whose shapes and statuses are not huma's.
type glanceCall struct {
	images *service.Images
	w      http.ResponseWriter
	r      *http.Request
	who    caller
}

func (c glanceCall) ctx() context.Context { return c.r.Context() }

func (c glanceCall) id() string { return c.r.PathValue("id") }

type glanceRoute struct {
	id, pattern, role, summary string
	serve                      func(glanceCall) error
}

func glanceTable() []glanceRoute {
	const one = "/v2/images/{id}"
	return []glanceRoute{
		{"get-image-schema", "GET /v2/schemas/image", wire.RoleReader, "Get the schema of an image", glanceCall.imageSchema},
		{"get-images-schema", "GET /v2/schemas/images", wire.RoleReader, "Get the schema of a list of images", glanceCall.listSchema},
		{"list-images", "GET /v2/images", wire.RoleReader, "List images, with Glance's filters and where=QUERY", glanceCall.list},
		{"create-image", "POST /v2/images", wire.RoleMember, "Create an image without data", glanceCall.create},
		{"get-image", "GET " + one, wire.RoleReader, "Show an image", glanceCall.show},
		{"edit-image", "PATCH " + one, wire.RoleMember, "Edit an image with a JSON patch, whose paths may be nested", glanceCall.patch},
		{"delete-image", "DELETE " + one, wire.RoleMember, "Delete an image that no cluster uses", glanceCall.remove},
		{"upload-image", "PUT " + one + "/file", wire.RoleMember, "Upload an image's data", glanceCall.upload},
		{"repair-image", "PUT " + one + "/repair", wire.RoleMember,
			"Upload an image's data again, to mend its stored file", glanceCall.repair},
		{"download-image", "GET " + one + "/file", wire.RoleReader, "Download an image's data", glanceCall.download},
		{"tag-image", "PUT " + one + "/tags/{tag}", wire.RoleMember, "Add a tag", glanceCall.addTag},
		{"untag-image", "DELETE " + one + "/tags/{tag}", wire.RoleMember, "Remove a tag", glanceCall.removeTag},
		{"act-on-image", "POST " + one + "/actions/{action}", wire.RoleMember, "Deactivate or reactivate an image", glanceCall.act},
		{"get-image-format", "GET " + one + "/container-format", wire.RoleReader, "Get an image's block device mappings", glanceCall.format},
		{"set-image-format", "PUT " + one + "/container-format", wire.RoleMember,
			"Check and replace an image's block device mappings", glanceCall.setFormat},
	}
}

func (r routes) glanceRoutes(mux *http.ServeMux) {
	for _, route := range glanceTable() {
		method, path, _ := strings.Cut(route.pattern, " ")
		r.documentGlance(method, wire.ImagePrefix+path, route)
		handler := r.glanceHandler(route)
		mux.HandleFunc(method+" "+wire.ImagePrefix+path, handler)
		if strings.HasSuffix(path, "/container-format") {
			mux.HandleFunc(method+" "+wire.ImagePrefix+strings.TrimPrefix(path, "/v2"), handler)
		}
	}
}

func (r routes) glanceHandler(route glanceRoute) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		call := service.Call{Action: route.id, Target: request.PathValue("id"), From: request.RemoteAddr}
		err := r.record(request.Context(), request.Method, call, func(ctx context.Context) int {
			return r.serveGlance(route, w, request.WithContext(ctx))
		})
		if err != nil {
			writeError(w, request, explain(err))
		}
	}
}

func (r routes) serveGlance(route glanceRoute, w http.ResponseWriter, request *http.Request) (status int) {
	call := glanceCall{images: r.Images, w: w, r: request, who: callerOf(request.Context())}
	err := call.who.Require(route.role)
	if err == nil {
		err = route.serve(call)
	}
	if err == nil {
		return http.StatusOK
	}
	failure := explain(err)
	writeError(w, request, failure)
	return failure.Status
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func (r routes) documentGlance(method, path string, route glanceRoute) {
	op := &huma.Operation{
		OperationID: route.id, Method: method, Path: path, Summary: route.summary, Tags: []string{"Glance v2"},
		Extensions: map[string]any{roleExtension: route.role},
		Responses:  map[string]*huma.Response{"default": {Description: "As in OpenStack's Image Service API v2"}},
	}
	for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
		parameter := &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}
		op.Parameters = append(op.Parameters, parameter)
	}
	r.api.OpenAPI().AddOperation(op)
}

// baseURL is the API's as the caller has reached it, maybe through a load balancer that ends TLS.
func baseURL(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// discovery is all that needs no token: Glance's clients ask for it without one.
func discovery(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		link := map[string]string{"rel": "self", "href": baseURL(r) + wire.ImagePrefix + "/v2/"}
		version := object{"id": "v2.9", "status": "CURRENT", "links": []any{link}}
		writeJSON(w, status, object{"versions": []any{version}})
	}
}

func (c glanceCall) reply(status int, body any) error {
	writeJSON(c.w, status, body)
	return nil
}

func (c glanceCall) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (c glanceCall) read(into any) error {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxMetadataBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return image.Refuse(http.StatusRequestEntityTooLarge, "the body is larger than 1 MiB")
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return image.Refuse(http.StatusBadRequest, "the body is not the JSON that this call takes: %v", err)
	}
	return nil
}

// badRequest gives bad input the status that Glance does.
func badRequest(err error) error {
	if problems, ok := problem.From(err); ok {
		return &wire.Error{Status: http.StatusBadRequest, Message: problems.Error(), Problems: problems}
	}
	return err
}
