package people_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/handlers/auth"
)

// behindTLS starts a company that is reached through a TLS proxy, under a path. The proxy's name is localhost and the
// provider's is 127.0.0.1, so a browser takes them for two sites.
func behindTLS(t *testing.T) (_ company, publicURL string) {
	front := httptest.NewUnstartedServer(nil)
	t.Cleanup(front.Close)
	publicURL = "https://" + strings.Replace(front.Listener.Addr().String(), "127.0.0.1", "localhost", 1) + "/onset"
	c := newCompany(t, func(e *enginetest.Engine) { e.Config.PublicURL = publicURL })
	c.provider.AllowRedirect(publicURL + auth.SSOCallbackPath)
	node, err := url.Parse(c.URL)
	require.NoError(t, err)
	front.Config.Handler = http.StripPrefix("/onset", httputil.NewSingleHostReverseProxy(node))
	front.StartTLS()
	return c, publicURL
}

func TestExtra_InChromiumSingleSignOnWorksBehindATLSProxy(t *testing.T) {
	c, publicURL := behindTLS(t)
	b := web.New(t, c.Engine)
	b.Through(publicURL)
	b.Resize(web.Phone)
	logIn := func() {
		b.Sees("Who are you?")
		b.Load(web.Fill("subject", "ana"), web.Press("Log in"))
	}

	b.Open("/members/sso")
	b.Inspect("sign-in")
	b.Do(web.Press("Use single sign-on"))
	logIn()

	b.Sees(publicURL + "/sso/callback")
	require.ElementsMatch(t, []string{"__Host-onset_session", "__Host-onset_sign_in", "__Host-onset_workspace"}, b.SecureCookies())
	require.Empty(t, web.Read[string](b, `document.cookie`))
	b.Do(web.Press("Give a group a role"), web.Fill("group", "auditors"), web.Fill("role", "auditor"))
	b.Load(web.Press("Save"))
	b.Sees("The group auditors now has the role auditor")
	for _, path := range []string{"/members", "/members/hosts", "/me", "/members/sso"} {
		b.Open(path)
		b.Inspect(strings.ReplaceAll(path[1:], "/", "-"))
	}

	b.Open("/members/hosts")
	c.Clock.Advance(12 * time.Hour)
	b.Do(web.Fill("reach", "listed"), web.Press("Save"))
	b.Sees("Use single sign-on")
	require.False(t, c.Get("/v1/workspace").Get("member_hosts").Exists(), "an expired session changes nothing")
	b.Do(web.Press("Use single sign-on"))
	logIn()
	require.Equal(t, publicURL+"/members/hosts", web.Read[string](b, `location.href`))
	b.Sees("Your unsaved changes are back")
	b.Load(web.Press("Save"))
	require.Equal(t, "[]", c.Get("/v1/workspace").Get("member_hosts").Raw)

	b.Open("/me")
	b.Do(web.Press("Link another account"), web.Confirm())
	logIn()
	b.Sees("You sign in at the identity provider")
}
