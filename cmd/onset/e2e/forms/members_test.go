package forms_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/access"
)

func TestAMemberStartsAFormWithoutFields(t *testing.T) {
	o := newOffice(t)
	member, v := o.add("clerk", "member"), o.visitor()
	saved := o.OK("PUT /v1/triggers/prüfung", trigger("form"))
	path := o.path(saved.Text("url"))
	require.JSONEq(t, `[]`, saved.Get("outputs").Raw)

	require.Equal(t, path, v.signIn(v.get(path).leadsTo(), "clerk", password).leadsTo())
	sent := v.get(v.submit(v.get(path), "").leadsTo())

	require.Contains(t, sent.words(), "Thank you")
	require.Equal(t, []string{`{}`}, o.inputs())
	require.Equal(t, member, o.Runs().Text("items.0.member"))
}

func TestTheListHoldsWhatTheMemberCanStart(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	o.form()
	o.link()
	o.OK("PUT /v1/triggers/off", trigger("form", `"enabled":false`))
	o.OK("PUT /v1/triggers/own", trigger("form", `"per_member":true`))
	v, clerk := o.signedIn("clerk"), o.as("clerk")

	require.Equal(t, "Forms clerk · default Sign out Forms Ask for help request Console", v.get("/forms").words())
	require.Equal(t, []string{"request"}, clerk.Get("/v1/forms").Texts("items.#.name"))
	for _, name := range []string{"ask", "off", "unknown", "%00%ff"} {
		require.Equal(t, http.StatusNotFound, v.get("/forms/"+name).Status, name)
	}
	require.Contains(t, v.get("/forms/own").words(), "Your setup is off")

	clerk.OK("PUT /v1/workflows/intake/setup", "{}")
	require.Contains(t, v.get("/forms").Body, `href="/forms/own"`)
	require.Equal(t, "/forms/own/sent", v.submit(v.get("/forms/own"), "").leadsTo())
}

func TestAViewerCannotUseForms(t *testing.T) {
	o := newOffice(t)
	o.add("onlooker", "viewer")
	path, v := o.form(), o.signedIn("onlooker")

	list := v.get("/forms")

	require.Equal(t, http.StatusForbidden, list.Status)
	require.Equal(t, http.StatusForbidden, v.send("POST", path, list.hidden().Encode()).Status)
	require.Empty(t, o.inputs())
}

func TestWhatRidesOnTheCookieNeedsThePagesToken(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	v, another := o.signedIn("clerk"), o.signedIn("clerk")

	for _, path := range []string{o.form(), o.link(`"audience":"members"`), "/sign-out"} {
		own, foreign := v.get("/forms").hidden().Encode(), another.get("/forms").hidden().Encode()
		require.Equal(t, http.StatusForbidden, v.send("POST", path, "").Status, path)
		require.Equal(t, http.StatusForbidden, v.send("POST", path, foreign).Status, path)
		require.Equal(t, http.StatusForbidden, v.send("POST", path, own, "Sec-Fetch-Site", "cross-site").Status, path)
	}

	require.Empty(t, o.inputs())
	require.Equal(t, http.StatusOK, v.get("/forms").Status)
	require.Equal(t, http.StatusUnauthorized, v.get("/v1/me").Status, "the API takes no cookie")
}

func TestSigningInNeedsThePagesToken(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	v := o.visitor()

	refused := v.submit(o.visitor().get("/sign-in"), "name=clerk&password="+password)

	require.Equal(t, http.StatusForbidden, refused.Status)
	require.Empty(t, o.Get("/v1/sessions").Texts("items"))
	require.Equal(t, "/forms", v.submit(refused, "name=clerk&password="+password).leadsTo())
}

