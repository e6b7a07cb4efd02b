package people_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/handlers/auth"
	"github.com/onset-engine/onset/handlers/openid"
	"github.com/onset-engine/onset/handlers/openid/openidtest"
)

// company is an engine with an identity provider. Its groups ops and finance have roles in the default workspace, and
// ana is in ops.
type company struct {
	*enginetest.Engine
	provider *openidtest.Provider
}

func newCompany(t *testing.T, options ...func(*enginetest.Engine)) company {
	c := company{provider: openidtest.New(t)}
	c.Engine = newEngine(t, append(options, signingInAt(c.provider))...)
	c.provider.AllowRedirect(c.URL + auth.SSOCallbackPath)
	c.provider.Put(openidtest.Person("ana", "ops"))
	c.OK("PATCH /v1/workspace", `{"sso_groups":{"ops":"admin","finance":"viewer"}}`)
	return c
}

func signingInAt(provider *openidtest.Provider) func(*enginetest.Engine) {
	return func(e *enginetest.Engine) {
		var err error
		e.Config.SignIn.Provider, err = openid.New(provider.Config())
		require.NoError(e.T, err)
	}
}

func withoutPasswords(e *enginetest.Engine) { e.Config.SignIn.NoPasswords = true }

// restartWith starts the node again with another setting. The node then has another port.
func (c company) restartWith(option func(*enginetest.Engine)) {
	option(c.Engine)
	c.Restart()
	c.provider.AllowRedirect(c.URL + auth.SSOCallbackPath)
}

// leave begins a sign-in and logs in at the provider. It returns the path that the provider sends the visitor back to.
func (c company) leave(v *web.Visitor, subject, form string) string {
	return c.provider.LogIn(v.BeginSSO(form), subject).RequestURI()
}

// try signs in with a new browser, and returns the callback's reply.
func (c company) try(subject, workspace string) (*web.Visitor, enginetest.Reply) {
	v := web.NewVisitor(c.Engine)
	return v, v.Page(c.leave(v, subject, "workspace="+workspace))
}

func (c company) enter(subject, workspace string) enginetest.Client {
	v, reply := c.try(subject, workspace)
	require.Equal(c.T, 303, reply.Status, reply.Body)
	return sessionOf(v)
}

// link links the visitor's member to a subject, and returns the callback's reply.
func (c company) link(v *web.Visitor, subject string) enginetest.Reply {
	v.Page("/me")
	return v.Page(c.provider.LogIn(v.Act("/me/link", "").Header.Get("HX-Redirect"), subject).RequestURI())
}

func (c company) members() []string { return c.Get("/v1/members").Texts("items.#.[name,role,sso]") }

func sessionOf(v *web.Visitor) enginetest.Client { return v.With(v.Cookies["onset_session"]) }

func TestSingleSignOnAddsAMemberOnceAndLeadsToThePageThatWasAskedFor(t *testing.T) {
	c := newCompany(t)
	v := web.NewVisitor(c.Engine)

	callback := c.leave(v, "ana", "next="+url.QueryEscape("/runs?status=failed"))

	require.Equal(t, "/runs?status=failed", v.Page(callback).Header.Get("Location"))
	require.Equal(t, "/", v.Page(callback).Header.Get("Location"), "Back leads to no error")
	require.Equal(t, sessionOf(v).Get("/v1/me").Text("id"), c.enter("ana", "default").Get("/v1/me").Text("id"))
	require.Equal(t, []string{`["ana","admin",true]`}, c.members())
	require.Equal(t, []string{"onset:sso"}, c.Get("/v1/audit/events?type=member.linked").Texts("items.#.actor"))
}

func TestAnAccountAtTheProviderLetsNobodyIn(t *testing.T) {
	c := newCompany(t)
	newWorkspace(c.Client, "sales")
	c.provider.Put(openidtest.Person("guest", "chess"))
	c.provider.Put(openidtest.Account{Subject: "claimless"})

	for _, try := range [][2]string{{"guest", "default"}, {"claimless", "default"}, {"ana", "sales"}, {"ana", "nowhere"}} {
		v, reply := c.try(try[0], try[1])
		require.Equal(t, 403, reply.Status, try)
		require.Contains(t, reply.Body, "none of your groups has a role in the workspace", try)
		require.Empty(t, v.Cookies["onset_session"])
	}
	_, denied := c.try("unknown to the provider", "default")

	require.Contains(t, denied.Body, "The identity provider did not sign you in")
	require.Empty(t, c.members())
}

