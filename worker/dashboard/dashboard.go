// Package dashboard serves Caravan's pages for browsers. They are rendered here, from what the service says, and hold no rules of their own.
package dashboard

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"caravan/internal/service"
	"caravan/internal/wire"
)

const (
	projectsPath = wire.DashboardPrefix + "/projects/"
	maxBodyBytes = 8 << 20
	// securityPolicy allows no inline script or style, and nothing from elsewhere.
	securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"
	requestsPerSecond = 100
)

// Server holds what the dashboard works with.
type Server struct {
	Service service.Service
	// Explain gives an error its status and its words.
	Explain func(error) *wire.Error
}

// site is a running dashboard.
type site struct {
	Server
	// limiters maps the names of tokens to their *rate.Limiter.
	limiters sync.Map
	streams  atomic.Int64
}

// New returns the handler of all under wire.DashboardPrefix.
func New(server Server) http.Handler {
	s := &site{Server: server}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+staticPath+"{name}", serveStatic)
	mux.HandleFunc("GET "+loginPath, s.showLogin)
	mux.HandleFunc("POST "+loginPath, s.logIn)
	mux.HandleFunc("POST "+wire.DashboardPrefix+"/logout", s.logOut)
	mux.Handle("GET "+wire.DashboardPrefix+"/{$}", s.handle(route{show: home}))
	mux.Handle("/", s.handle(route{show: func(*visit) (page, error) { return page{}, service.NotFoundError{Message: "there is no such page"} }}))
	for _, r := range routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		mux.Handle(method+" "+projectsPath+"{project}/"+path, s.handle(r))
	}
	guarded := http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxBodyBytes))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", securityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

// route is a page, or what a form is sent to.
type route struct {
	pattern string
	// action names a POST in the audit log, as the API's operation that does the same.
	action string
	show   func(*visit) (page, error)
}

func routes() []route {
	const cluster = "clusters/{name}/"
	const change = cluster + "changes/{uid}/{number}"
	all := []route{
		{"GET {$}", "", (*visit).fleet},
		{"GET clusters/{name}", "", (*visit).overview},
		{"GET " + cluster + "nodes", "", (*visit).nodes},
		{"GET " + cluster + "health", "", (*visit).health},
		{"GET " + cluster + "logs", "", (*visit).logs},
		{"GET " + cluster + "settings", "", (*visit).settings},
		{"GET " + cluster + "revisions", "", (*visit).revisions},
		{"GET " + cluster + "changes", "", (*visit).changes},
		{"GET " + cluster + "backups", "", oneAtATime((*visit).backups)},
		{"GET " + cluster + "jobs", "", (*visit).clusterJobs},
		{"GET " + cluster + "scripts", "", (*visit).scriptRuns},
		{"GET " + cluster + "operations", "", (*visit).operations},
		{"GET " + cluster + "back-up", "", (*visit).offerBackup},
		{"POST " + cluster + "back-up", "take-backup", (*visit).takeBackup},
		{"GET " + change, "", (*visit).change},
		{"POST " + change + "/cancel", "cancel-change", (*visit).cancelChange},
		{"POST " + change + "/approve", "approve-change", (*visit).approveChange},
		{"POST " + change + "/reject", "reject-change", (*visit).rejectChange},
		{"GET new", "", (*visit).newCluster},
		{"POST new/convert", "convert", (*visit).convert},
		{"GET jobs", "", (*visit).jobs},
		{"GET jobs/{id}", "", (*visit).job},
		{"POST jobs/{id}/cancel", "cancel-job", (*visit).cancelJob},
		{"GET templates", "", (*visit).templates},
		{"GET templates/{id}", "", (*visit).template},
		{"POST templates/{id}/copy", "copy-template", (*visit).copyTemplate},
		{"GET images", "", (*visit).images},
		{"GET images/{id}", "", (*visit).image},
		{"GET scripts", "", (*visit).scripts},
		{"GET machines", "", oneAtATime((*visit).machines)},
		{"GET audit", "", (*visit).audit},
		{"GET reactor", "", (*visit).reactor},
		{"GET reactor/events", "", (*visit).events},
		{"POST reactor/pause", "pause-reactor", pauseReactor(true)},
		{"POST reactor/resume", "resume-reactor", pauseReactor(false)},
	}
	for _, form := range slices.Concat(clusterForms(), fileForms()) {
		all = append(all, route{"GET " + form.path, "", form.serve}, route{"POST " + form.path, form.action, form.serve})
	}
	return all
}

// oneAtATime is for a page that reads a long list whole. Hundreds of open pages would otherwise each hold a copy at once.
func oneAtATime(show func(*visit) (page, error)) func(*visit) (page, error) {
	var turn sync.Mutex
	return func(v *visit) (page, error) {
		turn.Lock()
		defer turn.Unlock()
		return show(v)
	}
}

// home leads to the session's project, or to the one that an admin asks for.
func home(v *visit) (page, error) {
	return page{redirect: projectsPath + url.PathEscape(cmp.Or(v.query("project"), v.who.Project)) + "/"}, nil
}
