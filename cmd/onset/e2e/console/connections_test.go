package console_test

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

const orderHook = `{"kind":"webhook","map":{"type":"'sale'","id":"body.number"}}`

// hookWithAMessageSetAside declares the connection shop, and returns a function that calls it.
func (s shop) hookWithAMessageSetAside(t *testing.T) (call func(body string)) {
	saved := s.OK("PUT /v1/connections/shop", orderHook)
	address, err := url.Parse(saved.Text("url"))
	require.NoError(t, err)
	call = func(body string) {
		reply := s.visitor().Request("POST "+address.Path, body, "Authorization", "Bearer "+saved.Text("token"), "Content-Type", "application/json")
		require.Less(t, reply.Status, 300, reply.Body)
	}
	call(`{"id":7,"note":"<b>bold</b>"}`)
	return call
}

func TestExtra_InChromiumADatabaseIsConnectedFollowedAndDeleted(t *testing.T) {
	s := newShop(t)
	b := s.browser(t, "admin")
	source, err := pgtest.StartSource(context.Background(), pgtest.Dir(t), "fsync=off", "shared_buffers=32MB")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, source.Stop()) })
	database, err := pgx.Connect(t.Context(), source.URLFor("onset", "postgres"))
	require.NoError(t, err)
	defer database.Close(context.Background())
	sql := func(statements string) {
		_, err := database.Exec(t.Context(), statements)
		require.NoError(t, err)
	}
	sql(`CREATE ROLE app LOGIN; GRANT CREATE ON DATABASE postgres TO app; CREATE TABLE sale (id int PRIMARY KEY, status text, card text);
		CREATE TABLE client (id int PRIMARY KEY); ALTER TABLE sale OWNER TO app; ALTER TABLE client OWNER TO app; INSERT INTO sale VALUES (1, 'open', '4242')`)
	s.OnSales("sales", "invoice")

	b.Open("/connections")
	b.Load(web.Press("New connection"))
	b.InspectEach("connection-kinds")
	b.Load(web.Click(`a.tile[href$="/postgres"]`))
	b.InspectEach("connection-url")
	b.Load(web.Write("name", "shop"), web.Keys("\t"+source.URLFor("app", "postgres")+"\r"))
	b.Do(web.Fill("tables[0].table", "sale"), web.Fill("tables[0].exclude", "card"), web.Press("Add table"), web.Fill("tables[1].table", "client"), web.Press("Check"))
	b.Sees("REPLICATION")
	b.InspectEach("connection-check")
	sql(web.Read[string](b, `[...document.querySelectorAll("dialog pre")].map(fix => fix.textContent).join(";")`))
	b.Do(web.Press("Close"), web.Press("Check"))
	b.Sees("The check found no problem")
	b.Do(web.Press("Done"), web.Press("Replace the URL"))
	b.Load(web.Fill("value", source.URLFor("app", "postgres")), web.Press("Save the secret"))
	b.Sees("Your unsaved changes are back")
	b.InspectEach("connection-editor")
	require.NotContains(t, web.Read[string](b, `JSON.stringify(sessionStorage) + document.body.innerHTML`), "not-checked", "the password stays out of the browser")
	b.Load(web.Press("Save the connection"))
	b.Sees("Streaming")
	b.Sees("from public.sale without card")
	b.Sees("Watched by sales")
	b.InspectEach("connection")
	require.JSONEq(t, `{"id":1,"status":"open"}`, s.Get("/v1/records/shop/sale/1").Get("data").Raw)

	b.Do(web.Press("Pause"))
	b.Sees("keeps its write-ahead log")
	b.Load(web.Press("Pause"))
	sql(`UPDATE sale SET status = 'paid'`)
	b.Sees("of WAL")
	b.Sees("Server PostgreSQL 1")
	s.OK("POST /v1/connections/shop/resume", "")
	b.Sees("Streaming")
	b.Sees("Edit Pause Check")
	s.OK("POST /v1/connections/shop/pause", "")
	b.Sees("Edit Resume Check")
	b.Load(web.Press("Resume"))
	require.Eventually(t, func() bool { return s.Get("/v1/records/shop/sale/1").Text("data.status") == "paid" }, enginetest.Patience, 20*time.Millisecond)
	b.Do(web.Press("Resync"))
	b.Sees("Each difference can fire these triggers: sales")
	b.Load(web.Press("Resync"))
	b.Sees("Streaming")
	b.Load(web.Press("Edit"))
	b.Do(web.Press("Remove table 2"))
	b.Sees("The records of the type client stay")
	b.InspectEach("connection-edit")
	b.Load(web.Press("Save the connection"))
	require.JSONEq(t, `[{"table":"sale","exclude":["card"]}]`, s.Get("/v1/connections/shop").Get("tables").Raw)

	b.Open(timelineOf("1"))
	b.Sees("Transaction " + s.Timeline("shop/sale/1").Text(`items.#(kind=="activity").transaction`))
	b.Open("/workflows/~secrets")
	b.Sees("Used by the connection shop")
	s.OK("PUT /v1/connections/broken", `{"kind":"postgres","url":"{{ secret('shop-db') }}","tables":[{"table":"missing"}]}`)
	b.Open("/connections/broken")
	b.Sees("The source cannot be read")
	b.Open("/connections")
	b.Sees("broken Failing")
	b.InspectEach("connections")

	b.Open("/connections/shop")
	b.Do(web.Press("Delete"))
	b.Sees("Its replication slot is dropped")
	b.Sees("The secret shop-db stays")
	b.Load(web.Press("Delete"))
	var slots int
	require.NoError(t, database.QueryRow(t.Context(), "SELECT count(*) FROM pg_replication_slots").Scan(&slots))
	require.Zero(t, slots)
}

