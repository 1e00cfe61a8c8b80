package e2e

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster/host"
	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// access is one route, called on things of the project "default". Each of them is called "ours" and described as "hush".
type access struct {
	name, body string
	// stranger is the status for a member of another project, and reader for a reader of this one.
	stranger, reader int
}

func accessTable() map[string]access {
	const file = `{"name": "f", "content": "dGlja1RpbWU9MQ=="}`
	usesOurs := string(document.ValueOf(wire.ApplyRequest{Files: []document.File{{Name: "f", Content: []byte("{name: x, template: ours}")}}}))
	table := map[string]access{
		"GET /status":                                   {"", "", 200, 200},
		"POST /revive":                                  {"", "", 403, 403},
		"POST /catch-up":                                {"", "{}", 403, 403},
		"GET /checks/changes":                           {"", "", 200, 200},
		"GET /file-checks":                              {"", "", 200, 200},
		"POST /apply":                                   {"", usesOurs, 422, 403},
		"GET /clusters":                                 {"", "", 200, 200},
		"GET /clusters/{name}":                          {"ours", "", 404, 200},
		"GET /clusters/{name}/file":                     {"ours", "", 404, 200},
		"GET /clusters/{name}/logs":                     {"ours", "", 404, 200},
		"GET /clusters/{name}/credentials":              {"ours", "", 404, 403},
		"POST /clusters/{name}/exec":                    {"ours", `{"args": ["true"]}`, 404, 403},
		"GET /clusters/{name}/changes":                  {"ours", "", 404, 200},
		"POST /clusters/{name}/changes":                 {"ours", `{"kind": "delete"}`, 404, 403},
		"GET /clusters/{name}/changes/{number}":         {"ours", "", 404, 200},
		"POST /clusters/{name}/changes/{number}/cancel": {"ours", "", 404, 403},
		"GET /image-ids/{name}":                         {"ours", "", 404, 200},
		"GET /image/v2/schemas/image":                   {"", "", 200, 200},
		"GET /image/v2/schemas/images":                  {"", "", 200, 200},
		"GET /image/v2/images":                          {"", "", 200, 200},
		"POST /image/v2/images":                         {"", `{"owner": "default"}`, 403, 403},
		"GET /image/v2/images/{id}":                     {"", "", 404, 200},
		"PATCH /image/v2/images/{id}":                   {"", "[]", 404, 403},
		"DELETE /image/v2/images/{id}":                  {"", "", 404, 403},
		"GET /image/v2/images/{id}/file":                {"", "", 404, 200},
		"PUT /image/v2/images/{id}/file":                {"", "{}", 404, 403},
		"PUT /image/v2/images/{id}/repair":              {"", "{}", 404, 403},
		"PUT /image/v2/images/{id}/tags/{tag}":          {"", "", 404, 403},
		"DELETE /image/v2/images/{id}/tags/{tag}":       {"", "", 404, 403},
		"POST /image/v2/images/{id}/actions/{action}":   {"", "", 404, 403},
		"GET /image/v2/images/{id}/container-format":    {"", "", 404, 200},
		"PUT /image/v2/images/{id}/container-format":    {"", "{}", 404, 403},
		"POST /clusters/{name}/logs/follow":             {"ours", "{}", 404, 200},
		"GET /notifications":                            {"", "", 200, 200},
		"GET /secrets":                                  {"", "", 200, 200},
		"PUT /secrets/{name}":                           {"theirs", "{}", 200, 403},
		"DELETE /secrets/{name}":                        {"ours", "", 404, 403},
		"GET /clouds":                                   {"", "", 200, 200},
		"PUT /clouds/{name}":                            {"theirs", "{}", 422, 403},
		"POST /clouds/{name}/checks":                    {"ours", "{}", 404, 403},
		"DELETE /clouds/{name}":                         {"ours", "", 404, 403},
		"GET /rotations":                                {"", "", 403, 403},
		"POST /rotations/key":                           {"", "", 403, 403},
		"POST /rotations/ca":                            {"", `{"step": "trust"}`, 403, 403},
		"GET /deliveries":                               {"", "", 200, 200},
		"POST /notifications/{name}/test":               {"ours", "", 403, 403},
		"DELETE /notifications/{name}":                  {"ours", "", 403, 403},
		"GET /clusters/{name}/health":                   {"ours", "", 404, 200},
		"GET /prometheus/targets":                       {"", "", 200, 200},
		"GET /backups":                                  {"", "", 200, 200},
		"GET /backups/{id}":                             {"", "", 404, 404},
		"GET /backups/{id}/data":                        {"", "", 404, 403},
		"POST /backups/{id}/verify":                     {"", "", 404, 403},
		"DELETE /backups/{id}":                          {"", "", 404, 403},
		"POST /clusters/{name}/backups":                 {"ours", "", 404, 403},
		"POST /clusters/{name}/backups/import":          {"ours", "{}", 422, 403},
		"GET /volumes":                                  {"", "", 200, 200},
		"DELETE /volumes/{name}":                        {"ours", "", 404, 403},
		"POST /volumes/{name}/snapshots":                {"ours", "{}", 404, 403},
		"GET /snapshots":                                {"", "", 200, 200},
		"DELETE /snapshots/{name}":                      {"ours", "", 404, 403},
		"GET /plugins":                                  {"", "", 200, 200},
		"GET /plugins/{name}":                           {"bare", "", 200, 200},
		"POST /plugins/{name}/check":                    {"bare", "", 200, 403},
		"POST /plugins/{name}/convert":                  {"zookeeper", `{"name": "c", "file": ` + file + `}`, 200, 200},
		"GET /flavors":                                  {"", "", 200, 200},
		"POST /flavors":                                 {"", "{}", 403, 403},
		"DELETE /flavors/{name}":                        {"1", "", 403, 403},
		"GET /templates":                                {"", "", 200, 200},
		"GET /templates/{name}":                         {"ours", "", 404, 200},
		"GET /templates/{name}/files":                   {"ours", "", 404, 200},
		"POST /templates/{name}/copies":                 {"ours", `{"name": "x"}`, 404, 403},
		"DELETE /templates/{name}":                      {"ours", "", 404, 403},
		"POST /default-templates/deletions":             {"", "{}", 403, 403},
		"POST /template-syncs":                          {"", "{}", 403, 403},
		"GET /template-syncs/{name}":                    {"x", "", 403, 403},
		"GET /template-schedules":                       {"", "", 403, 403},
		"POST /template-schedules":                      {"", "{}", 403, 403},
		"DELETE /template-schedules/{name}":             {"x", "", 403, 403},
		"GET /hooks":                                    {"", "", 200, 200},
		"DELETE /hooks/{name}":                          {"ours", "", 404, 403},
		"GET /clusters/{name}/hooks/{stage}":            {"ours", "", 404, 200},
		"GET /clusters/{name}/script-logs":              {"ours", "", 404, 200},
		"GET /hosts":                                    {"", "", 200, 200},
		"POST /hosts":                                   {"", `{"hosts": [{"name": "h", "ssh": {"address": "127.0.0.1", "port": 0, "user": "u", "ssh_agent": true}}]}`, 403, 403},
		"POST /hosts/{name}/edits":                      {"ours", "{}", 404, 403},
		"POST /hosts/{name}/clean":                      {"ours", "", 404, 403},
		"DELETE /hosts/{name}":                          {"ours", "", 404, 403},
		"POST /host-checks":                             {"", `{"hosts": ["ours"]}`, 404, 403},
		"POST /host-upgrades":                           {"", `{"hosts": ["ours"]}`, 404, 403},
		"GET /tokens":                                   {"", "", 403, 403},
		"POST /tokens":                                  {"", "{}", 403, 403},
		"DELETE /tokens/{name}":                         {"reader", "", 403, 403},
	}
	maps.Copy(table, reactorAccess())
	return table
}

