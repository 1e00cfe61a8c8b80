package dashboard

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"caravan/agent/protocol"
	"caravan/internal/service"
	"caravan/internal/wire"
)

const staticPath = wire.DashboardPrefix + "/static/"

//go:embed pages static
var files embed.FS

// pages has a set of templates for each file of pages/. Those of pages/shared/ are in every set.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Option("missingkey=error").Funcs(functions()).ParseFS(files, "pages/shared/*.html"))
	names, _ := fs.Glob(files, "pages/*.html")
	sets := map[string]*template.Template{}
	for _, name := range names {
		sets[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return sets
})

// frame is what the layout shows around a page.
type frame struct {
	Title, Section string
	// Base is the project's address, which links are relative to. Self is the page's own.
	Base, Self string
	Who        service.Caller
	IsLive     bool
	Content    template.HTML
}

func render(name, part string, values any) ([]byte, error) {
	var html bytes.Buffer
	err := pages()[name].ExecuteTemplate(&html, part, values)
	return html.Bytes(), err
}

// content is the part of a page that its stream replaces.
func (p page) content() ([]byte, error) { return render(p.template, "content", p.data) }

func (s *site) write(w http.ResponseWriter, v *visit, shown page) {
	if shown.redirect != "" {
		http.Redirect(w, v.r, shown.redirect, http.StatusSeeOther)
		return
	}
	html, err := shown.content()
	if err == nil {
		around := frame{Title: shown.title, Section: shown.section, Base: v.base(), Self: v.r.URL.RequestURI(), Who: v.who, IsLive: shown.every > 0}
		around.Content = template.HTML(html)
		html, err = render(shown.template, "layout", around)
	}
	if err != nil {
		slog.Error("cannot render a page", "page", shown.template, "error", err)
		http.Error(w, "the page cannot be shown; see the worker's log", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(shown.status, http.StatusOK))
	_, _ = w.Write(html)
}

// serveStatic has browsers ask each time whether a file has changed, so that an upgrade shows at once.
func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", `"`+protocol.Digest(content)+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
