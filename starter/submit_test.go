package starter

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"caravan/internal/wire"
)

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func answering(status int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
}

func TestTheExitCodeIsTrueWhereverAnAnswerIsLost(t *testing.T) {
	change := wire.Change{Cluster: "db", Number: 1, Kind: wire.KindRestart, State: wire.StateRunning}
	accepted := answering(http.StatusOK, wire.ChangeReply{Change: &change})
	ended := func(state string, next int) http.HandlerFunc {
		done := change
		done.State, done.Next = state, next
		return answering(http.StatusOK, wire.ChangeProgress{Change: done})
	}
	succeeded := ended(wire.StateSucceeded, 0)
	refused := answering(http.StatusUnprocessableEntity, wire.Error{Status: http.StatusUnprocessableEntity, Message: "no"})
	broken := answering(http.StatusInternalServerError, wire.Error{Status: http.StatusInternalServerError, Message: "no"})
	for name, c := range map[string]struct {
		answers []http.HandlerFunc
		code    int
	}{
		"the request's":            {[]http.HandlerFunc{hangUp, accepted, succeeded, accepted}, 0},
		"before a rollback":        {[]http.HandlerFunc{hangUp, accepted, ended(wire.StateRolledBack, 0)}, exitFailed},
		"before a refusal":         {[]http.HandlerFunc{hangUp, refused}, exitNotUndone},
		"none, and a refusal":      {[]http.HandlerFunc{refused}, exitBadInput},
		"that about its progress":  {[]http.HandlerFunc{accepted, broken}, exitNotUndone},
		"that about its next part": {[]http.HandlerFunc{accepted, ended(wire.StateSucceeded, 2), broken}, exitNotUndone},
		"that about the cluster":   {[]http.HandlerFunc{accepted, succeeded, broken}, 0},
	} {
		keys := map[string]bool{}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var asked wire.ChangeRequest
			if json.NewDecoder(r.Body).Decode(&asked) == nil {
				keys[asked.Key] = true
			}
			next := c.answers[0]
			c.answers = c.answers[1:]
			next(w, r)
		}))
		t.Setenv("CARAVAN_URL", server.URL)
		assert.Equal(t, c.code, Main([]string{"cluster", "restart", "db", "--yes"}), name)
		server.Close()
		assert.Empty(t, c.answers, name)
		assert.Len(t, keys, 1, name)
	}
}

func TestARequestThatWasNeverSentFailsAtOnce(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	t.Setenv("CARAVAN_URL", server.URL)
	assert.Equal(t, exitFailed, Main([]string{"cluster", "restart", "db", "--yes"}))
}

func TestAnyCommandThatMayHaveHadItsEffectExitsWithThree(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(hangUp))
	defer server.Close()
	t.Setenv("CARAVAN_URL", server.URL)
	for command, code := range map[string]int{
		"token create ci":              exitNotUndone,
		"rotate key":                   exitNotUndone,
		"cluster exec db -- true":      exitNotUndone,
		"cluster list":                 exitFailed,
		"cluster restart db --dry-run": exitFailed,
		"catch-up":                     exitNotUndone,
		"catch-up --dry-run":           exitFailed,
		"host check":                   exitFailed,
		"cluster logs db --follow":     exitFailed,
	} {
		assert.Equal(t, code, Main(strings.Fields(command)), command)
	}
}
