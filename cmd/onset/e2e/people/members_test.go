package people_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/argon2"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const anotherPassword = "staple of the other stable"

func TestAMemberNeedsANameARoleAndALongPassword(t *testing.T) {
	e := newEngine(t)
	e.OK("POST /v1/members", newMember("ana", "member"))

	requireNoEvent(e, func() {
		e.Refused(409, "member_exists", "POST /v1/members", newMember("ANA ", "viewer"))
		for field, body := range map[string]string{
			"name": newMember(" ", "member"), "role": newMember("ben", "ingest"), "password": `{"name":"ben","role":"member","password":"too short"}`,
		} {
			refused := e.Send("POST /v1/members", body)
			require.Equal(t, 422, refused.Status)
			require.Equal(t, field, refused.Text("field"))
		}
	})
}

func TestNobodyRaisesTheirOwnRole(t *testing.T) {
	e := newEngine(t)
	admin, member, boss := join(e.Client, "admin", "admin"), join(e.Client, "member", "member"), join(e.Client, "boss", "owner")

	requireNoEvent(e, func() {
		member.Refused(403, "forbidden", "PATCH /v1/members/"+member.id, `{"role":"admin"}`)
		for _, try := range [][2]string{
			{"PATCH /v1/members/" + admin.id, `{"role":"owner"}`},
			{"PATCH /v1/members/" + member.id, `{"role":"owner","password":"` + anotherPassword + `"}`},
			{"PATCH /v1/members/" + boss.id, `{"password":"` + anotherPassword + `"}`},
			{"PATCH /v1/members/" + boss.id, `{"role":"viewer"}`},
			{"DELETE /v1/members/" + boss.id, ""},
			{"POST /v1/members", newMember("twin", "owner")},
			{"POST /v1/keys", `{"name":"up","role":"owner"}`},
			{"DELETE /v1/keys/" + e.Get("/v1/me").Text("id"), ""},
		} {
			admin.Refused(403, "forbidden", try[0], try[1])
		}
	})
}

func TestANewRoleHoldsFromTheNextSignIn(t *testing.T) {
	e := newEngine(t)
	ana := join(e.Client, "ana", "admin")
	requireNoEvent(e, func() { e.OK("PATCH /v1/members/"+ana.id, `{"role":"admin"}`) })

	require.Equal(t, "viewer", e.OK("PATCH /v1/members/"+ana.id, `{"role":"viewer"}`).Text("role"))

	requireShutOut(ana.Client)
	signIn(e.Client, "default", "ana", password).Refused(403, "forbidden", "PUT /v1/workflows/invoice", `{}`)
}

func changing(current, next string) string {
	return `{"current":"` + current + `","password":"` + next + `"}`
}

func TestChangingOnesPasswordEndsTheOtherSessions(t *testing.T) {
	e := newEngine(t)
	here := join(e.Client, "ana", "member")
	elsewhere := signIn(e.Client, "default", "ana", password)
	require.Equal(t, "current", here.Send("PUT /v1/me/password", changing("a wrong password", anotherPassword)).Text("field"))
	require.Equal(t, "password", here.Send("PUT /v1/me/password", changing(password, "short")).Text("field"))

	here.OK("PUT /v1/me/password", changing(password, anotherPassword))

	here.Get("/v1/me")
	requireShutOut(elsewhere.Client)
	e.Refused(401, "unauthenticated", signingIn, credentials("default", "ana", password))
	signIn(e.Client, "default", "ana", anotherPassword)
}

func TestAnAdminsNewPasswordEndsEverySession(t *testing.T) {
	e := newEngine(t)
	ana := join(e.Client, "ana", "member")

	newKey(e.Client, "admin").OK("PATCH /v1/members/"+ana.id, `{"password":"`+anotherPassword+`"}`)

	requireShutOut(ana.Client)
	e.Refused(401, "unauthenticated", signingIn, credentials("default", "ana", password))
	signIn(e.Client, "default", "ana", anotherPassword)
}