func TestEachWorkspaceGivesItsOwnRolesUntilItIsDeleted(t *testing.T) {
	c := newCompany(t)
	newWorkspace(c.Client, "sales").OK("PATCH /v1/workspace", `{"sso_groups":{"ops":"planner"}}`)
	require.Equal(t, `["sales","planner"]`, c.enter("ana", "sales").Get("/v1/me").Text("[workspace,role]"))

	c.OK("DELETE /v1/workspaces/sales", "")

	_, reply := c.try("ana", "sales")
	require.Equal(t, 403, reply.Status)
}

func TestAPersonIsTheirIssuerAndSubjectAndNeverTheirAddress(t *testing.T) {
	c := newCompany(t)
	const address = "ben@example.com"
	named := func(subject, email string) openidtest.Account {
		return openidtest.Account{Subject: subject, Email: email, EmailVerified: true, Claims: openidtest.Person("", "finance").Claims}
	}
	c.OK("POST /v1/members", newMember(address, "owner"))
	c.provider.Put(named("subject-1", address))
	c.provider.Put(named("subject-2", address))
	first := c.enter("subject-1", "default").Get("/v1/me").Text("id")
	c.enter("subject-2", "default")

	c.provider.Put(named("subject-1", "renamed@example.com"))
	require.Equal(t, first, c.enter("subject-1", "default").Get("/v1/me").Text("id"))

	c.provider = openidtest.New(t)
	c.provider.Put(named("subject-1", address))
	c.restartWith(signingInAt(c.provider))
	c.enter("subject-1", "default")

	require.ElementsMatch(t, []string{
		`["ben@example.com","owner"]`, `["ben@example.com (2)","viewer",true]`, `["ben@example.com (3)","viewer",true]`, `["ben@example.com (4)","viewer",true]`,
	}, c.members())
	require.Empty(t, c.Database().Contents().Holding("subject-1"))
}

func TestGroupsSetTheRoleAtEverySignIn(t *testing.T) {
	c := newCompany(t)
	asAdmin := c.enter("ana", "default")

	c.provider.Put(openidtest.Person("ana", "finance"))
	asViewer := c.enter("ana", "default")
	require.Equal(t, "viewer", asViewer.Get("/v1/me").Text("role"))
	requireShutOut(asAdmin)

	c.provider.Put(openidtest.Account{Subject: "ana"})
	_, reply := c.try("ana", "default")
	require.Equal(t, 403, reply.Status)
	requireShutOut(asViewer)
}

func TestAnAdminTakesAGroupsRoleInTheConsole(t *testing.T) {
	c := newCompany(t)
	admin, ana := web.SignedIn(c.Engine, "admin"), c.enter("ana", "default")

	admin.Act("/members/sso/group", "group="+url.QueryEscape("<b>a.b</b>")+"&role=planner")
	require.Equal(t, 403, admin.Act("/members/sso/group", "group=mine&role=owner").Status)
	admin.Act("/members/sso/group/remove?group=ops", "")

	requireShutOut(ana)
	require.JSONEq(t, `{"<b>a.b</b>":"planner","finance":"viewer"}`, c.Get("/v1/workspace").Text("sso_groups"))
	require.Regexp(t, `Redirect URL `+c.URL+`/sso/callback .* <b>a.b</b> Planner`, admin.Reads("/members/sso"))
}

func TestASignInEndsOnlyInTheBrowserThatBeganItAndOnAnyNode(t *testing.T) {
	c := newCompany(t)
	v, stranger, busy := web.NewVisitor(c.Engine), web.NewVisitor(c.Engine), web.NewVisitor(c.Engine)
	callback := c.leave(v, "ana", "")
	busy.BeginSSO("")

	for _, other := range []*web.Visitor{stranger, busy} {
		require.Contains(t, other.Page(callback).Body, "This sign-in has expired")
	}
	require.Equal(t, 403, stranger.Request("POST /sso/start", "").Status, "a post needs the page's token")
	require.Empty(t, c.members())

	v.URL = c.Peer(t).URL
	require.Equal(t, 303, v.Page(callback).Status)
}

func TestASignInAndItsSessionExpire(t *testing.T) {
	c := newCompany(t)
	slow, ana := web.NewVisitor(c.Engine), c.enter("ana", "default")
	callback := c.leave(slow, "ana", "")

	c.Clock.Advance(15 * time.Minute)
	require.Contains(t, slow.Page(callback).Body, "This sign-in has expired")
	c.Clock.Advance(11 * time.Hour)
	ana.Get("/v1/me")
	c.Clock.Advance(45 * time.Minute)
	requireShutOut(ana)
}

