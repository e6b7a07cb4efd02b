package webhooks_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// The first map fails for a message without the member sale, and the second takes that message too.
const (
	brokenMap = sales + `,"data":"body.sale"`
	mendedMap = sales + `,"data":"has(body.sale) ? body.sale : body.order"`
)

func retry(e *enginetest.Engine, body string) string {
	return e.OK("POST "+shop+"/set-aside/retry", body).Get("[settled,failed]").Raw
}

func TestAMessageThatCannotBeMappedIsSetAsideWithoutCredentials(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, `"each":"body.items",`+sales)
	h.path += "?access_token=" + h.Key + "&api_key=key-in-query&shop=7"

	require.Equal(t, "written 1, set_aside 1", h.send(`{"items":[{"id":1},{"no":"id"},{}],"echo":"`+h.Key+`"}`,
		"X-Api-Key", "key-in-header", "Cookie", "a=key-in-cookie", "X-Hub-Signature-256", "a-signature", "X-Original-Url", h.path[:len(h.path)-len("&api_key=key-in-query&shop=7")], "X-Event", "sold"))
	require.Equal(t, "set_aside 1", h.send(`{"cut short `+h.Key))

	kept := setAside(e)
	require.Equal(t, `{"cut short [redacted]`, kept.Text("items.0.message.text"))
	require.Contains(t, kept.Text("items.1.error"), "map.id")
	require.Equal(t, []string{"sold", "7"}, kept.Texts("items.1.message.[headers.x-event,query.shop]"))
	require.Empty(t, e.Database().Contents().Found(h.Key, "key-in-query", "key-in-header", "key-in-cookie", "a-signature"))
	require.Equal(t, "[0,2]", retry(e, ""))
}

func TestARetryNeverPutsOldOverNew(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, brokenMap)
	for _, body := range []string{
		`{"id":"overtaken","order":{"n":1}}`, `{"id":"overtaken","sale":{"n":2}}`,
		`{"id":"in-order","order":{"n":1}}`, `{"id":"in-order","order":{"n":2}}`,
		`{"id":"reversed","order":{"n":1}}`, `{"id":"reversed","order":{"n":2}}`,
	} {
		h.send(body)
	}
	ids := setAside(e).Texts("items.#.id")
	require.Equal(t, "[0,5]", retry(e, ""))
	newHook(e, mendedMap)

	require.Equal(t, "[1,0]", retry(e, `{"messages":["`+ids[0]+`"]}`))
	require.Equal(t, "[1,0]", retry(e, `{"messages":["`+ids[3]+`"]}`))
	require.Equal(t, "[3,0]", retry(e, ""))

	for _, id := range []string{"overtaken", "in-order", "reversed"} {
		require.JSONEq(t, `{"n":2}`, sale(e, id), id)
	}
	require.Empty(t, setAside(e).Texts("items"))
	e.Refused(404, "unknown_message", "POST "+shop+"/set-aside/retry", `{"messages":["`+ids[0]+`"]}`)
}

func TestARetryGoesByVersions(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, brokenMap+`,"version":"body.v"`)
	for id, version := range map[string]string{"older": "1", "same": "2", "newer": "3"} {
		require.Equal(t, "set_aside 1", h.send(`{"id":"`+id+`","v":`+version+`,"order":{"from":"retry"}}`))
		require.Equal(t, "written 1", h.send(`{"id":"`+id+`","v":2,"sale":{"from":"call"}}`))
	}
	newHook(e, mendedMap+`,"version":"body.v"`)

	require.Equal(t, "[3,0]", retry(e, ""))

	require.Equal(t, []string{`{"from":"call"}`, `{"from":"call"}`, `{"from":"retry"}`}, []string{sale(e, "older"), sale(e, "same"), sale(e, "newer")})
}

