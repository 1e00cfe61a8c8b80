package gateway

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"caravan/internal/provider/openstack"
)

// program gives a booting server its agent, for a token that has not been used.
func (g gateway) program(w http.ResponseWriter, r *http.Request) error {
	node, err := g.engine.Keys.Pending(r.Context(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		return err
	}
	request, _ := strconv.Atoi(r.URL.Query().Get("request"))
	path, err := g.clouds.AgentFor(r.Context(), node.ID, request, r.PathValue("architecture"))
	if errors.Is(err, openstack.ErrNotChosen) {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return nil
	}
	if err == nil {
		http.ServeFile(w, r, path)
	}
	return err
}
