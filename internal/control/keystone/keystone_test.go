package keystone

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/control/config"
)

func TestATokenIsMappedRememberedAndNeverSentElsewhere(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		const token = `{"token": {"expires_at": "2999-01-01T00:00:00.000000Z", "user": {"name": "u", "domain": {"name": "D"}},
			"project": {"id": "1", "name": "p", "domain": {"name": %q}}, "roles": [{"name": "admin"}, {"name": "member"}] %s}}`
		switch r.Header.Get("X-Subject-Token") {
		case "good":
			_, _ = fmt.Fprintf(w, token, "D", "")
		case "namesake":
			_, _ = fmt.Fprintf(w, token, "other", "")
		case "restricted":
			_, _ = fmt.Fprintf(w, token, "D", `, "application_credential": {"access_rules": [{}]}`)
		case "moved":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	c, err := New(config.Keystone{URL: server.URL, Projects: map[string]string{"D/p": "ours"}})
	require.NoError(t, err)

	for range 2 {
		identity, err := c.Identify(t.Context(), "good")
		require.NoError(t, err)
		assert.Equal(t, "ours", identity.Project)
		assert.Equal(t, []string{"member"}, identity.Roles, "Keystone's admins are none of Caravan's")
	}
	_, err = c.Identify(t.Context(), "moved")
	assert.ErrorIs(t, err, ErrAway)
	assert.EqualValues(t, 2, calls.Load())
	identity, err := c.Identify(t.Context(), "namesake")
	require.NoError(t, err)
	assert.Empty(t, identity.Project)
	for _, token := range []string{"bad", "restricted", ""} {
		_, err = c.Identify(t.Context(), token)
		assert.ErrorIs(t, err, ErrInvalid, token)
	}
}
