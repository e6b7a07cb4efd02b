package people_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const briefKey = `{"name":"brief","role":"admin","expires_at":"2030-01-07T10:00:00+01:00"}`

func TestAKeyExpiresOnEveryNodeAndSaysSo(t *testing.T) {
	e := newEngine(t)
	peer := e.Peer(t)
	made := e.OK("POST /v1/keys", briefKey)
	here, there := e.With(made.Text("key")), peer.With(made.Text("key"))
	require.Equal(t, "2030-01-07T09:00:00Z", made.Text("expires_at"))
	e.Clock.Advance(50 * time.Minute)
	here.Put("shop/sale/1", `{}`)
	require.Equal(t, made.Text("expires_at"), there.Get("/v1/me").Text("expires_at"))
	require.Empty(t, e.Get("/v1/keys").Texts("items.#.expired"))

	e.Clock.Advance(10 * time.Minute)

	for _, call := range []string{"GET /v1/me", "PUT /v1/records/shop/sale/1", "POST /v1/workspaces"} {
		require.Contains(t, here.Refused(401, "unauthenticated", call, `{}`).Body, "the key expired at 2030-01-07T09:00:00Z")
		there.Refused(401, "unauthenticated", call, `{}`)
	}
	require.Equal(t, []string{"brief"}, e.Get("/v1/keys").Texts("items.#(expired==true)#.name"))
}

func TestAnExpiryOutlivesARebuildAndPruning(t *testing.T) {
	e := newEngine(t)
	made := e.OK("POST /v1/keys", briefKey)
	e.EmptyDerivedTables()
	e.RebuildStopped()
	e.Start()
	brief := e.With(made.Text("key"))
	brief.Get("/v1/me")

	e.WaitIdle()
	e.After(3 * time.Hour)
	e.Restart()

	require.Contains(t, e.With(brief.Key).Refused(401, "unauthenticated", "GET /v1/me", "").Body, "the key expired")
	e.OK("DELETE /v1/keys/"+made.Text("id"), "")
}

func TestAWaitingClaimGetsNothingOnceItsKeyHasExpired(t *testing.T) {
	e := newEngine(t)
	e.Publish("invoice")
	brief := e.With(e.OK("POST /v1/keys", briefKey).Text("key"))
	brief.Get("/v1/me")
	status := make(chan int)
	go func() {
		reply, _ := brief.Try("POST /v1/runs/claim", `{"queue":"invoice","wait":"30s"}`)
		status <- reply.Status
	}()
	e.WaitIdle()

	e.Clock.Advance(time.Hour)
	e.OK("POST /v1/workflows/invoice/run", "")

	require.Equal(t, 401, <-status)
	require.Len(t, e.Claim("invoice"), 1)
}
