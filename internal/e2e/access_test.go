package e2e

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"caravan/internal/cluster/host"
	"caravan/internal/document"
	"caravan/internal/image"
	"caravan/internal/testkit"
	"caravan/internal/wire"
	"caravan/internal/wire/client"
)

// access is one route, called on things of the project "default". Each of them is called "ours" and described as "hush".
type access struct {
	// least is the weakest role that may make this very call.
	least, name, body string
	// stranger is the status for a member of another project, and reader for a reader of this one.
	stranger, reader int
}

const (
	forReader  = wire.RoleReader
	forPlanner = wire.RolePlanner
	forMember  = wire.RoleMember
	forAdmin   = wire.RoleAdmin
)

// rolesFrom lists a role and the stronger ones.
func rolesFrom(least string) []string {
	roles := []string{forReader, forPlanner, forMember, forAdmin}
	return roles[slices.Index(roles, least):]
}

// accessTable takes the port of a server that hangs up, where the hosts are.
func accessTable(port int) map[string]access {
	const file = `{"name": "f", "content": "dGlja1RpbWU9MQ=="}`
	usesOurs := string(document.ValueOf(wire.ApplyRequest{Files: []document.File{{Name: "f", Content: []byte("{name: x, template: ours}")}}}))
	table := map[string]access{
		"GET /status":                                    {forReader, "", "", 200, 200},
		"POST /revive":                                   {forAdmin, "", "", 403, 403},
		"POST /catch-up":                                 {forAdmin, "", "{}", 403, 403},
		"GET /checks/changes":                            {forReader, "", "", 200, 200},
		"GET /file-checks":                               {forReader, "", "", 200, 200},
		"POST /apply":                                    {forMember, "", usesOurs, 422, 403},
		"GET /clusters":                                  {forReader, "", "", 200, 200},
		"GET /clusters/{name}":                           {forReader, "ours", "", 404, 200},
		"GET /clusters/{name}/file":                      {forReader, "ours", "", 404, 200},
		"GET /clusters/{name}/logs":                      {forReader, "ours", "", 404, 200},
		"GET /clusters/{name}/credentials":               {forMember, "ours", "", 404, 403},
		"POST /clusters/{name}/exec":                     {forMember, "ours", `{"args": ["true"]}`, 404, 403},
		"GET /clusters/{name}/changes":                   {forReader, "ours", "", 404, 200},
		"POST /clusters/{name}/changes":                  {forMember, "ours", `{"kind": "delete"}`, 404, 403},
		"GET /clusters/{name}/changes/{number}":          {forReader, "ours", "", 404, 200},
		"POST /clusters/{name}/changes/{number}/cancel":  {forMember, "ours", "", 404, 403},
		"GET /image-ids/{name}":                          {forReader, "ours", "", 404, 200},
		"GET /image/v2/schemas/image":                    {forReader, "", "", 200, 200},
		"GET /image/v2/schemas/images":                   {forReader, "", "", 200, 200},
		"GET /image/v2/images":                           {forReader, "", "", 200, 200},
		"POST /image/v2/images":                          {forMember, "", `{"owner": "default"}`, 403, 403},
		"GET /image/v2/images/{id}":                      {forReader, "", "", 404, 200},
		"PATCH /image/v2/images/{id}":                    {forMember, "", "[]", 404, 403},
		"DELETE /image/v2/images/{id}":                   {forMember, "", "", 404, 403},
		"GET /image/v2/images/{id}/file":                 {forReader, "", "", 404, 200},
		"PUT /image/v2/images/{id}/file":                 {forMember, "", "{}", 404, 403},
		"PUT /image/v2/images/{id}/repair":               {forMember, "", "{}", 404, 403},
		"PUT /image/v2/images/{id}/tags/{tag}":           {forMember, "", "", 404, 403},
		"DELETE /image/v2/images/{id}/tags/{tag}":        {forMember, "", "", 404, 403},
		"POST /image/v2/images/{id}/actions/{action}":    {forMember, "", "", 404, 403},
		"GET /image/v2/images/{id}/container-format":     {forReader, "", "", 404, 200},
		"PUT /image/v2/images/{id}/container-format":     {forMember, "", "{}", 404, 403},
		"POST /clusters/{name}/logs/follow":              {forReader, "ours", "{}", 404, 200},
		"GET /notifications":                             {forReader, "", "", 200, 200},
		"GET /secrets":                                   {forReader, "", "", 200, 200},
		"PUT /secrets/{name}":                            {forMember, "theirs", "{}", 200, 403},
		"DELETE /secrets/{name}":                         {forMember, "ours", "", 404, 403},
		"GET /clouds":                                    {forReader, "", "", 200, 200},
		"PUT /clouds/{name}":                             {forMember, "theirs", "{}", 422, 403},
		"POST /clouds/{name}/checks":                     {forMember, "ours", "{}", 404, 403},
		"DELETE /clouds/{name}":                          {forMember, "ours", "", 404, 403},
		"GET /rotations":                                 {forAdmin, "", "", 403, 403},
		"POST /rotations/key":                            {forAdmin, "", "", 403, 403},
		"POST /rotations/ca":                             {forAdmin, "", `{"step": "trust"}`, 403, 403},
		"GET /deliveries":                                {forReader, "", "", 200, 200},
		"POST /notifications/{name}/test":                {forAdmin, "ours", "", 403, 403},
		"DELETE /notifications/{name}":                   {forAdmin, "ours", "", 403, 403},
		"GET /clusters/{name}/health":                    {forReader, "ours", "", 404, 200},
		"GET /prometheus/targets":                        {forReader, "", "", 200, 200},
		"GET /backups":                                   {forReader, "", "", 200, 200},
		"GET /backups/{id}":                              {forReader, "", "", 404, 404},
		"GET /backups/{id}/data":                         {forMember, "", "", 404, 403},
		"POST /backups/{id}/verify":                      {forMember, "", "", 404, 403},
		"DELETE /backups/{id}":                           {forMember, "", "", 404, 403},
		"POST /clusters/{name}/backups":                  {forMember, "ours", "", 404, 403},
		"POST /clusters/{name}/backups/import":           {forMember, "ours", "{}", 422, 403},
		"GET /volumes":                                   {forReader, "", "", 200, 200},
		"DELETE /volumes/{name}":                         {forMember, "ours", "", 404, 403},
		"POST /volumes/{name}/snapshots":                 {forMember, "ours", "{}", 404, 403},
		"GET /snapshots":                                 {forReader, "", "", 200, 200},
		"DELETE /snapshots/{name}":                       {forMember, "ours", "", 404, 403},
		"GET /plugins":                                   {forReader, "", "", 200, 200},
		"GET /plugins/{name}":                            {forReader, "bare", "", 200, 200},
		"POST /plugins/{name}/check":                     {forMember, "bare", "", 200, 403},
		"POST /plugins/{name}/convert":                   {forReader, "zookeeper", `{"name": "c", "file": ` + file + `}`, 200, 200},
		"GET /flavors":                                   {forReader, "", "", 200, 200},
		"POST /flavors":                                  {forAdmin, "", "{}", 403, 403},
		"DELETE /flavors/{name}":                         {forAdmin, "1", "", 403, 403},
		"GET /templates":                                 {forReader, "", "", 200, 200},
		"GET /templates/{name}":                          {forReader, "ours", "", 404, 200},
		"GET /templates/{name}/files":                    {forReader, "ours", "", 404, 200},
		"POST /templates/{name}/copies":                  {forMember, "ours", `{"name": "x"}`, 404, 403},
		"DELETE /templates/{name}":                       {forMember, "ours", "", 404, 403},
		"POST /default-templates/deletions":              {forAdmin, "", "{}", 403, 403},
		"POST /template-syncs":                           {forAdmin, "", "{}", 403, 403},
		"GET /template-syncs/{name}":                     {forAdmin, "x", "", 403, 403},
		"GET /template-schedules":                        {forAdmin, "", "", 403, 403},
		"POST /template-schedules":                       {forAdmin, "", "{}", 403, 403},
		"DELETE /template-schedules/{name}":              {forAdmin, "x", "", 403, 403},
		"GET /hooks":                                     {forReader, "", "", 200, 200},
		"DELETE /hooks/{name}":                           {forMember, "ours", "", 404, 403},
		"GET /clusters/{name}/hooks/{stage}":             {forReader, "ours", "", 404, 200},
		"GET /clusters/{name}/script-logs":               {forReader, "ours", "", 404, 200},
		"GET /hosts":                                     {forReader, "", "", 200, 200},
		"POST /hosts":                                    {forAdmin, "", fmt.Sprintf(`{"hosts": [{"name": "h", "ssh": {"address": "127.0.0.1", "port": %d, "user": "u", "ssh_agent": true}}]}`, port), 403, 403},
		"GET /audit":                                     {forReader, "", "", 200, 200},
		"GET /changes":                                   {forReader, "", "", 200, 200},
		"GET /clusters/{name}/changes/{number}/plan":     {forPlanner, "ours", "", 404, 403},
		"POST /clusters/{name}/changes/{number}/approve": {forMember, "ours", "{}", 404, 403},
		"POST /clusters/{name}/changes/{number}/reject":  {forMember, "ours", "{}", 404, 403},
		"POST /hosts/{name}/edits":                       {forMember, "ours", "{}", 404, 403},
		"POST /hosts/{name}/clean":                       {forMember, "ours", "", 404, 403},
		"DELETE /hosts/{name}":                           {forMember, "ours", "", 404, 403},
		"POST /host-checks":                              {forMember, "", `{"hosts": ["ours"]}`, 404, 403},
		"POST /host-upgrades":                            {forMember, "", `{"hosts": ["ours"]}`, 404, 403},
		"POST /job-files/{name}":                         {forMember, "a", "{}", 200, 403},
		"POST /jobs":                                     {forMember, "", `{"cluster": "ours", "files": [{"name": "a", "text": "true"}]}`, 404, 403},
		"GET /jobs":                                      {forReader, "", "", 200, 200},
		"GET /jobs/{id}":                                 {forReader, "", "", 404, 200},
		"GET /jobs/{id}/output":                          {forReader, "", "", 404, 200},
		"POST /jobs/{id}/cancel":                         {forMember, "", "", 404, 403},
		"DELETE /jobs/{id}":                              {forMember, "", "", 404, 403},
		"POST /dashboard-links":                          {forReader, "", "", 200, 200},
		"GET /job-library":                               {forReader, "", "", 200, 200},
		"GET /tokens":                                    {forAdmin, "", "", 403, 403},
		"POST /tokens":                                   {forAdmin, "", "{}", 403, 403},
		"DELETE /tokens/{name}":                          {forAdmin, "reader", "", 403, 403},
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
	p.ok("job", "submit", "ours", p.file("hush.sh", "echo hush"))
	job := decode[[]wire.Job](p, "job", "list")[0]
	hangsUp := httptest.NewServer(http.NotFoundHandler())
	defer hangsUp.Close()
	port := hangsUp.Listener.Addr().(*net.TCPAddr).Port
	ourHost := host.Host{Project: wire.DefaultProject, Spec: host.Spec{Name: "ours", Labels: map[string]string{"rack": "hush"}}}
	ourHost.SSH.Address, ourHost.SSH.Port, ourHost.SSH.User = "127.0.0.1", port, "u"
	require.NoError(t, p.store().SaveHost(t.Context(), ourHost, host.PrivateKeys{}))
	as := func(name string, flags ...string) client.Client {
		return client.Client{URL: p.status().APIURL, Token: strings.TrimSpace(p.ok(append([]string{"token", "create", name}, flags...)...).stdout)}
	}
	expired := as("expired", "--role", "admin", "--expires", "1s")
	stranger, reader := as("stranger", "--project", "other"), as("reader", "--role", "reader")
	planner := as("planner", "--role", "planner")
	testkit.Await(t, "the token has expired", func() bool {
		status, _ := answer(t, expired, http.MethodGet, "/status", "")
		return status != http.StatusOK
	})
	table := accessTable(port)

	specification, err := client.Get[struct{ Paths map[string]map[string]any }](t.Context(), reader, "/openapi.json")
	require.NoError(t, err)
	var routes []string
	for path, methods := range specification.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+strings.TrimPrefix(path, wire.APIPrefix))
		}
	}
	require.ElementsMatch(t, routes, slices.Collect(maps.Keys(table)), "every route needs a row")

	intruder := client.Client{URL: stranger.URL, Token: stranger.Token, Project: wire.DefaultProject}
	try := func(who client.Client, route string) (int, string) {
		row := table[route]
		filled := strings.NewReplacer("/jobs/{id}", "/jobs/"+job.ID, "{name}", row.name, "{number}", "1",
			"{stage}", "pre", "{id}", ours.ID, "{tag}", "t", "{action}", "reactivate")
		method, path, _ := strings.Cut(filled.Replace(route), " ")
		return answer(t, who, method, path, row.body)
	}
	tryAs := func(role string, who client.Client, route string) {
		status, text := try(who, route)
		keptOffLocalNodes := role == forMember && strings.HasPrefix(text, "nodes of the local provider")
		if !slices.Contains(rolesFrom(table[route].least), role) || keptOffLocalNodes {
			assert.Equal(t, http.StatusForbidden, status, "a %s's %s: %s", role, route, text)
		} else {
			assert.NotContains(t, []int{401, 403, 500}, status, "a %s's %s: %s", role, route, text)
		}
	}
	// The stranger's log names whatever the stranger has asked for, so it is read first.
	_, text := try(stranger, "GET /audit")
	assert.NotContains(t, text, "ours")
	for route, row := range table {
		status, text := try(stranger, route)
		assert.Equal(t, row.stranger, status, "a stranger's %s: %s", route, text)
		assert.NotRegexp(t, `hush|ours-n-001|"name":"ours"`, text, route)
		status, text = try(reader, route)
		assert.Equal(t, row.reader, status, "a reader's %s: %s", route, text)
		tryAs(forPlanner, planner, route)
		status, _ = try(intruder, route)
		assert.Equal(t, http.StatusForbidden, status, route)
		status, text = try(expired, route)
		assert.Equal(t, http.StatusUnauthorized, status, route)
		assert.Contains(t, text, "expired", route)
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

	// These calls take effect, so they come last, and those that delete come last among them.
	slices.Sort(routes)
	slices.Reverse(routes)
	member, admin := as("member"), as("second-admin", "--role", "admin")
	for _, route := range routes {
		tryAs(forMember, member, route)
		tryAs(forAdmin, admin, route)
	}
}