func TestAVersionOnOneSideDecidesNoRetry(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, brokenMap)
	h.send(`{"id":1,"v":1,"order":{"n":1}}`)
	h.send(`{"id":1,"v":2,"sale":{"n":2}}`)
	newHook(e, mendedMap+`,"version":"body.v"`)

	require.Equal(t, "[1,0]", retry(e, ""))

	require.JSONEq(t, `{"n":2}`, sale(e, "1"))
}

func TestARetryGoesByTheVersionField(t *testing.T) {
	e := newEngine(t)
	e.OK("PUT /v1/record-types/shop/sale", `{"version_field":"v"}`)
	h := newHook(e, brokenMap)
	h.send(`{"id":1,"order":{"v":3}}`)
	h.send(`{"id":1,"sale":{"v":2}}`)
	newHook(e, mendedMap)

	require.Equal(t, "[1,0]", retry(e, ""))

	require.JSONEq(t, `{"v":3}`, sale(e, "1"))
}

func TestARetryDoesNotRepeatTheItemsThatWereStored(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, sales+`,"each":"body","data":"item.sale"`)
	require.Equal(t, "written 2, set_aside 1", h.send(`[{"id":1,"sale":{"n":1}},{"id":1,"sale":{"n":2}},{"id":2,"order":{"n":1}},{"id":2,"order":{"n":2}}]`))
	newHook(e, sales+`,"each":"body","data":"has(item.sale) ? item.sale : item.order"`)

	require.Equal(t, "[1,0]", retry(e, ""))

	require.Equal(t, 4, countRuns(e))
}

func TestRetentionOfADeletionOvertakesNoMessage(t *testing.T) {
	e := newEngine(t)
	e.OK("PUT /v1/record-types/shop/sale", `{"version_field":"v","retention":"1d"}`)
	h := newHook(e, brokenMap)
	e.Put("shop/sale/1", `{"v":1}`)
	e.OK("DELETE /v1/records/shop/sale/1", "")
	h.send(`{"id":1,"order":{"v":1}}`)
	e.WaitIdle()
	e.Complete(e.Claim("invoice")...)
	e.After(48 * time.Hour)
	e.Await(e.OK("POST /v1/workspace/retention", ""))
	newHook(e, mendedMap)

	require.Equal(t, "[1,0]", retry(e, ""))

	require.JSONEq(t, `{"v":1}`, sale(e, "1"))
}

func TestSetAsideMessagesAreAnIncidentUntilTheyAreDiscarded(t *testing.T) {
	e := newEngine(t, (*enginetest.Engine).DetectIncidents)
	h := newHook(e, brokenMap)
	h.send(`{"id":1}`)
	h.send(`{"id":2}`)
	require.Equal(t, []string{"messages_set_aside"}, openIncidents(e))

	require.Equal(t, "1", e.OK("POST "+shop+"/set-aside/discard", `{"messages":["`+setAside(e).Text("items.0.id")+`"]}`).Text("settled"))
	require.Equal(t, []string{"1"}, setAside(e).Texts("items.#.message.body.id"))
	e.OK("POST "+shop+"/set-aside/discard", "")

	require.Empty(t, openIncidents(e))
	require.Empty(t, sale(e, "1"))
}

func TestAnErasureReachesSetAsideMessages(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, brokenMap)
	h.send(`{"id":1,"sale":{}}`)
	h.send(`{"id":1,"order":{"name":"private-1"}}`)
	h.send(`{"id":2,"order":{"name":"private-2"}}`)
	h.send(`{"id":3,"order":{"name":"private-3"}}`)

	e.Await(e.OK("POST /v1/records/shop/sale/1/erase", ""))
	e.Await(e.OK("POST /v1/records/shop/sale/2/erase", ""))
	require.Equal(t, "unchanged 1", h.send(`{"id":1,"order":{"name":"private-4"}}`))

	require.Equal(t, []string{"private-3"}, e.Database().Contents().Found("private-1", "private-2", "private-3", "private-4"))
	require.Equal(t, []string{"3"}, setAside(e).Texts("items.#.message.body.id"))
	newHook(e, mendedMap)
	require.Equal(t, "[1,0]", retry(e, ""))
	e.VerifyChain()
}

