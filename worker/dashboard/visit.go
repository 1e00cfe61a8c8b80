package dashboard

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// visit is one request of someone who is logged in.
type visit struct {
	service.Service
	ctx context.Context
	r   *http.Request
	who service.Caller
	// tail is what a page that follows some output has gathered. It lasts as long as the page's stream.
	tail    *tail
	explain func(error) *wire.Error
}

// page is what a route answers with.
type page struct {
	// template names a file of pages/, and section the entry of the main menu.
	template, section string
	title             string
	data              any
	// every is how often the page is rendered again for its stream, or 0 if it stays as it is.
	every    time.Duration
	status   int
	redirect string
}

// How often pages look for news.
const (
	often      = 250 * time.Millisecond
	regularly  = time.Second
	sometimes  = 3 * time.Second
	rowsOnPage = 50
)

func (v *visit) name() string { return v.r.PathValue("name") }

func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

func (v *visit) base() string { return projectsPath + url.PathEscape(v.who.Project) + "/" }

// goTo takes a path within the project.
func (v *visit) goTo(path string) page { return page{redirect: v.base() + path} }

func (v *visit) has(role string) bool { return v.who.Require(role) == nil }

func (s *site) handle(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Service: s.Service, ctx: r.Context(), r: r, tail: &tail{}, explain: s.Explain}
		if r.Header.Get("Accept") == eventStream && r.Method == http.MethodGet {
			s.stream(w, v, route)
			return
		}
		s.write(w, v, s.visit(v, route))
	})
}

// visit finds who is asking, each time anew, and has the route answer.
func (s *site) visit(v *visit, route route) (shown page) {
	var err error
	if v.who, err = s.Service.Sessions.Authenticate(v.ctx, secretOf(v.r), v.r.PathValue("project")); err != nil {
		return s.failure(v, err)
	}
	limiter, _ := s.limiters.LoadOrStore(v.who.Name, rate.NewLimiter(requestsPerSecond, 2*requestsPerSecond))
	if !v.tail.isStreaming && !limiter.(*rate.Limiter).Allow() {
		return s.failure(v, &wire.Error{Status: http.StatusTooManyRequests, Message: "this token asks for too many pages; slow down"})
	}
	if v.r.Method != http.MethodPost {
		return s.show(v, route)
	}
	if err := readForm(v.r); err != nil {
		return s.failure(v, err)
	}
	call := service.Call{Action: route.action, Target: cmp.Or(v.name(), v.r.PathValue("id")), From: v.r.RemoteAddr}
	err = s.Service.Audit.Record(v.ctx, v.who, call, func(recording context.Context) string {
		v.ctx = recording
		shown = s.show(v, route)
		return wire.OutcomeOf(shown.status)
	})
	if err != nil {
		return s.failure(v, err)
	}
	return shown
}

func readForm(r *http.Request) error {
	// ParseMultipartForm would call ParseForm, and drop its error.
	err := cmp.Or(r.ParseForm(), r.ParseMultipartForm(maxBodyBytes))
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return problem.New("the form cannot be read, or is larger than 8 MiB", "send less")
	}
	return nil
}

func (s *site) show(v *visit, route route) page {
	shown, err := route.show(v)
	if err != nil {
		service.NoteRefusal(v.ctx, err)
		return s.failure(v, err)
	}
	return shown
}

// failure goes on being refreshed if it is about a page that may come to exist, or a control plane that may come back.
func (s *site) failure(v *visit, err error) page {
	refusal := s.Explain(err)
	if refusal.Status == http.StatusUnauthorized {
		back := url.Values{}
		if v.r.Method == http.MethodGet {
			back.Set("next", v.r.URL.RequestURI())
		}
		return page{redirect: loginPath + "?" + back.Encode()}
	}
	shown := page{template: "error", title: http.StatusText(refusal.Status), data: refusal, status: refusal.Status}
	if v.r.Method == http.MethodGet && (v.tail.isStreaming || refusal.Status >= http.StatusInternalServerError) {
		shown.every = sometimes
	}
	return shown
}

// pager is a place in a long list.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// skip says how many rows come before the page that is asked for.
func (v *visit) skip() int {
	const lastPage = 100_000
	number, _ := strconv.Atoi(v.query("page"))
	return (min(max(number, 1), lastPage) - 1) * rowsOnPage
}

func (v *visit) pager(total int) pager {
	skip := v.skip()
	p := pager{First: min(skip+1, total), Last: min(skip+rowsOnPage, total), Total: total}
	number := skip/rowsOnPage + 1
	if number > 1 {
		p.Previous = v.with("page", strconv.Itoa(number-1))
	}
	if p.Last < total {
		p.Next = v.with("page", strconv.Itoa(number+1))
	}
	return p
}

// with is this page's address with another value for a parameter.
func (v *visit) with(name, value string) string {
	query := v.r.URL.Query()
	query.Set(name, value)
	return v.r.URL.EscapedPath() + "?" + query.Encode()
}

// paged cuts a list down to the page that is asked for. That is a copy, so that the rest can be freed.
func paged[T any](v *visit, all []T) ([]T, pager) {
	p := v.pager(len(all))
	rows := all[min(v.skip(), len(all)):p.Last]
	return slices.Clone(rows), p
}

// data holds the values that a page's template uses, by name.
type data = map[string]any
