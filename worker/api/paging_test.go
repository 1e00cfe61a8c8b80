package api_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/store"
	"caravan/internal/wire"
)

func (s server) addCluster(project, name string) {
	var record store.Cluster
	record.UID, record.Project, record.Name = project+name, project, name
	require.NoError(s.t, s.store.SaveCluster(s.t.Context(), record))
}

func (s server) page(path string) (names []string, next string) {
	answer := s.call(wire.RoleAdmin, "GET "+path, "")
	require.Equal(s.t, http.StatusOK, answer.Code, answer.Body)
	var clusters []wire.ClusterSummary
	require.NoError(s.t, json.Unmarshal(answer.Body.Bytes(), &clusters))
	for _, c := range clusters {
		names = append(names, c.Project+"/"+c.Name)
	}
	next, _, _ = strings.Cut(strings.TrimPrefix(answer.Header().Get("Link"), "<"), `>; rel="next"`)
	return names, next
}

func TestPagesMissAndRepeatNothingWhileTheListChanges(t *testing.T) {
	s := newServer(t)
	for _, both := range []string{"p/b", "p/d", "p/d-2", "p-2/a", "q/a"} {
		project, name, _ := strings.Cut(both, "/")
		s.addCluster(project, name)
	}
	const list = "/api/v1/clusters?all_projects=true"
	whole, next := s.page(list)
	assert.Len(t, whole, 5)
	assert.Empty(t, next)

	names, next := s.page(list + "&limit=2")
	assert.Equal(t, []string{"p/b", "p/d"}, names)
	s.addCluster("p", "a")
	require.NoError(t, s.store.DeleteCluster(t.Context(), "pd"))
	names, next = s.page(next)
	assert.Equal(t, []string{"p/d-2", "p-2/a"}, names)
	names, next = s.page(next)
	assert.Equal(t, []string{"q/a"}, names)
	assert.Empty(t, next)
}

func TestEveryListOfTheFleetIsPaged(t *testing.T) {
	s := newServer(t)
	for _, list := range []string{"clusters", "changes", "clusters/a/changes", "hosts", "keys", "volumes", "snapshots", "backups"} {
		for _, query := range []string{"limit=-1", "limit=10001"} {
			answer := s.call(wire.RoleReader, "GET /api/v1/"+list+"?"+query, "")
			assert.Contains(t, answer.Body.String(), "limit", list)
			assert.Equal(t, http.StatusUnprocessableEntity, answer.Code, list)
		}
	}
	for _, noCursor := range []string{"~!", "grow"} {
		assert.Contains(t, s.call(wire.RoleReader, "GET /api/v1/hosts?after="+noCursor, "").Body.String(), "no page ends there")
	}
	assert.JSONEq(t, "[]", s.call(wire.RoleReader, "GET /api/v1/hosts?limit=1", "").Body.String())
}