func TestAnErasureLeavesTheOtherItemsOfAHeldMessage(t *testing.T) {
	e := newEngine(t)
	e.OK("PATCH /v1/workspace", `{"retention":"1d"}`)
	h := newHook(e, `"each":"body.all","version":"body.v","if":"!has(item.ignored)",`+sales)
	erase := func(id string) { e.Await(e.OK("POST /v1/records/shop/sale/"+id+"/erase", "")) }
	erase("1")
	e.OK("POST "+shop+"/pause", "")
	h.send(`{"v":1,"about":"private-1","all":[{"id":1,"name":"private-1"},{"id":2,"name":"private-2"},{"id":3,"n":1},{"id":4,"n":1}]}`)
	h.send(`{"v":1,"about":"private-5","all":[{"id":5,"ignored":"private-5"},{"id":3,"n":2},{"id":6,"n":2}]}`)
	h.send(`{"v":1,"all":[{"id":2,"name":"private-2"},{"id":7,"ignored":true}]}`)
	h.send(`{"v":1,"all":[{"id":6,"n":3}]}`)
	ids := setAside(e).Texts("items.#.id")

	erase("2")
	erase("5")
	e.After(48 * time.Hour)
	e.Await(e.OK("POST /v1/workspace/retention", ""))

	require.Empty(t, e.Database().Contents().Found("private-1", "private-2", "private-5"))
	require.Equal(t, []string{ids[0], ids[2], ids[3]}, setAside(e).Texts("items.#.id"))
	require.JSONEq(t, `[{"id":3,"n":1},{"id":4,"n":1}]`, setAside(e).Get("items.2.items").Raw)
	e.OK("POST "+shop+"/resume", "")
	require.Empty(t, setAside(e).Texts("items"))
	require.Equal(t, []string{`{"id":3,"n":2}`, `{"id":4,"n":1}`, `{"id":6,"n":3}`}, []string{sale(e, "3"), sale(e, "4"), sale(e, "6")})
	require.Equal(t, "stale 1", h.send(`{"v":0,"all":[{"id":4}]}`))
	e.VerifyChain()
}

func TestAnErasureFindsAMessageWhoseRecordsOnlyALaterMapNames(t *testing.T) {
	e := newEngine(t)
	e.OK("PUT /v1/record-types/shop/sale", `{"fields":{"n":{"type":"number"}}}`)
	h := newHook(e, `"each":"body.absent",`+sales)
	erase := func(id string) { e.Await(e.OK("POST /v1/records/shop/sale/"+id+"/erase", "")) }
	h.send(`{"all":[{"id":1,"name":"erased-after-a-retry"},{"id":"a"}]}`)
	h.send(`{"all":[{"id":2,"name":"erased-before-a-retry"},{"id":"b"}]}`)
	h.send(`{"all":[{"id":3,"name":"erased-after-a-failure"},{"id":"c","n":"x"}]}`)
	h.send(`{"all":[{"id":4,"name":"erased-before-a-failure"},{"id":"d","n":"x"}]}`)
	h.send(`{"all":[{"name":"never-named"}]}`)
	newHook(e, `"each":"body.all",`+sales)

	erase("2")
	erase("4")
	require.Equal(t, "[2,3]", retry(e, ""))
	erase("1")
	erase("3")
	e.OK("POST "+shop+"/set-aside/discard", `{"messages":["`+setAside(e).Text("items.0.id")+`"]}`)

	require.Empty(t, e.Database().Contents().Found("erased-after-a-retry", "erased-before-a-retry", "erased-after-a-failure", "erased-before-a-failure", "never-named"))
	e.OK("PUT /v1/record-types/shop/sale", `{}`)
	require.Equal(t, "[2,0]", retry(e, ""))
	for _, id := range []string{"a", "b", "c", "d"} {
		require.NotEmpty(t, sale(e, id), id)
	}
	e.VerifyChain()
}

