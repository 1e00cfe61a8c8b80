package dashboard

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"caravan/internal/service"
	"caravan/internal/wire"
)

const loginPath = wire.DashboardPrefix + "/login"

// LinkPath is where the code of a one-time link is exchanged for a session.
func LinkPath(code string) string { return loginPath + "?code=" + code }

// cookieName has the port, since a browser gives the cookies of one control plane to all on that host.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "caravan_session" + port
}

func secretOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func setCookie(w http.ResponseWriter, r *http.Request, session service.Session) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: session.Secret, Expires: session.ExpiresAt, Path: wire.DashboardPrefix,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func (s *site) showLogin(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	// Another site must not log a visitor in as somebody else, and a HEAD must not use a link up.
	if code == "" || r.Method != http.MethodGet || strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") {
		s.askForToken(w, r, nil)
		return
	}
	who, err := s.Service.Sessions.Redeem(r.Context(), code)
	s.begin(w, r, who, err)
}

func (s *site) logIn(w http.ResponseWriter, r *http.Request) {
	who, err := s.Service.Tokens.Authenticate(r.Context(), strings.TrimSpace(r.PostFormValue("token")), "")
	s.begin(w, r, who, err)
}

func (s *site) begin(w http.ResponseWriter, r *http.Request, who service.Caller, refusal error) {
	if refusal != nil {
		s.askForToken(w, r, refusal)
		return
	}
	var session service.Session
	var failure error
	err := s.Service.Audit.Record(r.Context(), who, service.Call{Action: "log-in", From: r.RemoteAddr}, func(ctx context.Context) string {
		if session, failure = s.Service.Sessions.Begin(ctx, who); failure != nil {
			return wire.CallFailed
		}
		return wire.CallDone
	})
	if err := cmp.Or(err, failure); err != nil {
		s.askForToken(w, r, err)
		return
	}
	setCookie(w, r, session)
	http.Redirect(w, r, nextOf(r), http.StatusSeeOther)
}

// nextOf is the page that was asked for before the login. It is always one of the dashboard's.
func nextOf(r *http.Request) string {
	next, err := url.Parse(r.FormValue("next"))
	if err != nil || !strings.HasPrefix(path.Clean(next.Path), projectsPath) {
		return wire.DashboardPrefix + "/"
	}
	return (&url.URL{Path: next.Path, RawQuery: next.RawQuery}).String()
}

func (s *site) askForToken(w http.ResponseWriter, r *http.Request, refusal error) {
	values := data{"Next": nextOf(r), "Problem": ""}
	shown := page{template: "login", title: "Log in", data: values}
	if refusal != nil {
		explained := s.Explain(refusal)
		// What the API says of headers is of no use here.
		values["Problem"], _, _ = strings.Cut(explained.Message, "; send one")
		shown.status = explained.Status
	}
	s.write(w, &visit{r: r}, shown)
}

func (s *site) logOut(w http.ResponseWriter, r *http.Request) {
	if err := s.Service.Sessions.End(r.Context(), secretOf(r)); err != nil {
		s.askForToken(w, r, err)
		return
	}
	setCookie(w, r, service.Session{ExpiresAt: time.Unix(1, 0)})
	http.Redirect(w, r, loginPath, http.StatusSeeOther)
}
