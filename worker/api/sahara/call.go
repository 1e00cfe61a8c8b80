package sahara

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/service"
)

const maxBodyBytes = 1 << 20

// object is a part of a reply, and fields one of a request.
type (
	object = map[string]any
	fields = map[string]document.Value
)

// call is one that is being served.
type call struct {
	Server
	w    http.ResponseWriter
	r    *http.Request
	ctx  context.Context //nolint:containedctx // It lives as long as the request.
	who  service.Caller
	isV2 bool
}

func (c *call) id() string { return c.r.PathValue("id") }

// named picks the name that something has in the call's version.
func (c *call) named(inV1, inV2 string) string {
	if c.isV2 {
		return inV2
	}
	return inV1
}

func (c *call) versionKey() string { return c.named("hadoop_version", "plugin_version") }

func (c *call) checkMicroversion() error {
	const header, only = "OpenStack-API-Version", "data-processing 2.0"
	if !c.isV2 {
		return nil
	}
	c.w.Header().Set(header, only)
	asked := c.r.Header.Get(header)
	if strings.HasPrefix(asked, "data-processing ") && asked != only && asked != "data-processing latest" {
		return &apiError{Code: http.StatusNotAcceptable, Name: "NOT_ACCEPTABLE_MICROVERSION", Message: "the only microversion is 2.0"}
	}
	return nil
}

// read decodes the body, and refuses keys that the call does not have.
func (c *call) read(into any) error {
	data, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBodyBytes))
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return &apiError{Code: http.StatusRequestEntityTooLarge, Name: "DATA_TOO_BIG", Message: "the body is larger than 1 MiB"}
	}
	if err != nil || !json.Valid(data) || !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return badRequest("MALFORMED_REQUEST_BODY", "the body is not a JSON object")
	}
	return decode(document.Value(data), into)
}

func decode(value document.Value, into any) error {
	decoder := json.NewDecoder(strings.NewReader(string(value)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err); isMismatch {
		return problem.List{{Path: mismatch.Field, Cause: "it cannot be a JSON " + mismatch.Value}}
	}
	if err != nil {
		return problem.New(strings.TrimPrefix(err.Error(), "json: "), "")
	}
	return nil
}

// reply has the status that Sahara gives the call's method.
func (c *call) reply(body any) error {
	status := http.StatusAccepted
	if c.r.Method == http.MethodGet {
		status = http.StatusOK
	}
	writeJSON(c.w, status, body)
	return nil
}

func (c *call) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// stamped has the fields that every object has.
func (c *call) stamped(id, project string, created, updated time.Time) object {
	if updated.Equal(created) {
		updated = time.Time{}
	}
	return object{"id": id, c.named("tenant_id", "project_id"): project, "created_at": moment(created), "updated_at": moment(updated)}
}

// moment is nil for the zero time.
func moment(at time.Time) any {
	if at.IsZero() {
		return nil
	}
	return at.UTC().Format("2006-01-02T15:04:05")
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func fieldsOf(value any) fields {
	all := fields{}
	_ = json.Unmarshal([]byte(document.ValueOf(value)), &all)
	return all
}

// Sahara's clients take only a UUID for an id. That of a cluster or a job holds the ten characters of Caravan's own.
const idLength = 10

func uuidOf(id string) string {
	if len(id) != idLength {
		return id
	}
	return uuid.UUID(slices.Concat([]byte(id[:6]), []byte{0x80, 0, 0x80, 0, 0, 0}, []byte(id[6:]))).String()
}

// idIn is the reverse of uuidOf. It returns any other text as it is.
func idIn(text string) string {
	parsed, err := uuid.Parse(text)
	id := string(parsed[:6]) + string(parsed[12:])
	if err != nil || uuidOf(id) != parsed.String() {
		return text
	}
	return id
}
