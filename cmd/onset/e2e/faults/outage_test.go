package faults_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/chaos/wire"
	"github.com/onset-engine/onset/cmd/onset/engine"
	"github.com/onset-engine/onset/eventstore"
)

func TestWhileTheDatabaseIsAwayRequestsGet503AndThenTheEngineGoesOn(t *testing.T) {
	t.Parallel()
	for name, takeAway := range map[string]func(*wire.Proxy) func(){"refusing": (*wire.Proxy).Refuse, "silent": (*wire.Proxy).Hold} {
		t.Run(name, func(t *testing.T) {
			e := invoicing(t, onlyAPI)
			node, proxy := join(t, e, engine.Roles{})
			node.Put("shop/sale/1", `{}`)

			mend := takeAway(proxy)
			defer mend()

			refused := node.Refused(503, "database_unavailable", "PUT /v1/records/shop/sale/2", `{}`)
			require.Equal(t, "1", refused.Header.Get("Retry-After"))
			for _, call := range []string{"GET /v1/runs", "GET /v1/status", "GET /v1/records/shop/sale/1", "GET /readyz", "POST /hooks/1/any"} {
				node.Refused(503, "database_unavailable", call, "")
			}
			node.Get("/healthz")
			e.Put("shop/sale/3", `{}`)

			mend()

			e.Eventually("the node is ready", func() bool { return node.Send("GET /readyz", "").Status == http.StatusOK })
			require.Len(t, e.Claim("invoice"), 2)
			e.WaitIdle()
			e.Verify()
			e.Stop()
		})
	}
}

func TestACommitWhoseReplyIsLostIsSaidToBeUnknownAndHappensOnce(t *testing.T) {
	e := invoicing(t)
	node, proxy := join(t, e, engine.Roles{NoEngine: true})
	e.WaitIdle()
	_, disarm := proxy.At(wire.Committed, func() wire.Decision { return wire.CutIt })
	defer disarm()

	node.Refused(503, "outcome_unknown", "POST /v1/records/shop/sale", `[{"id":1}]`, "Idempotency-Key", "once")

	again := node.OK("POST /v1/records/shop/sale", `[{"id":1}]`, "Idempotency-Key", "once")
	require.Equal(t, "true 1", again.Header.Get("Idempotent-Replayed")+" "+again.Text("created"))
	require.Len(t, node.Claim("invoice"), 1)
}

func TestAnOutageAfterACommitDoesNotSayThatNothingWasStored(t *testing.T) {
	e := invoicing(t)
	node, proxy := join(t, e, engine.Roles{NoEngine: true})
	e.WaitIdle()
	_, disarm := proxy.At(wire.Committed, func() wire.Decision {
		proxy.At(eventstore.Snapshot, func() wire.Decision { return wire.CutIt })
		return wire.PassOn
	})
	defer disarm()

	refused := node.Refused(503, "outcome_unknown", "POST /v1/workflows/invoice/run", `{}`)

	require.Contains(t, refused.Text("detail"), "took effect")
	require.Len(t, e.Claim("invoice"), 1)
}