func TestAMessageThatChangedNothingStillOvertakesOneThatIsSetAside(t *testing.T) {
	e := newEngine(t)
	const deletes = `,"deleted":"has(body.gone)"`
	h := newHook(e, brokenMap+deletes)
	for _, body := range []string{
		`{"id":"back","sale":{"n":1}}`, `{"id":"back","order":{"n":2}}`, `{"id":"back","sale":{"n":1}}`,
		`{"id":"deleted","order":{"n":1}}`, `{"id":"deleted","gone":true}`,
		`{"id":"on","sale":{"n":1}}`, `{"id":"on","order":{"n":2}}`, `{"id":"on","order":{"n":1}}`, `{"id":"on","order":{"n":3}}`,
	} {
		h.send(body)
	}
	ids := setAside(e).Texts("items.#.id")
	newHook(e, mendedMap+deletes)

	require.Equal(t, "[2,0]", retry(e, `{"messages":["`+ids[1]+`","`+ids[4]+`"]}`))
	require.Equal(t, "[1,0]", retry(e, `{"messages":["`+ids[2]+`"]}`))
	require.JSONEq(t, `{"n":1}`, sale(e, "on"))
	require.Equal(t, "[2,0]", retry(e, ""))

	require.Equal(t, []string{`{"n":1}`, "", `{"n":3}`}, []string{sale(e, "back"), sale(e, "deleted"), sale(e, "on")})
}

func TestTheListGivesTheErrorOfTheLatestAttempt(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, brokenMap)
	e.OK("POST "+shop+"/pause", "")
	h.send(`{"id":1,"sale":{"n":"x"}}`)
	e.OK("PUT /v1/record-types/shop/sale", `{"fields":{"n":{"type":"number"}}}`)
	require.Contains(t, setAside(e).Text("items.0.error"), "paused")

	e.OK("POST "+shop+"/resume", "")
	require.Equal(t, "[0,1]", retry(e, ""))

	require.Contains(t, setAside(e).Text("items.0.error"), "number")
	require.Equal(t, 1, strings.Count(e.OK("GET /v1/audit/export?type=message.revised", "").Body, "\n"))
}

func TestRetentionKeepsAMessageOnlyWhileItIsSetAside(t *testing.T) {
	e := newEngine(t)
	e.OK("PATCH /v1/workspace", `{"retention":"1d"}`)
	h := newHook(e, brokenMap)
	h.send(`{"id":1,"order":{},"note":"settled-early"}`)
	newHook(e, mendedMap)
	require.Equal(t, "[1,0]", retry(e, ""))
	h.send(`{"id":2,"order":"still-waiting"}`)
	kept := func() []string {
		e.After(48 * time.Hour)
		e.Await(e.OK("POST /v1/workspace/retention", ""))
		return e.Database().Contents().Found("settled-early", "still-waiting")
	}

	require.Equal(t, []string{"still-waiting"}, kept())
	e.OK("DELETE "+shop, "")
	require.Empty(t, kept())
}

func TestARebuildKeepsTokensVersionsAndMessages(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, brokenMap+`,"version":"body.v"`)
	h.send(`{"id":1,"v":2,"sale":{}}`)
	h.send(`{"id":2}`)
	e.OK("POST "+shop+"/set-aside/discard", "")
	h.send(`{"id":3}`)
	before := setAside(e).Body

	e.EmptyDerivedTables()
	e.RebuildStopped()
	e.Start()

	h.URL = e.URL
	require.JSONEq(t, before, setAside(e).Body)
	require.Equal(t, "stale 1", h.send(`{"id":1,"v":1,"sale":{"old":true}}`))
}