func storedPasswords(t *testing.T, e *enginetest.Engine) [][]byte {
	rows, _ := e.Node.Store.Pool.Query(t.Context(), `SELECT value FROM onset.secrets WHERE kind = 'password'`)
	stored, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	require.NoError(t, err)
	return stored
}

func TestAPasswordIsSaltedHashedSlowlyAndRemovedWithItsMember(t *testing.T) {
	e := newEngine(t)
	ana := join(e.Client, "ana", "member")
	join(e.Client, "ben", "member")

	stored := storedPasswords(t, e)
	require.NotEqual(t, stored[0], stored[1])
	require.Equal(t, argon2.IDKey([]byte(password), stored[0][1:17], 2, 19<<10, 1, 32), stored[0][17:])

	e.OK("DELETE /v1/members/"+ana.id, "")
	require.Len(t, storedPasswords(t, e), 1)
	e.Refused(401, "unauthenticated", signingIn, credentials("default", "ana", password))
}

// transcript is a log that can be read while the node writes to it.
type transcript struct {
	sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func TestNoPasswordHashOrTokenIsShown(t *testing.T) {
	log := &transcript{}
	e := newEngine(t, func(e *enginetest.Engine) {
		e.Config.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	shown := []string{e.OK("POST /v1/members", newMember("ana", "admin"), "Idempotency-Key", "1").Body}
	ana, hashes := signIn(e.Client, "default", "ana", password), storedPasswords(t, e)
	for _, call := range [][2]string{
		{"POST /v1/members", newMember("ana", "admin")},
		{"POST /v1/members", `{"name":"ben","role":"member","password":["` + password + `"]}`},
		{signingIn, credentials("default", "ana", anotherPassword)},
		{signingIn, `{"password":"` + password + `" "name"}`},
		{"PUT /v1/me/password", changing(password, anotherPassword)},
		{"GET /v1/me"}, {"GET /v1/members"}, {"GET /v1/sessions"}, {"GET /v1/configuration"},
		{"GET /v1/audit/export?payloads=true"}, {"GET /v1/audit/export?payloads=true&format=csv"},
		{"PATCH /v1/members/" + ana.id, `{"password":"` + password + `"}`},
	} {
		shown = append(shown, ana.Send(call[0], call[1]).Body)
		hashes = append(hashes, storedPasswords(t, e)...)
	}

	all := strings.Join(shown, "\n") + log.String()
	require.Contains(t, all, "member.password_changed")
	secrets := []string{password, anotherPassword, ana.Key}
	for _, hash := range hashes {
		secrets = append(secrets, hex.EncodeToString(hash[17:]), base64.RawStdEncoding.EncodeToString(hash[:48]))
	}
	for _, secret := range secrets {
		require.NotContains(t, all, secret)
	}
}

func TestAnIdempotencyKeyLeavesNoDigestOfAPassword(t *testing.T) {
	e := newEngine(t)
	id := e.OK("POST /v1/members", newMember("ana", "member"), "Idempotency-Key", "1").Text("id")

	repeated := e.OK("POST /v1/members", strings.Replace(newMember("ana", "member"), password, anotherPassword, 1), "Idempotency-Key", "1")
	signIn(e.Client, "default", "ana", password).OK("PUT /v1/me/password", changing(password, anotherPassword), "Idempotency-Key", "2")
	e.OK("PATCH /v1/members/"+id, `{"password":"`+password+`"}`, "Idempotency-Key", "3")

	require.Equal(t, id, repeated.Text("id"), "the log cannot tell the two passwords apart")
	require.Equal(t, 1, strings.Count(e.Get("/v1/audit/export").Body, `"request.answered"`))
	e.Refused(422, "idempotency_key_reused", "POST /v1/members", newMember("ben", "member"), "Idempotency-Key", "1")
}
