package forms_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryShutLinkShowsTheSamePage(t *testing.T) {
	o := newOffice(t)
	link, v := o.link(contact), o.visitor()
	loaded, never := v.get(link), v.get("/f/never-made")
	never.Header.Del("Date")
	requireShut := func(why string, pages ...page) {
		for _, p := range pages {
			p.Header.Del("Date")
			require.Equal(t, http.StatusNotFound, p.Status, why)
			require.Equal(t, never.Body, p.Body, why)
			require.Equal(t, never.Header, p.Header, why)
		}
	}
	require.Contains(t, never.words(), "This form is not available")
	requireShut("wrong", v.get("/f/"), v.get(link[:len(link)-1]), v.get(link+"A"), v.get(link+"/more"), v.get("/f/Ag"+link[5:]))

	for _, change := range [][2]string{
		{"workflows/intake/pause", "workflows/intake/resume"}, {"triggers/ask/disable", "triggers/ask/enable"},
		{"workflows/intake/unpublish", "workflows/intake/publish"},
	} {
		o.OK("POST /v1/"+change[0], "")
		requireShut(change[0], v.get(link), v.get(link+"/sent"))
		require.Equal(t, never.Body, v.submit(loaded, "email=a").Body)
		o.OK("POST /v1/"+change[1], "")
		require.Equal(t, http.StatusOK, v.get(link).Status, change[1])
	}

	o.OK("POST /v1/triggers/ask/revoke-link", "")
	requireShut("revoked", v.get(link))
	require.Equal(t, never.Body, v.submit(loaded, "email=a").Body)
	require.Empty(t, o.inputs())
}

func TestRevokingKillsALinkOnEveryNodeAndAnEditDoesNotBringItBack(t *testing.T) {
	o := newOffice(t)
	link, elsewhere := o.link(contact), office{o.Peer(t), t}.visitor()
	require.Equal(t, http.StatusOK, elsewhere.get(link).Status)

	require.Empty(t, o.OK("POST /v1/triggers/ask/revoke-link", "").Text("url"))

	require.Equal(t, http.StatusNotFound, elsewhere.get(link).Status)
	require.Empty(t, o.link(contact, `"note":"edited"`))
	o.OK("DELETE /v1/triggers/ask", "")
	require.Equal(t, http.StatusOK, elsewhere.get(o.link(contact)).Status)
	require.Equal(t, http.StatusNotFound, elsewhere.get(link).Status)
}

func TestALinkIsManagedWhileItsWorkflowIsPaused(t *testing.T) {
	o := newOffice(t)
	first, v := o.link(contact), o.visitor()
	o.OK("POST /v1/workflows/intake/pause", "")

	require.Equal(t, first, o.path(o.Get("/v1/triggers/ask").Text("url")))
	o.OK("POST /v1/triggers/ask/revoke-link", "")
	second := o.path(o.OK("POST /v1/triggers/ask/renew-token", "").Text("url"))
	third := o.path(o.OK("POST /v1/triggers/ask/renew-token", "").Text("url"))
	o.OK("POST /v1/workflows/intake/resume", "")

	require.Equal(t, []int{404, 404, 200}, []int{v.get(first).Status, v.get(second).Status, v.get(third).Status})
}

func TestChangingTheAudienceKeepsTheAddress(t *testing.T) {
	o := newOffice(t)
	o.add("clerk", "member")
	link, v := o.link(contact), o.visitor()
	loaded := v.get(link)

	require.Equal(t, link, o.link(contact, `"audience":"members"`))

	signIn := v.get(link).leadsTo()
	require.Equal(t, "/sign-in?next=%2Ff%2F"+strings.TrimPrefix(link, "/f/")+"&workspace=default", signIn)
	require.Contains(t, v.submit(loaded, "email=stranger").words(), "Nothing was sent, and this page holds your answers.")
	require.Equal(t, link, v.signIn(signIn, "clerk", password).leadsTo())
	require.Equal(t, link+"/sent", v.submit(v.get(link), "email=member").leadsTo())
	require.Equal(t, []string{`{"email":"member"}`}, o.inputs())

	require.Equal(t, link, o.link(contact, `"audience":"anyone"`))
	require.Equal(t, http.StatusOK, o.visitor().get(link).Status)
}

