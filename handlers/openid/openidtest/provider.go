// Package openidtest runs an OpenID Connect provider on loopback. The protocol is ZITADEL's implementation, which checks
// the client's secret, the redirect URL, the code and PKCE. This package adds only the accounts and a login page.
package openidtest

import (
	"crypto/sha256"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/onset-engine/onset/handlers/openid"
)

// The clients that every provider knows.
const (
	ClientID       = "onset"
	ClientSecret   = "a secret with + and & in it"
	PublicClientID = "onset-public" // has no secret
)

// loginPath is where ZITADEL's example storage sends a person to log in.
const loginPath = "/login/username"

// Provider is a running provider. Its issuer is its URL.
type Provider struct {
	*store
	URL string

	t    *testing.T
	down atomic.Bool
}

// New starts a provider that has no accounts, and that sends people back to no URL until AllowRedirect is called.
func New(t *testing.T) *Provider {
	mux := http.NewServeMux()
	p := &Provider{store: newStore(), t: t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			panic(http.ErrAbortHandler)
		}
		mux.ServeHTTP(w, r)
	}))
	p.URL = "http://" + server.Listener.Addr().String()
	protocol, err := op.NewProvider(&op.Config{
		CryptoKey: sha256.Sum256([]byte(p.URL)), CodeMethodS256: true, AuthorizationResponseIssParameterSupported: true,
		SupportedScopes: []string{"openid", "profile", "email", groupsScope},
	}, p.store, op.StaticIssuer(p.URL), op.WithAllowInsecure())
	require.NoError(t, err)
	mux.Handle("/", protocol)
	mux.HandleFunc("GET "+loginPath, showLogin)
	mux.HandleFunc("POST "+loginPath, func(w http.ResponseWriter, r *http.Request) {
		request := r.FormValue("request")
		_ = p.CheckUsernamePassword(r.FormValue("subject"), "", request) // after a failure, the callback answers with an error
		http.Redirect(w, r, op.AuthCallbackURL(protocol)(op.ContextWithIssuer(r.Context(), p.URL), request), http.StatusSeeOther)
	})
	server.Start()
	t.Cleanup(server.Close)
	return p
}

func showLogin(w http.ResponseWriter, r *http.Request) {
	_, _ = fmt.Fprintf(w, `<!DOCTYPE html><title>Provider</title><form method="post"><input type="hidden" name="request" value="%s">
		<label>Who are you? <input name="subject"></label><button>Log in</button></form>`, html.EscapeString(r.FormValue("authRequestID")))
}

// Config returns the settings of the client that has a secret.
func (p *Provider) Config() openid.Config {
	return openid.Config{Issuer: p.URL, ClientID: ClientID, ClientSecret: ClientSecret}
}

// SetDown makes the provider drop every connection, or answer again.
func (p *Provider) SetDown(down bool) { p.down.Store(down) }

// LogIn does what a browser does at the provider, and returns the URL that the provider sends the browser back to. If no
// account has the subject, that URL has an error in place of a code.
func (p *Provider) LogIn(authURL, subject string) *url.URL {
	p.t.Helper()
	login := p.redirectOf(browser.Get(authURL))
	require.Equal(p.t, loginPath, login.Path, "the provider refused the request: %s", login)
	callback := p.redirectOf(browser.PostForm(login.String(), url.Values{"request": {login.Query().Get("authRequestID")}, "subject": {subject}}))
	return p.redirectOf(browser.Get(callback.String()))
}

var browser = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (p *Provider) redirectOf(response *http.Response, err error) *url.URL {
	p.t.Helper()
	require.NoError(p.t, err)
	defer response.Body.Close()
	target, err := response.Location()
	require.NoError(p.t, err, "%s answered %s", response.Request.URL, response.Status)
	return target
}
