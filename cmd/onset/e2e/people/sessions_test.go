package people_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const signingIn = "POST /v1/sessions"

func TestAMemberSignsInAndActsUnderTheirName(t *testing.T) {
	e := newEngine(t)
	id := e.OK("POST /v1/members", newMember("Ana", "admin")).Text("id")

	ana := e.With(e.With("").OK(signingIn, `{"name":" ANA","password":"`+password+`"}`).Text("token"))
	ana.Publish("invoice")

	require.Equal(t, "member:Ana/"+id, e.Get("/v1/workflows/invoice/versions").Text("items.0.actor"))
	require.Equal(t, []string{ana.Get("/v1/me").Text("session")}, e.Get("/v1/sessions").Texts("items.#.id"))
}

func TestAFailedSignInDoesNotSayWhatWasWrong(t *testing.T) {
	e := newEngine(t)
	e.OK("POST /v1/members", newMember("ana", "member"))
	sixTries := func(workspace, name string) (answers []string) {
		for range 6 {
			reply := e.With("").Send(signingIn, credentials(workspace, name, "a wrong password"))
			answers = append(answers, fmt.Sprint(reply.Status, reply.Header.Get("Retry-After"), reply.Body))
		}
		return answers
	}

	requireNoEvent(e, func() {
		wrongPassword := sixTries("default", "ana")
		require.Regexp(t, "^401", wrongPassword[4])
		require.Regexp(t, "^429", wrongPassword[5])
		require.Equal(t, wrongPassword, sixTries("default", "nobody"))
		require.Equal(t, wrongPassword, sixTries("nowhere", "ana"))
		require.Equal(t, wrongPassword, sixTries("not a name!", "ana"))
	})
}

func TestGuessesAtOneMemberAreCountedTogether(t *testing.T) {
	e := newEngine(t)
	sam := join(e.Client, "sam", "member")
	for _, spelling := range []string{"sam", "SAM", " sam ", "ſam"} {
		e.Refused(401, "unauthenticated", signingIn, credentials("default", spelling, "a wrong password"))
	}
	require.Equal(t, 422, sam.Send("PUT /v1/me/password", `{"current":"a wrong password","password":"another password"}`).Status)

	refused := e.Send(signingIn, credentials("default", "sam", password))

	require.Equal(t, 429, refused.Status)
	require.Equal(t, "60", refused.Header.Get("Retry-After"))
	sam.Get("/v1/me")
	join(e.Client, "ana", "member")
}

func TestTheRightPasswordClearsTheCount(t *testing.T) {
	e := newEngine(t)
	e.OK("POST /v1/members", newMember("ana", "member"))

	for range 2 {
		for range 4 {
			e.Refused(401, "unauthenticated", signingIn, credentials("default", "ana", "a wrong password"))
		}
		signIn(e.Client, "default", "ana", password)
	}
}

func TestOneAddressCannotTryNameAfterName(t *testing.T) {
	e := newEngine(t)
	tries := 0

	for e.Send(signingIn, credentials("default", fmt.Sprint("name ", tries), password)).Status == 401 && tries < 100 {
		tries++
	}

	require.GreaterOrEqual(t, tries, 30)
	require.Less(t, tries, 100)
}

func TestRevokingWorksAtOnceOnAnotherNode(t *testing.T) {
	e := newEngine(t)
	peer := e.Peer(t)
	key, closed, removed, demoted := newKey(e.Client, "admin"), join(e.Client, "a", "admin"), join(e.Client, "b", "admin"), join(e.Client, "c", "admin")
	for _, ending := range []struct{ token, call, body string }{
		{key.Key, "DELETE /v1/keys/" + key.id, ""},
		{closed.Key, "DELETE /v1/sessions/" + closed.Get("/v1/me").Text("session"), ""},
		{removed.Key, "DELETE /v1/members/" + removed.id, ""},
		{demoted.Key, "PATCH /v1/members/" + demoted.id, `{"role":"viewer"}`},
	} {
		there := peer.With(ending.token)
		there.Put("shop/sale/1", `{}`)

		e.OK(ending.call, ending.body)

		there.Refused(401, "unauthenticated", "PUT /v1/records/shop/sale/1", `{"total":1}`)
		requireShutOut(there)
	}
}

func TestASessionExpires(t *testing.T) {
	e := newEngine(t)
	ana := join(e.Client, "ana", "member")
	e.Clock.Advance(14*24*time.Hour - time.Hour)
	ana.Get("/v1/me")

	e.Clock.Advance(time.Hour)

	requireShutOut(ana.Client)
	require.Empty(t, e.Get("/v1/sessions").Texts("items"))
}

func TestOnlyAnAdminEndsAnothersSession(t *testing.T) {
	e := newEngine(t)
	ana, boss, admin := join(e.Client, "ana", "member"), join(e.Client, "boss", "owner"), newKey(e.Client, "admin")
	end := func(p person) string { return "DELETE /v1/sessions/" + p.Get("/v1/me").Text("session") }

	for _, role := range []string{"member", "viewer", "auditor"} {
		newKey(e.Client, role).Refused(404, "unknown_session", end(ana), "")
	}
	admin.Refused(403, "forbidden", end(boss), "")
	admin.OK(end(ana), "")

	requireShutOut(ana.Client)
}

func TestOneMembersIdempotencyKeyDoesNotAnswerAnother(t *testing.T) {
	e := newEngine(t)

	for _, p := range []person{join(e.Client, "ana", "admin"), join(e.Client, "ben", "admin")} {
		p.OK("DELETE /v1/sessions/current", "", "Idempotency-Key", "1")

		requireShutOut(p.Client)
	}
}

func TestMembersAndSessionsOutliveARebuild(t *testing.T) {
	e := newEngine(t)
	ana, left := join(e.Client, "ana", "viewer"), join(e.Client, "ben", "viewer")
	left.OK("DELETE /v1/sessions/current", "")

	e.EmptyDerivedTables()
	e.RebuildStopped()
	e.Start()

	require.Equal(t, ana.id, e.With(ana.Key).Get("/v1/me").Text("id"))
	requireShutOut(e.With(left.Key))
	require.Equal(t, left.id, signIn(e.Client, "default", "ben", password).id)
}