func TestWhileTheProviderIsDownOnsetStartsAndPasswordsWork(t *testing.T) {
	c := newCompany(t)
	c.restartWith(func(*enginetest.Engine) { c.provider.SetDown(true) })

	join(c.Client, "ben", "admin")
	page := web.NewVisitor(c.Engine).PressSSO("")
	require.Equal(t, 502, page.Status)
	require.Contains(t, page.Body, "The identity provider does not answer")
	require.Contains(t, page.Body, `name="password"`)

	c.provider.SetDown(false)
	c.enter("ana", "default")
}

func TestAMemberLinksThemselvesAndThenHasNoPassword(t *testing.T) {
	c := newCompany(t)
	c.provider.Put(openidtest.Person("guest", "chess"))
	v := web.NewVisitor(c.Engine)
	v.UseLink(web.Invite(c.Engine, "Ana Lima", "viewer"), password)
	id := sessionOf(v).Get("/v1/me").Text("id")
	member := "PATCH /v1/members/" + id
	c.Refused(422, "invalid", member, `{"sso":true}`)
	require.Contains(t, c.link(v, "guest").Body, "Your account is not linked")
	signIn(c.Client, "default", "Ana Lima", password)

	require.Equal(t, "/me", c.link(v, "ana").Header.Get("Location"))

	require.Equal(t, []string{`["Ana Lima","admin",true]`}, c.members())
	require.Equal(t, id, c.enter("ana", "default").Get("/v1/me").Text("id"))
	c.Refused(401, "unauthenticated", signingIn, credentials("default", "Ana Lima", password))
	c.Refused(409, "sso_member", member, `{"role":"viewer"}`)
	c.Refused(409, "sso_member", member, `{"password":"`+password+`"}`)
	sessionOf(v).Refused(409, "sso_member", "PUT /v1/me/password", `{"password":"`+password+`"}`)

	c.OK(member, `{"sso":false,"role":"viewer","password":"`+password+`"}`)

	requireShutOut(sessionOf(v))
	require.Equal(t, id, signIn(c.Client, "default", "Ana Lima", password).id)
	require.NotEqual(t, id, c.enter("ana", "default").Get("/v1/me").Text("id"))
}

func TestALinkIsNotMadeAfterItsSessionHasEnded(t *testing.T) {
	c := newCompany(t)
	v := web.SignedIn(c.Engine, "owner")
	callback := c.provider.LogIn(v.Act("/me/link", "").Header.Get("HX-Redirect"), "ana").RequestURI()
	sessionOf(v).OK("DELETE /v1/sessions/current", "")

	require.Equal(t, 403, v.Page(callback).Status)

	require.Equal(t, []string{`["the owner","owner"]`}, c.members())
}

func TestWithPasswordsOffALinkIsTheWayBackIn(t *testing.T) {
	c := newCompany(t)
	ben := join(c.Client, "ben", "admin")
	c.restartWith(withoutPasswords)
	v := web.NewVisitor(c.Engine)

	c.Refused(403, "passwords_off", signingIn, credentials("default", "ben", password))
	c.Refused(403, "passwords_off", "POST /v1/members", newMember("cem", "viewer"))
	c.Refused(403, "passwords_off", "PATCH /v1/members/"+ben.id, `{"password":"`+anotherPassword+`"}`)
	c.With(ben.Key).Refused(403, "passwords_off", "PUT /v1/me/password", changing(password, anotherPassword))
	require.NotContains(t, v.Page("/sign-in").Body, `name="password"`)
	require.Equal(t, 403, v.Request("POST /sign-in", "onset:csrf="+v.CSRF+"&name=ben&password="+password).Status)
	c.enter("ana", "default")

	c.provider.SetDown(true)
	link, err := auth.RecoverLink(t.Context(), c.Node.Store, "default", "ana")
	require.NoError(t, err)
	require.NotContains(t, v.Page(link.At("")).Body, `name="password"`)
	require.Equal(t, 303, v.UseLink(link.At(""), "").Status)
	require.Equal(t, "admin", sessionOf(v).Get("/v1/me").Text("role"))
}

func TestWithoutAProviderNoPageOffersSingleSignOn(t *testing.T) {
	e := newEngine(t)
	v := web.SignedIn(e, "admin")

	require.NotContains(t, v.Reads("/sign-in")+v.Reads("/me"), "ingle sign-on")
	require.Equal(t, 404, v.PressSSO("").Status)
	require.Contains(t, v.Reads("/members/sso"), "This server has no identity provider")
}