func TestWrongPasswordsAreRefusedAlikeAndThenLimited(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	v := o.visitor()

	wrong := v.signIn("/sign-in", "clerk", "not the password")

	require.Equal(t, http.StatusUnprocessableEntity, wrong.Status)
	require.Equal(t, wrong.words(), v.signIn("/sign-in", "nobody", password).words())
	require.Contains(t, wrong.Body, `value="clerk"`)
	require.NotContains(t, wrong.Body, "not the password")
	limited, _ := untilLimited(t, func() page { return v.signIn("/sign-in", "clerk", "not the password") })
	require.NotEmpty(t, limited.Header.Get("Retry-After"))
}

func TestSigningInLeadsOnlyToLocalPaths(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	v := o.visitor()

	for _, next := range []string{"http://127.0.0.1:1/", "//127.0.0.1:1", `/\127.0.0.1:1`, "/\t/127.0.0.1:1", "/a\r\nA: b", "forms", ""} {
		answers := url.Values{"name": {"clerk"}, "password": {password}, "next": {next}}
		require.Equal(t, "/forms", v.submit(v.get("/sign-in"), answers.Encode()).leadsTo(), next)
	}
	require.Len(t, o.Get("/v1/sessions").Texts("items"), 1, "each sign-in ends the session that it replaces")
}

func TestACookieIsWorthlessOnceItsSessionEnds(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	leaving, staying, copied := o.signedIn("clerk"), o.signedIn("clerk"), o.visitor()
	const signIn = "/sign-in?next=%2Fforms"

	copied.cookies["onset_session"] = leaving.cookies["onset_session"]
	require.Equal(t, "/sign-in?workspace=default", leaving.send("POST", "/sign-out", leaving.get("/forms").hidden().Encode()).leadsTo())
	require.Empty(t, leaving.cookies["onset_session"])
	require.Equal(t, signIn, copied.get("/forms").leadsTo())

	require.Equal(t, http.StatusOK, staying.get("/forms").Status)
	o.Clock.Advance(access.SessionLife)
	require.Equal(t, signIn, staying.get("/forms").leadsTo())

	copied.cookies["onset_session"] = enginetest.OwnerKey
	require.Equal(t, signIn, copied.get("/forms").leadsTo(), "a key is no session")
}

func TestTheCookieAndThePathsFollowThePublicURL(t *testing.T) {
	for publicURL, want := range map[string]struct {
		cookie, prefix string
		secure         bool
	}{"": {"onset_session", "", false}, "https://127.0.0.1/onset/": {"__Host-onset_session", "/onset", true}} {
		t.Run(want.cookie, func(t *testing.T) {
			o := newOffice(t, func(e *enginetest.Engine) { e.Config.PublicURL = publicURL })
			o.add("clerk", "member")
			v := o.visitor()

			p := v.signIn("/sign-in", "clerk", password)

			c := p.cookies()[0]
			require.Equal(t, want.cookie, c.Name)
			require.Equal(t, want.secure, c.Secure)
			require.True(t, c.HttpOnly)
			require.Equal(t, http.SameSiteLaxMode, c.SameSite)
			require.Equal(t, want.prefix+"/forms", p.leadsTo())
			require.Contains(t, v.get("/forms").Body, `href="`+want.prefix+`/assets/onset.css`)
		})
	}
}

func TestEveryPageIsPrivateAndWithoutScript(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	link, v := o.link(contact), o.signedIn("clerk")

	for _, path := range []string{link, link + "/sent", "/f/never-made", o.form(), "/forms", "/sign-in"} {
		p := v.get(path)
		require.Equal(t, "text/html; charset=utf-8", p.Header.Get("Content-Type"), path)
		if isForm := path == link || path == o.form(); isForm {
			require.Equal(t, "private, no-cache", p.Header.Get("Cache-Control"), "Back brings back %s", path)
		} else {
			require.Equal(t, "no-store", p.Header.Get("Cache-Control"), path)
		}
		require.Equal(t, "no-referrer", p.Header.Get("Referrer-Policy"), path)
		require.Equal(t, "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'", p.Header.Get("Content-Security-Policy"), path)
		require.NotContains(t, p.Body, "<script", path)
	}
}
