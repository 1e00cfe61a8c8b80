package sahara_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/image"
	"caravan/internal/service/servicetest"
	"caravan/internal/wire"
	"caravan/worker/api"
	"caravan/worker/api/sahara"
)

type object = map[string]any

// site is the whole API over a fake world.
type site struct {
	*servicetest.Fixture
	t       *testing.T
	handler http.Handler
	token   string
}

func newSite(t *testing.T) site {
	f := servicetest.New(t)
	s := site{Fixture: f, t: t, handler: api.New(api.Server{Service: f.Service, Ready: http.NotFoundHandler(), Metrics: http.NotFoundHandler()})}
	return s.as(wire.Token{Name: "boss", Project: wire.DefaultProject, Role: wire.RoleAdmin})
}

func (s site) as(token wire.Token) site {
	s.token = rand.Text()
	require.NoError(s.t, s.Store.SaveToken(s.t.Context(), token, s.token))
	return s
}

func (s site) raw(method, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body))
	request.Header.Set("X-Auth-Token", s.token)
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, request)
	return answer
}

// call takes a line such as "GET /v2/clusters".
func (s site) call(status int, line, body string) (reply object) {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	answer := s.raw(method, sahara.Prefix+path, body)
	require.Equal(s.t, status, answer.Code, "%s: %s", line, answer.Body)
	_ = json.Unmarshal(answer.Body.Bytes(), &reply)
	return reply
}

// make returns the id of what a call creates.
func (s site) make(line, body string) string {
	s.t.Helper()
	for _, made := range s.call(http.StatusAccepted, line, body) {
		return made.(object)["id"].(string)
	}
	return ""
}

func groupTemplate(name, more string) string {
	return `{"name": "` + name + `", "plugin_name": "quorum", "hadoop_version": "1", "flavor_id": 1, "node_processes": ["helper"]` + more + `}`
}

func clusterOf(name, groupID, more string) string {
	return `{"name": "` + name + `", "plugin_name": "quorum", "hadoop_version": "1", ` +
		`"node_groups": [{"name": "g", "count": 2, "node_group_template_id": "` + groupID + `"}]` + more + `}`
}

// populate makes one of everything, each called hush, and returns their ids by the paths of their lists.
func (s site) populate() map[string]string {
	ids := map[string]string{"plugins": "quorum", "flavors": "1", "v2.0": "n"}
	ids["node-group-templates"] = s.make("POST /v1.1/node-group-templates", groupTemplate("hush", ""))
	ids["cluster-templates"] = s.make("POST /v1.1/cluster-templates", clusterOf("hush", ids["node-group-templates"], ""))
	ids["clusters"] = s.make("POST /v1.1/clusters", clusterOf("hush", ids["node-group-templates"], ""))
	ids["data-sources"] = s.make("POST /v1.1/data-sources", `{"name": "hush", "type": "hdfs", "url": "/%RANDSTR(6)%"}`)
	ids["job-binary-internals"] = s.make("PUT /v1.1/job-binary-internals/hush", "echo hush")
	ids["job-binaries"] = s.make("POST /v1.1/job-binaries", `{"name": "hush", "url": "internal-db://`+ids["job-binary-internals"]+`"}`)
	ids["job-templates"] = s.make("POST /v1.1/jobs", `{"name": "hush", "type": "Shell", "mains": ["`+ids["job-binaries"]+`"]}`)
	ids["job-executions"] = s.make("POST /v1.1/jobs/"+ids["job-templates"]+"/execute", `{"cluster_id": "`+ids["clusters"]+`"}`)
	ids["images"] = uuid.NewString()
	_, err := s.Images.Create(s.t.Context(), servicetest.As(wire.RoleAdmin), ids["images"], []image.Operation{{Op: "add", Path: "/tags", Value: `["hush"]`}})
	require.NoError(s.t, err)
	return ids
}

// forReaders lists the calls that a reader may make. Any other must refuse a planner.
const forReaders = `list-plugins get-plugin get-plugin-version list-job-types list-images get-image get-image-tags list-flavors get-flavor
	get-network list-node-group-templates get-node-group-template export-node-group-template list-cluster-templates get-cluster-template
	export-cluster-template list-clusters get-cluster list-data-sources get-data-source list-binaries get-binary list-uploads get-upload
	list-job-templates get-job-template get-config-hints list-jobs get-job`

