package people_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPlannerTriesAChangeAndCannotMakeIt(t *testing.T) {
	e := newEngine(t)
	e.Publish("invoice")
	e.OnSales("sales", "invoice", `"discard_if":"record.total < 100"`)
	e.Put("shop/sale/1", `{"total":50,"client":"7"}`)
	planner := newKey(e.Client, "planner")
	e.WaitIdle()
	head, configuration := e.Get("/v1/audit/head").Body, e.Get("/v1/configuration").Body
	const change = `"prune":true,"record_types":{"shop/sale":{"fields":{"client":{"references":"crm/client"}}}},"workflows":{"more":` + oneStep + `}`

	plan := planner.OK("POST /v1/apply", `{"dry_run":true,`+change+`}`, "Idempotency-Key", "1")
	backtest := planner.OK("POST /v1/triggers/sales/backtest", `{"trigger":{"discard_if":"record.total < 10"}}`, "Idempotency-Key", "2")
	refused := planner.Refused(403, "forbidden", "POST /v1/apply", `{`+change+`}`)

	require.ElementsMatch(t, []string{"shop/sale", "invoice", "more", "sales"}, plan.Texts("changes.#.name"))
	require.Equal(t, "1", backtest.Text("gained"))
	require.Contains(t, refused.Body, "may only make a dry run")
	e.WaitIdle()
	require.Equal(t, head, e.Get("/v1/audit/head").Body)
	require.Equal(t, configuration, e.Get("/v1/configuration").Body)
}

func TestAPlannersBacktestCannotReadASecret(t *testing.T) {
	e := newEngine(t)
	e.OK("PUT /v1/secrets/token", `{"value":"the value of the token"}`)
	e.Publish("invoice")
	e.OnSales("sales", "invoice")

	refused := newKey(e.Client, "planner").Send("POST /v1/triggers/sales/backtest", `{"trigger":{"discard_if":"secret('token') == ''"}}`)

	require.Equal(t, 422, refused.Status, refused.Body)
	require.Contains(t, refused.Body, "secret")
}