func TestALinkForMembersAdmitsNoViewerAndNoOtherWorkspace(t *testing.T) {
	o := newOffice(t)
	link, outsider := o.link(contact, `"audience":"members"`), o.visitor()
	o.add("onlooker", "viewer")
	o.With(o.OK("POST /v1/workspaces", `{"name":"other"}`).Text("key")).OK("POST /v1/members", `{"name":"clerk","role":"admin","password":"`+password+`"}`)
	require.Equal(t, "/", outsider.submit(outsider.get("/sign-in"), "workspace=other&name=clerk&password="+password).leadsTo())

	require.Equal(t, http.StatusForbidden, o.signedIn("onlooker").get(link).Status)
	require.Contains(t, outsider.get(link).leadsTo(), "workspace=default")
}

func TestAnOpenFormIsNotToldWhoIsSignedIn(t *testing.T) {
	o := newOffice(t)
	member := o.add("clerk", "member")
	link, v := o.link(contact), o.signedIn("clerk")

	p := v.get(link)
	v.submit(p, "email=a")

	require.NotContains(t, p.words(), "clerk")
	require.Empty(t, o.Runs().Text("items.0.member"))
	require.Contains(t, o.Get("/v1/audit/export?actor=trigger:ask").Body, "run.")
	o.OK("DELETE /v1/members/"+member, "")
	require.Equal(t, link+"/sent", v.submit(v.get(link), "email=b").leadsTo(), "a dead cookie is no obstacle")
}

func TestOnlyAdminsMakeAndSeeLinks(t *testing.T) {
	o := newOffice(t)
	link := o.link(contact)
	for _, role := range []string{"member", "viewer", "auditor", "admin"} {
		o.add(role, role)
	}

	for _, role := range []string{"member", "viewer", "auditor"} {
		c := o.as(role)
		c.Refused(403, "forbidden", "PUT /v1/triggers/another", trigger("public_form"))
		c.Refused(403, "forbidden", "POST /v1/triggers/ask/renew-token", "")
		c.Refused(403, "forbidden", "POST /v1/triggers/ask/revoke-link", "")
		for _, path := range []string{"/v1/triggers/ask", "/v1/triggers", "/v1/forms/ask", "/v1/audit/export?payloads=true"} {
			require.NotContains(t, c.Send("GET "+path, "").Body, strings.TrimPrefix(link, "/f/"))
		}
	}
	require.Equal(t, link, o.path(o.as("admin").Get("/v1/triggers/ask").Text("url")))
}

func TestEachSetupHasALinkOfItsOwn(t *testing.T) {
	o := newOffice(t)
	require.Empty(t, o.link(contact, `"per_member":true`))
	ids := []string{o.add("first", "member"), o.add("second", "member")}
	first, second, v := o.as("first"), o.as("second"), o.visitor()
	firsts := o.path(first.OK("PUT /v1/workflows/intake/setup", "{}").Text("triggers.0.url"))
	seconds := o.path(second.OK("PUT /v1/workflows/intake/setup", "{}").Text("triggers.0.url"))
	statuses := func() []int { return []int{v.get(firsts).Status, v.get(seconds).Status} }

	v.submit(v.get(firsts), "email=a")
	v.submit(v.get(seconds), "email=b")

	require.Equal(t, ids, o.Runs().Texts("items.#.member|@reverse"))
	require.Equal(t, []string{"a"}, first.Runs().Texts("items.#.input.email"))
	first.OK("POST /v1/workflows/intake/setup/pause", "")
	require.Equal(t, []int{404, 200}, statuses())
	first.OK("POST /v1/workflows/intake/setup/resume", "")
	second.OK("DELETE /v1/workflows/intake/setup", "")
	second.OK("PUT /v1/workflows/intake/setup", "{}")
	require.Equal(t, []int{200, 404}, statuses())
	o.OK("POST /v1/triggers/ask/revoke-link", "")
	require.Equal(t, []int{404, 404}, statuses())
}