func TestEveryRouteKeepsToItsProjectAndRole(t *testing.T) {
	s := newSite(t)
	ids := s.populate()
	ours := func(role string) site { return s.as(wire.Token{Name: role, Project: wire.DefaultProject, Role: role}) }
	weaker := []site{ours(wire.RoleReader), ours(wire.RolePlanner)}
	member := ours(wire.RoleMember)
	stranger := s.as(wire.Token{Name: "stranger", Project: "other", Role: wire.RoleMember})
	expired := s.as(wire.Token{Name: "expired", Project: wire.DefaultProject, Role: wire.RoleAdmin, ExpiresAt: time.Now().Add(-time.Second)})
	pathOf := func(route sahara.Route) string {
		parts := strings.Split(route.Path, "/")
		list := parts[3]
		if route.ID == "sahara-create-upload" {
			return strings.Replace(route.Path, "{id}", "mine", 1)
		}
		if list == "jobs" {
			list = map[string]string{"v1.1": "job-templates", "v2": "job-executions"}[parts[2]]
		}
		return strings.NewReplacer("{id}", ids[list], "{version}", "1", "{type}", "Shell").Replace(route.Path)
	}
	for _, route := range sahara.Routes() {
		path := pathOf(route)
		line := route.Method + " " + path
		want := http.StatusForbidden
		if slices.Contains(strings.Fields(forReaders), strings.TrimPrefix(route.ID, "sahara-")) {
			want = http.StatusOK
		}
		for _, who := range weaker {
			assert.Equal(t, want, who.raw(route.Method, path, "{}").Code, line)
		}
		assert.Equal(t, http.StatusUnauthorized, expired.raw(route.Method, path, "{}").Code, line)
		answer := stranger.raw(route.Method, path, `{}`)
		assert.NotContains(t, answer.Body.String(), "hush", line)
		isShared := regexp.MustCompile(`plugin|flavor|network|create-upload`).MatchString(route.ID)
		if strings.Contains(route.Path, "{id}") && !isShared {
			assert.Contains(t, []int{http.StatusNotFound, http.StatusBadRequest}, answer.Code, line)
		}
	}
	stranger.call(http.StatusForbidden, "GET /v1.1/default/clusters", "")
	member.call(http.StatusForbidden, "PATCH /v2/plugins/quorum", "{}")
	member.call(http.StatusForbidden, "DELETE /v2/clusters/"+ids["clusters"], "")
	// So that deleting it need not wait for a workflow.
	jobs, err := s.Store.OpenJobs(t.Context(), "")
	require.NoError(t, err)
	_, err = s.Engine.Jobs.Finish(t.Context(), jobs[0].ID)
	require.NoError(t, err)
	for _, route := range sahara.Routes() {
		assert.NotContains(t, []int{401, 403, 500}, s.raw(route.Method, pathOf(route), "{}").Code, route.Path)
		assert.NotContains(t, []int{401, 500}, member.raw(route.Method, pathOf(route), "{}").Code, route.Path)
	}
}

func TestRefusalsHaveSaharasNames(t *testing.T) {
	s := newSite(t)
	ids := s.populate()
	group := ids["node-group-templates"]
	protected := s.make("POST /v2/node-group-templates", groupTemplate("safe", `, "is_protected": true`))
	shared := s.make("POST /v2/node-group-templates", groupTemplate("shared", `, "shares": [{"id": "x"}]`))
	swift := s.make("POST /v2/job-binaries", `{"name": "far", "url": "swift://c/o"}`)
	inSwift := s.make("POST /v2/job-templates", `{"name": "far", "type": "Shell", "mains": ["`+swift+`"]}`)
	for _, row := range [][4]string{
		{"POST /v2/node-group-templates", "[", "MALFORMED_REQUEST_BODY", ""},
		{"POST /v2/node-group-templates", groupTemplate("hush", ""), "NAME_ALREADY_EXISTS", ""},
		{"POST /v2/node-group-templates", groupTemplate("a", `, "colour": 1`), "VALIDATION_ERROR", "colour"},
		{"POST /v2/node-group-templates", groupTemplate("a", `, "node_configs": {"fake": {"x": 1}}`), "INVALID_REFERENCE", "x"},
		{"PATCH /v2/node-group-templates/" + protected, `{"name": "b"}`, "UPDATE_FAILED", "protected"},
		{"PATCH /v2/node-group-templates/" + group, `{"name": "safe"}`, "NAME_ALREADY_EXISTS", ""},
		{"DELETE /v2/node-group-templates/" + group, "", "DELETION_FAILED", "used by"},
		{"POST /v2/clusters", `{"name": "c", "cluster_template_id": "nosuch"}`, "NOT_FOUND", "nosuch"},
		{"POST /v2/clusters", clusterOf("c", shared, ""), "INVALID_DATA", "shares"},
		{"PATCH /v2/clusters/" + ids["clusters"], `{"name": "other"}`, "INVALID_DATA", "renaming"},
		{"POST /v2/data-sources", `{"name": "d", "type": "hdfs", "url": 3}`, "VALIDATION_ERROR", "number"},
		{"POST /v2/jobs", `{"job_template_id": "` + inSwift + `", "cluster_id": "` + ids["clusters"] + `"}`, "VALIDATION_ERROR", "swift"},
		{"GET /v2/clusters?colour=red", "", "INVALID_PARAMS_ON_REQUEST", "colour"},
		{"GET /v2/clusters?limit=0", "", "INVALID_DATA", "limit"},
	} {
		refusal := s.call(http.StatusBadRequest, row[0], row[1])
		assert.Equal(t, row[2], refusal["error_name"], row[0])
		assert.Contains(t, refusal["error_message"], row[3], row[0])
		assert.NotContains(t, refusal["error_message"], "request.json")
	}
	assert.EqualValues(t, 404, s.call(http.StatusNotFound, "GET /v2/clusters/"+uuid.NewString(), "")["error_code"])
}