func TestExtra_InChromiumAWebhookIsSetUpAndItsMessagesAreTriedAgain(t *testing.T) {
	s := newShop(t)
	b := s.browser(t, "admin")
	s.hookWithAMessageSetAside(t)
	for _, kind := range []string{"json_api", "kafka", "nats", "webhook"} {
		require.Equal(t, 200, b.Open("/connections/~editor?kind="+kind))
		b.InspectEach("connection-" + kind)
	}
	b.Do(web.Fill("name", "stripe"), web.Fill("map.type", "'charge'"), web.Press("Save the connection"))
	b.Sees("Copy it now")
	b.Sees("--data-binary @body.json")
	b.Load(web.Press("Done"))
	b.Sees(s.Get("/v1/connections/stripe").Text("url"))
	b.InspectEach("connection-of-a-webhook")

	b.Open("/connections/shop/set-aside")
	b.Load(web.Press("Try again"))
	b.Sees("1 failed again")
	b.Do(web.Press("The message"))
	b.Sees("<b>bold</b>")
	b.InspectEach("set-aside")
	b.Load(web.Press("Edit"))
	b.Load(web.Fill("map.id", "body.id"), web.Press("Save the connection"))
	b.Load(web.Press("Set aside"))
	b.Load(web.Press("Try all again"))
	b.Sees("Stored 1 message.")
	require.Equal(t, "<b>bold</b>", s.Get("/v1/records/shop/sale/7").Text("data.note"))
}

