package timing_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestARenamedTriggerKeepsItsHistoryAndItsState(t *testing.T) {
	e := newShop(t, work)
	configuration := func(sales, hook, from string) string {
		const on = `{"workflow":"follow","kind":"activity","connection":"shop","type":"sale",`
		return `{"prune":true,"workflows":{"follow":{"steps":[` + work + `]}},"triggers":{
			"` + sales + `":` + on + saleID + `,"unique_key":"record.n","requeue_if":"blank(lookup('crm/client', record.n))","renamed_from":"` + from + `"},
			"` + hook + `":{"workflow":"follow","kind":"api","renamed_from":"hook"}}}`
	}
	e.OK("POST /v1/apply", configuration("old", "hook", ""))
	hook := e.OK("POST /v1/triggers/hook/renew-token", "")
	e.Put("crm/client/1", `{"a":1}`)
	e.sale("1", `{"n":1}`)
	e.sale("2", `{"n":2}`)
	e.work("1")

	applied := e.OK("POST /v1/apply", configuration("new", "call", "old"))
	require.JSONEq(t, `[{"kind":"trigger","name":"call","change":"updated","renamed_from":"hook"},{"kind":"trigger","name":"new","change":"updated","renamed_from":"old"}]`, applied.Get("changes").Raw)
	require.Empty(t, e.OK("POST /v1/apply", configuration("new", "call", "old")).Get("changes").Array())
	require.Equal(t, []string{"call", "new"}, e.Get("/v1/configuration").Texts("triggers.@keys"))
	require.ElementsMatch(t, []string{"call", "new"}, e.Get("/v1/triggers").Texts("items.#.name"))
	require.Equal(t, []string{"new"}, e.Runs("trigger=new").Texts("items.#.trigger"))
	require.Equal(t, []string{"new"}, e.Get("/v1/waits?trigger=new").Texts("items.#.trigger"))
	require.Equal(t, "trigger.renamed", e.Get("/v1/triggers/new/history").Text("items.0.type"))
	require.Equal(t, hook.Text("url"), e.Get("/v1/triggers/call").Text("url"))

	e.sale("3", `{"n":1}`)
	e.story("3", "skipped (duplicate_unique_key)")
	require.Equal(t, "new", e.task("POST /v1/triggers/new/replay", `{"from":"2031-01-01T00:00:00Z"}`).Text("order.trigger"))
	e.Put("crm/client/2", `{"a":1}`)
	e.After(time.Second)
	items := e.Claim("follow")
	require.Len(t, items, 1)
	require.Equal(t, `["2","new"]`, items[0].Get("[input,trigger]").Raw)
	require.Equal(t, "new", e.Timeline("shop/sale/2").Text("items.0.trigger"))
	e.With(hook.Text("token")).OK("POST /hooks/1/hook", `{}`)

	require.Contains(t, e.Send("POST /v1/apply", configuration("old", "new", "")).Body, "renamed_from")
	require.Equal(t, "new", e.OK("POST /v1/apply", configuration("old", "call", "")).Text("changes.0.renamed_from"))
	e.OK("DELETE /v1/triggers/call", "")
	require.Equal(t, "call", e.OK("PUT /v1/triggers/call", `{"workflow":"follow","kind":"api"}`).Text("name"))
}