func TestPagesOfAnySizeAddUpToTheListInBothDirections(t *testing.T) {
	s := newSite(t)
	var names []string
	for i := range 7 {
		names = append(names, fmt.Sprint("t", i))
		s.make("POST /v1.1/default/node-group-templates", groupTemplate(names[i], ""))
	}
	slices.Reverse(names)
	for limit := 1; limit <= 8; limit++ {
		var seen []string
		markers := []any{nil, nil}
		for {
			marker, _ := markers[len(markers)-1].(string)
			page := s.call(http.StatusOK, fmt.Sprintf("GET /v1.1/node-group-templates?name=^t&sort_by=-name&limit=%d&marker=%s", limit, marker), "")
			for _, item := range page["node_group_templates"].([]any) {
				seen = append(seen, item.(object)["name"].(string))
			}
			given, _ := page["markers"].(object)
			assert.Equal(t, markers[len(markers)-2], given["prev"])
			if given["next"] == nil {
				break
			}
			markers = append(markers, given["next"])
		}
		assert.Equal(t, names, seen)
	}
}

func TestScalingRemovesTheNamedInstanceAndAQueuedChangeIsNotActive(t *testing.T) {
	s := newSite(t)
	path := "/v2/clusters/" + s.populate()["clusters"]
	group := s.call(http.StatusOK, "GET "+path, "")["cluster"].(object)["node_groups"].([]any)[0].(object)
	first := group["instances"].([]any)[0].(object)["id"].(string)

	s.call(http.StatusAccepted, "PUT "+path, `{"resize_node_groups": [{"name": "g", "count": 1, "instances": ["`+first+`"]}]}`)
	assert.Equal(t, []string{"hush-g-002"}, s.World.Nodes())

	s.Queue.Held = true
	scaled := s.call(http.StatusAccepted, "PUT "+path, `{"resize_node_groups": [{"name": "g", "count": 3}]}`)
	assert.NotEqual(t, "Active", scaled["cluster"].(object)["status"])
}

func TestAJobGetsItsInterfaceAndItsSources(t *testing.T) {
	s := newSite(t)
	ids := s.populate()
	template := s.make("POST /v2/job-templates", `{"name": "t", "type": "Shell", "mains": ["`+ids["job-binaries"]+`"], "interface": [
		{"name": "second", "mapping_type": "args", "location": "1", "value_type": "data_source", "required": true},
		{"name": "first", "mapping_type": "args", "location": "0", "required": false, "default": "one"},
		{"name": "mood", "mapping_type": "params", "location": "MOOD", "required": true}]}`)
	request := `{"job_template_id": "` + template + `", "cluster_id": "` + ids["clusters"] + `", "job_configs": {"args": ["datasource://hush"],
		"configs": {"edp.substitute_data_source_for_name": true, "fs.s3a.secret.key": "hunter22"}}, "interface": {%s}}`
	assert.Contains(t, s.call(http.StatusBadRequest, "POST /v2/jobs", fmt.Sprintf(request, ""))["error_message"], "interface.mood")

	job := s.call(http.StatusAccepted, "POST /v2/jobs", fmt.Sprintf(request, `"mood": 3, "second": "`+ids["data-sources"]+`"`))["job"].(object)

	url := job["data_source_urls"].(object)[ids["data-sources"]]
	assert.Regexp(t, `^/\w{6}$`, url)
	assert.Equal(t, []any{"one", url, url}, job["job_configs"].(object)["args"])
	assert.Equal(t, object{"MOOD": "3"}, job["job_configs"].(object)["params"])
	assert.NotContains(t, fmt.Sprint(job), "hunter22")
	cancelled := s.call(http.StatusAccepted, "PATCH /v2/jobs/"+job["id"].(string), `{"info": {"status": "cancel"}}`)
	assert.Equal(t, "TOBEKILLED", cancelled["job"].(object)["info"].(object)["status"])
}