// answer returns a call's status and all that the caller learns.
func answer(t *testing.T, c client.Client, method, path, body string) (int, string) {
	var payload any
	if body != "" {
		payload = document.Value(body)
	}
	stream, err := c.Open(t.Context(), method, path, payload)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Status, refusal.Message
	}
	require.NoError(t, err)
	defer stream.Close()
	text, err := io.ReadAll(stream)
	require.NoError(t, err)
	return http.StatusOK, string(text)
}

func TestEveryRouteKeepsToItsProjectAndRole(t *testing.T) {
	p := startPlane(t)
	p.apply(0, scriptMap("pre", "ours", "echo hush")+configMap("pre", `{"scriptName": "ours"}`)+bareFile("ours", 1, "description: hush")+"---\n"+bareFile("ours", 1, "description: hush\nkind: ClusterTemplate"))
	ours := decode[image.Image](p, "image", "import", filepath.Dir(p.file("f", "")), "--name", "ours", "--tag", "hush")
	p.apply(0, strings.Replace(bareFile("hush", 1, ""), "count:", "volumes_per_node: 1, count:", 1))
	p.ok("volume", "snapshot", "hush-n-001-vdb", "--name", "ours", "--force")
	p.feed(0, "hush", "secret", "set", "ours")
	ourHost := host.Host{Project: wire.DefaultProject, Spec: host.Spec{Name: "ours", Labels: map[string]string{"rack": "hush"}}}
	require.NoError(t, p.store().SaveHost(t.Context(), ourHost, host.PrivateKeys{}))
	as := func(name string, flags ...string) client.Client {
		return client.Client{URL: p.status().APIURL, Token: strings.TrimSpace(p.ok(append([]string{"token", "create", name}, flags...)...).stdout)}
	}
	stranger, reader := as("stranger", "--project", "other"), as("reader", "--role", "reader")

	specification, err := client.Get[struct{ Paths map[string]map[string]any }](t.Context(), reader, "/openapi.json")
	require.NoError(t, err)
	var routes []string
	for path, methods := range specification.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+strings.TrimPrefix(path, wire.APIPrefix))
		}
	}
	require.ElementsMatch(t, routes, slices.Collect(maps.Keys(accessTable())), "every route needs a row")

	intruder := client.Client{URL: stranger.URL, Token: stranger.Token, Project: wire.DefaultProject}
	for route, row := range accessTable() {
		method, path, _ := strings.Cut(strings.NewReplacer("{name}", row.name, "{number}", "1", "{stage}", "pre", "{id}", ours.ID, "{tag}", "t", "{action}", "deactivate").Replace(route), " ")
		status, text := answer(t, stranger, method, path, row.body)
		assert.Equal(t, row.stranger, status, "a stranger's %s: %s", route, text)
		assert.NotRegexp(t, `hush|ours-n-001|"name":"ours"`, text, route)
		status, text = answer(t, reader, method, path, row.body)
		assert.Equal(t, row.reader, status, "a reader's %s: %s", route, text)
		status, _ = answer(t, intruder, method, path, row.body)
		assert.Equal(t, http.StatusForbidden, status, route)
	}
	p.requireHealthy("ours", 1)

	outside := &plane{t: t, env: []string{"CARAVAN_URL=" + stranger.URL, "CARAVAN_TOKEN=" + stranger.Token}}
	p.apply(0, bareFile("shared", 1, "kind: ClusterTemplate\nis_public: true"))
	p.ok("image", "import", filepath.Dir(p.file("f", "")), "--name", "shared", "--public")
	outside.ok("template", "copy", "shared", "theirs")
	outside.ok("template", "show", "etcd-default")
	outside.ok("image", "show", "shared")
	outside.exits(2, "template", "delete", "shared")
	outside.exits(2, "image", "delete", "shared", "--yes")
	assert.Contains(t, outside.exits(2, "cluster", "create", "c", "--template", "theirs").text, "only an admin")
	outside.apply(0, scriptMap("pre", "theirs", "id")+configMap("pre", `{"scriptName": "theirs"}`))
	assert.Contains(t, p.apply(2, bareFile("c", 1, ""), "--project", "other").text, "was applied by a member")
	p.ok("token", "revoke", "stranger")
	assert.Contains(t, outside.exits(2, "template", "list").text, "revoked")
}
