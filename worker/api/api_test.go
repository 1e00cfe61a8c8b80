package api_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/service/servicetest"
	"caravan/internal/store"
	"caravan/internal/wire"
	"caravan/worker/api"
)

type server struct {
	t       *testing.T
	handler http.Handler
	secrets map[string]string
	store   *store.Store
}

func newServer(t *testing.T) server {
	f := servicetest.New(t)
	s := server{t: t, store: f.Store, secrets: map[string]string{}}
	s.handler = api.New(api.Server{Service: f.Service, Ready: http.NotFoundHandler(), Metrics: http.NotFoundHandler()})
	for _, role := range []string{wire.RoleAdmin, wire.RoleReader} {
		token, err := f.Tokens.Create(t.Context(), servicetest.As(wire.RoleAdmin), wire.TokenRequest{Name: "a-" + role, Role: role})
		require.NoError(t, err)
		s.secrets[role] = token.Secret
	}
	return s
}

func (s server) call(role, route, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+s.secrets[role])
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, request)
	return answer
}

func TestEachKindOfRefusalHasItsStatus(t *testing.T) {
	s := newServer(t)
	const taken = `{"id": "6f1c0f0e-0000-4000-8000-000000000001"}`
	for _, c := range []struct {
		role, route, body string
		status            int
		says              string
	}{
		{"nobody", "GET /api/v1/clusters", "", http.StatusUnauthorized, "the token is missing"},
		{wire.RoleReader, "GET /api/v1/clusters", "", http.StatusOK, "[]"},
		{wire.RoleReader, "POST /api/v1/apply", "not read", http.StatusForbidden, "needs the role planner"},
		{wire.RoleReader, "GET /api/v1/clusters?all_projects=true", "", http.StatusForbidden, "only an admin"},
		{wire.RoleReader, "GET /api/v1/clusters/none", "", http.StatusNotFound, "there is no cluster"},
		{wire.RoleAdmin, "POST /api/v1/tokens", `{"name": "x", "role": "membre"}`, http.StatusUnprocessableEntity, `"path":"role"`},
		{wire.RoleAdmin, "POST /image/v2/images", taken, http.StatusCreated, `"status":"queued"`},
		{wire.RoleAdmin, "POST /image/v2/images", taken, http.StatusConflict, `{"error":{`},
		{wire.RoleAdmin, "POST /image/v2/images", `{"owner": "No Project"}`, http.StatusBadRequest, "owner"},
		{wire.RoleReader, "GET /image/v2/images?marker=none", "", http.StatusBadRequest, "first page"},
	} {
		answer := s.call(c.role, c.route, c.body)
		assert.Equal(t, c.status, answer.Code, c.route)
		assert.Contains(t, answer.Body.String(), c.says, c.route)
	}
}

func TestABodyOfVeryManyObjectsIsRefusedInFewWords(t *testing.T) {
	s := newServer(t)
	addHosts := func(count int) string {
		body := `{"hosts": [` + strings.Repeat("{},", count-1) + "{}]}"
		return s.call(wire.RoleAdmin, "POST /api/v1/hosts", body).Body.String()
	}
	assert.Contains(t, addHosts(200_000), "the body has more than 200000 opening brackets; send it in parts")
	assert.Equal(t, 101, strings.Count(addHosts(1000), `"cause"`))
}
