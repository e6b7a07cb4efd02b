package database_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// withoutSource is an app whose records come through the API.
func withoutSource(t *testing.T) app {
	t.Parallel()
	a := app{Engine: enginetest.New(t), t: t}
	a.Publish("follow", `{"id":"work","kind":"worker"}`)
	return a
}

func TestTheRulesOfATransactionSeeAllOfIt(t *testing.T) {
	a := withoutSource(t)
	a.Put("shop/customer/1", `{"plan":"free"}`)
	a.Put("shop/sale/old", `{"customer":1}`)
	a.onSales("lookup('shop/customer', record.customer).plan")
	require.JSONEq(t, `{"created":1,"updated":2,"unchanged":1,"stale":0,"deleted":1}`, a.OK("POST /v1/changes", `{"changes":[
		{"connection":"shop","type":"sale","id":1,"data":{"customer":1}},
		{"connection":"shop","type":"sale","id":"1","merge":{"paid":true}},
		{"connection":"shop","type":"sale","id":"old","delete":true},
		{"connection":"shop","type":"customer","id":1,"merge":{"plan":"pro"}},
		{"connection":"shop","type":"sale","id":"none","delete":true}]}`).Body)
	a.Put("shop/customer/1", `{"plan":"later"}`)
	a.fired("created 1 pro", "updated 1 pro", "deleted old pro")
	names := a.Timeline("shop/sale/1").Texts(`items.#(kind=="activity")#.transaction`)
	require.Equal(t, []string{names[0], names[0]}, names)
	require.NotEmpty(t, names[0])

	a.OK("PATCH /v1/triggers/sales", `{"discard_if":"lookup('shop/customer', record.customer).plan != 'pro'"}`)
	require.EqualValues(t, 3, a.OK("POST /v1/triggers/sales/backtest", `{}`).Get("runs").Int())
}

func TestARefusedTransactionStoresNothing(t *testing.T) {
	a := withoutSource(t)
	a.OK("PUT /v1/record-types/shop/sale", `{"fields":{"total":{"type":"number"}}}`)
	for change, field := range map[string]string{
		`"id":2,"data":{"total":"much"}`: "changes[1].total", `"id":2`: "changes[1]", `"id":2,"data":{},"delete":true`: "changes[1]",
		`"id":[],"data":{}`: "changes[1].id", `"id":2,"data":[]`: "changes[1].data", `"id":2,"data":{},"version":{}`: "changes[1].version",
	} {
		refused := a.Send("POST /v1/changes", `{"changes":[{"connection":"shop","type":"sale","id":1,"data":{}},{"connection":"shop","type":"sale",`+change+`}]}`)
		require.Equal(t, field, refused.Text("field"), refused.Body)
	}
	a.has("sale/1", "")
}

func TestVersionsOrderWritesAndDeletions(t *testing.T) {
	a := withoutSource(t)
	a.OK("PUT /v1/record-types/shop/dated", `{"version_field":"v"}`)
	for _, step := range [][3]string{
		{"DELETE sale/never?version=5", "", "unchanged"}, {"PUT sale/never?version=5", `{}`, "stale"}, {"PUT sale/never?version=10", `{}`, "created"},
		{"PUT sale/never?version=12", `{}`, "unchanged"}, {"PUT sale/never?version=11", `{"a":1}`, "stale"}, {"PUT sale/never?version=12", `{"a":1}`, "updated"},
		{"PUT sale/never", `{"a":2}`, "updated"}, {"DELETE sale/never?version=11", "", "stale"}, {"DELETE sale/never?version=12", "", "deleted"},
		{"DELETE sale/never?version=20", "", "unchanged"}, {"PUT sale/never?version=20", `{}`, "stale"},
		{"PUT dated/1", `{"v":5}`, "created"}, {"DELETE dated/1?version=4", "", "stale"}, {"DELETE dated/1", "", "deleted"}, {"PUT dated/1", `{"v":5}`, "created"},
		{"DELETE dated/1?version=6", "", "deleted"}, {"PUT dated/1", `{"v":6}`, "stale"}, {"PUT dated/1", `{"v":8}`, "created"}, {"DELETE dated/1?version=7", "", "stale"},
		{"DELETE sale/t?version=2027-01-01T10:00:00+01:00", "", "unchanged"}, {"PUT sale/t?version=2027-01-01T09:00:00Z", `{}`, "stale"},
	} {
		method, path, _ := strings.Cut(step[0], " ")
		require.Equal(t, step[2], a.OK(method+" /v1/records/shop/"+path, step[1]).Text("change"), step)
	}
	require.Equal(t, "version", a.Send("PUT /v1/records/shop/sale/t?version=7", `{}`).Text("field"))
}

func TestARecordStepTakesAVersionAndTemplatesAndItemsNameTheActivity(t *testing.T) {
	a := withoutSource(t)
	a.Publish("copy", `{"id":"copy","kind":"record","connection":"{{ input.to }}","type":"{{ input.of }}","record_id":"1","version":"{{ input.v }}","replace":{"v":"{{ input.v }}"}}`)
	a.onSales("record.v")
	for _, version := range []string{"2", "1", "3"} {
		a.OK("POST /v1/workflows/copy/run", `{"input":{"to":"shop","of":"sale","v":`+version+`}}`)
		a.WaitIdle()
	}
	items := a.Claim("follow")
	require.Len(t, items, 2)
	require.Equal(t, "created 1 2", items[0].Get("input").Str)
	require.EqualValues(t, 2, items[0].Get("record_version").Int(), "it is the version of the data in the item")
	require.JSONEq(t, `{"change":"created","ref":{"connection":"shop","type":"sale","id":"1"}}`, items[0].Get("activity.{change,ref}").Raw)
}
