package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestACallGivesUpOnAWorkerThatRespondsToNothing(t *testing.T) {
	paused := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer paused.Close()
	_, err := Get[string](t.Context(), Client{URL: paused.URL, Patience: 10 * time.Millisecond}, "/status")
	require.ErrorIs(t, err, ErrUnreachable)
	require.ErrorContains(t, err, "stopped responding")
}

func TestACallWaitsForAWorkerThatIsOnlySlow(t *testing.T) {
	asked := make(chan struct{}, 1)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			asked <- struct{}{}
			return
		}
		<-asked
		<-asked
		_, _ = io.WriteString(w, `"done"`)
	}))
	defer slow.Close()
	reply, err := Get[string](t.Context(), Client{URL: slow.URL, Patience: time.Second}, "/status")
	require.NoError(t, err)
	require.Equal(t, "done", reply)
}
