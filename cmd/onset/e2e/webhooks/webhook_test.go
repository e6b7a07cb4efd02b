package webhooks_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

const stripeMap = `"type":"body.data.object.object","id":"body.data.object.id","data":"body.data.object","version":"body.created","deleted":"body.type.endsWith('.deleted')"`

func TestStripesEventsApplyOnceAndInTheirOwnOrder(t *testing.T) {
	e := newEngine(t)
	e.OK("PUT /v1/secrets/stripe", `{"value":"whsec_test"}`)
	h := newHook(e, stripeMap, `"signature":{"scheme":"stripe","secret":"stripe"}`)
	send := func(id, kind string, created int, status string) string {
		body := fmt.Sprintf(`{"id":%q,"type":"sale.%s","created":%d,"data":{"object":{"object":"sale","id":"1","status":%q}}}`, id, kind, created, status)
		return h.send(body, stripeSignature(e, "whsec_test", body)...)
	}

	require.Equal(t, "written 1", send("evt_2", "updated", 60, "open"))
	require.Equal(t, "written 1", send("evt_3", "updated", 60, "paid"))
	require.Equal(t, "written 1, repeated true", send("evt_2", "updated", 60, "open"))
	require.Equal(t, "stale 1", send("evt_1", "created", 9, "draft"))
	require.JSONEq(t, `{"object":"sale","id":"1","status":"paid"}`, sale(e, "1"))
	require.Equal(t, "written 1", send("evt_5", "deleted", 100, "void"))
	require.Equal(t, "stale 1", send("evt_4", "updated", 90, "late"))

	require.Empty(t, sale(e, "1"))
	require.Equal(t, 3, countRuns(e))
	require.Contains(t, e.Timeline("shop/sale/1").Body, "evt_3")
	require.Empty(t, h.Key)
	h.refused(401, "invalid_signature")
	e.Refused(409, "not_applicable", "POST "+shop+"/renew-token", "")

	e.OK("PUT /v1/secrets/stripe", `{"value":"whsec_other"}`)
	h.Refused(401, "invalid_signature", "POST "+h.path, `{}`, stripeSignature(e, "whsec_test", `{}`)...)
}

func TestOneCallIsOneTransaction(t *testing.T) {
	e := newEngine(t)
	e.OnSales("sales", "invoice", `"discard_if":"blank(lookup('shop/client', 'c'))"`)
	h := newHook(e, `"each":"body.items","if":"item.kind != 'note'","type":"item.kind"`)
	const body = `{"items":[{"kind":"sale","id":1},{"kind":"note"},{"kind":"client","id":"c"}]}`

	require.Equal(t, "written 2", h.send(body))
	require.Equal(t, "unchanged 2", h.send(body))

	require.Equal(t, 1, countRuns(e))
	require.Equal(t, []string{"executed"}, e.Outcomes("shop/sale/1"))
}

func TestOnlyTheCurrentTokenOpensAWebhook(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, sales)
	there := h
	there.URL = e.Peer(t).URL
	there.send(`{"id":1}`)
	for _, token := range []string{"", "wrong", e.Key} {
		h.with(token).refused(401, "unauthenticated")
	}
	require.Empty(t, newHook(e, sales+`,"id":"body.id"`).Key)
	require.Equal(t, []string{e.URL + h.path, "", "streaming"}, []string{e.Get(shop).Text("url"), e.Get(shop).Text("token"), e.Get(shop).Text("status")})
	h.With("").OK("POST "+h.path+"?access_token="+h.Key, `{"id":2}`)

	renewed := e.OK("POST "+shop+"/renew-token", "").Text("token")
	there.refused(401, "unauthenticated")
	there.with(renewed).send(`{"id":3}`)

	e.OK("DELETE "+shop, "")
	there.with(renewed).refused(404, "unknown_connection")
	again := newHook(e, sales)
	there.with(renewed).refused(401, "unauthenticated")
	require.Equal(t, "unchanged 1", again.send(`{"id":3}`))

	e.OK("PUT /v1/secrets/sender", `{"value":"hush"}`)
	newHook(e, sales, `"signature":{"scheme":"github","secret":"sender"}`)
	require.NotEmpty(t, newHook(e, sales).Key)
	again.refused(401, "unauthenticated")
}

func TestADeletedWorkspacesWebhookIsGone(t *testing.T) {
	e := newEngine(t)
	ours, other := newHook(e, sales), *e
	other.Client = e.With(e.OK("POST /v1/workspaces", `{"name":"other"}`).Text("key"))
	theirs := newHook(&other, sales)
	theirs.send(`{"id":1}`)
	ours.with(theirs.Key).refused(401, "unauthenticated")

	e.OK("DELETE /v1/workspaces/other", "")

	theirs.refused(404, "unknown_connection")
	require.Equal(t, "1", e.Database().Text(`SELECT count(*)::text FROM onset.secrets WHERE kind = 'webhook'`))
}

func TestAChallengeIsAnsweredAndStoresNothing(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, sales, `"handshake":{"if":"body.type == 'url_verification'","reply":"body.challenge"}`)

	require.Equal(t, "abc", h.OK("POST "+h.path, `{"id":1,"type":"url_verification","challenge":"abc"}`).Body)
	require.Contains(t, h.With("").Get(h.path).Body, "POST")

	require.Empty(t, sale(e, "1"))
	require.Empty(t, setAside(e).Texts("items"))
}

func TestAPausedWebhookHoldsMessagesUntilItIsResumed(t *testing.T) {
	e := newEngine(t)
	h := newHook(e, sales)
	h.send(`{"no":"id"}`)
	e.OK("POST "+shop+"/pause", "")

	for n := range 40 {
		require.Equal(t, "set_aside 1", h.send(fmt.Sprintf(`{"id":1,"n":%d}`, n)))
	}
	require.Empty(t, sale(e, "1"))
	require.True(t, setAside(e).Get("items.0.held").Bool())
	resumed := e.OK("POST "+shop+"/resume", "")

	require.Equal(t, []string{"streaming", "1"}, resumed.Texts("[status,set_aside]"))
	require.JSONEq(t, `{"id":1,"n":39}`, sale(e, "1"))
	require.Equal(t, 40, countRuns(e))
}

func TestConnectionsAreAppliedExportedAndPruned(t *testing.T) {
	e := newEngine(t)
	applied := e.OK("POST /v1/apply", `{"connections":{"shop":`+webhook(sales)+`}}`)
	require.Equal(t, []string{"connections/shop"}, applied.Texts("needs_token"))
	h := hook{e.With(""), "/hooks/1/connections/shop"}
	h.refused(401, "unauthenticated")
	h = h.with(e.OK("POST "+shop+"/renew-token", "").Text("token"))

	exported := e.Get("/v1/configuration")
	require.JSONEq(t, webhook(sales), exported.Get("connections.shop").Raw)
	again := e.OK("POST /v1/apply", exported.Body)
	require.Empty(t, again.Texts("changes"))
	require.Empty(t, again.Texts("needs_token"))

	e.OK("POST /v1/apply", `{"prune":true,"dry_run":true}`)
	require.Equal(t, "written 1", h.send(`{"id":1}`))
	require.Contains(t, e.OK("POST /v1/apply", `{"prune":true}`).Texts("changes.#.kind"), "connection")
	h.refused(404, "unknown_connection")
	require.NotEmpty(t, sale(e, "1"))
	require.Equal(t, "0", e.Database().Text(`SELECT count(*)::text FROM onset.secrets WHERE kind = 'webhook'`))
}