func TestAnActionOnAConnectionIsRefusedIfItIsNoLongerAsItWasSeen(t *testing.T) {
	s := newShop(t)
	call, v := s.hookWithAMessageSetAside(t), s.signedIn("admin")
	dialog := v.Page("/connections/shop/delete")
	require.Contains(t, web.TextOf(dialog), "It gives up 1 set-aside message.")
	stale := []string{
		web.ActionIn(t, dialog, "Delete"), web.ActionIn(t, v.Page("/connections/shop/pause"), "Pause"),
		web.ActionIn(t, v.Page("/connections/shop"), "Renew the token"), web.ActionIn(t, v.Page("/connections/shop/set-aside"), "Discard all"),
	}
	editor := web.HiddenIn(v.Page("/connections/~editor?connection=shop"))
	call(`{"id":8}`)
	s.OK("PUT /v1/connections/shop", strings.Replace(orderHook, "number", "code", 1))

	for _, action := range stale {
		require.Contains(t, v.Act(action, "").Body, "changed since you opened", action)
	}
	require.Contains(t, web.TextOf(v.Act("/connections/~editor/save?connection=shop", editor+"&map.type='order'&map.id=body.number")), "changed since you opened it")
	require.JSONEq(t, `["streaming",2,"'sale'"]`, s.Get("/v1/connections/shop").Text("[status,set_aside,map.type]"))
	require.Equal(t, 204, v.Act(web.ActionIn(t, v.Page("/connections/shop/set-aside"), "Discard all"), "").Status)
	require.Contains(t, v.Reads("/connections/shop/set-aside"), "No message is set aside")
}

func TestAnIncidentOfAConnectionLeadsToIt(t *testing.T) {
	s := newShop(t, (*enginetest.Engine).DetectIncidents)
	s.hookWithAMessageSetAside(t)
	var incident string
	for deadline := time.Now().Add(enginetest.Patience); incident == "" && time.Now().Before(deadline); s.After(6 * time.Second) {
		incident = s.Get("/v1/incidents").Text("items.0.id")
	}
	page := s.signedIn("viewer").Page("/incidents/" + incident)
	require.Contains(t, page.Body, `href="/connections/shop/set-aside"`)
	require.Contains(t, page.Body, "try them again")
	require.NotContains(t, page.Body, "Affected runs")
}

func TestAPastedURLOverwritesNoSecret(t *testing.T) {
	s := newShop(t)
	v := s.signedIn("admin")
	s.OK("PUT /v1/secrets/shop-db", `{"value":"precious"}`)
	require.Contains(t, v.Act("/connections/~new/postgres", "name=shop&url=mysql://db").Body, "must begin with postgres://")
	require.Contains(t, v.Act("/connections/~new/postgres", "name=shop&url=postgres://db/shop").Header.Get("HX-Redirect"), "secret=shop-db-2")
}

func TestTheEditorSavesEachSettingOfEachKindOfConnection(t *testing.T) {
	s := newShop(t)
	v, server := s.signedIn("admin"), enginetest.NewReceiver(t, nil)
	s.OK("PUT /v1/secrets/key", `{"value":"a key"}`)
	const secret = "{{ secret('key') }}"
	host := strings.TrimPrefix(server.URL, "http://")
	for kind, settings := range map[string]map[string]string{
		"json_api": {"url": server.URL, "interval": "1h", "auth.token": secret, "auth.header": "X-Key", "next_path": "next", "cursor_param": "after", "pages": "3", "map.each": "body.data"},
		"kafka":    {"broker": "kafka://" + host, "topics": "orders", "format": "debezium", "start": "latest", "unversioned": "true", "auth.username": "u", "auth.password": secret, "auth.mechanism": "scram-sha-256"},
		"nats":     {"broker": "nats://" + host, "topics": "orders.>", "fire_existing": "true", "auth.token": secret, "map.version": "item.v", "map.deleted": "item.gone"},
		"webhook":  {"signature.scheme": "stripe", "signature.secret": "key", "handshake.if": "has(body.challenge)", "handshake.reply": "body.challenge", "map.if": "item.live"},
	} {
		posted := url.Values{"name": {kind}, "map.type": {"'order'"}}
		for name, value := range settings {
			posted.Set(name, value)
		}
		reply := v.Act("/connections/~editor/save?kind="+kind, posted.Encode())
		require.Equal(t, 204, reply.Status, "%s: %s", kind, reply.Body)
		saved := s.Get("/v1/connections/" + kind)
		for name, value := range settings {
			require.Equal(t, value, saved.Get(name).Array()[0].String(), "%s of %s", name, kind)
		}
	}
}
