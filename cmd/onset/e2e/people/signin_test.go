package people_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
)

func TestSignInRemembersTheWorkspaceAfterTheSessionHasExpired(t *testing.T) {
	e := newEngine(t)
	newWorkspace(e.Client, "sales").OK("POST /v1/members", newMember("ana", "admin"))
	v := web.NewVisitor(e)
	require.Contains(t, v.Page("/sign-in").Body, `name="workspace" value="default"`)
	v.Request("POST /sign-in", "onset:csrf="+v.CSRF+"&workspace=sales&name=ana&password="+password)

	e.Clock.Advance(14 * 24 * time.Hour)

	require.Contains(t, v.Page(v.Page("/runs").Header.Get("Location")).Body, `name="workspace" value="sales"`)
	require.Contains(t, v.Page("/sign-in?workspace=other").Body, `name="workspace" value="other"`)
}

func TestALinkLastsADayOnEveryNodeAndItsSessionLonger(t *testing.T) {
	e := newEngine(t)
	peer := e.Peer(t)
	inTime, late := web.Invite(e, "ana", "viewer"), web.Invite(e, "ben", "viewer")
	ana, ben := web.NewVisitor(peer), web.NewVisitor(peer)

	e.Clock.Advance(24*time.Hour - 10*time.Minute)
	require.Equal(t, 303, ana.UseLink(inTime, "").Status)
	require.Equal(t, 200, ben.Page(late).Status)
	e.Clock.Advance(10 * time.Minute)

	require.Contains(t, ben.Request("POST "+late, "onset:csrf="+ben.CSRF+"&password="+password).Body, "This link no longer works")
	e.Refused(401, "unauthenticated", signingIn, credentials("default", "ben", password))
	require.Equal(t, 200, ana.Page("/runs").Status)
}

func TestTheOnlyOwnerWhoIsAMemberCannotRemoveThemselves(t *testing.T) {
	e := newEngine(t)
	v := web.SignedIn(e, "owner")
	self := "/members/" + sessionOf(v).Get("/v1/me").Text("id")

	requireNoEvent(e, func() {
		sessionOf(v).Refused(409, "last_owner", "DELETE /v1"+self, "")
		require.Contains(t, v.Act(self+"/remove", "").Body, "make another member an owner first")
		require.Equal(t, 409, v.Act(self+"/role", "role=admin").Status)
	})

	web.Invite(e, "heir", "owner")
	v.Act(self+"/remove", "")
	require.Equal(t, []string{"heir"}, e.Get("/v1/members").Texts("items.#.name"))
}
