package console_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	web "github.com/onset-engine/onset/cmd/onset/browsertest"
	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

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
	b.Load(web.Press("Delete"))
	var slots int
	require.NoError(t, database.QueryRow(t.Context(), "SELECT count(*) FROM pg_replication_slots").Scan(&slots))
	require.Zero(t, slots)
}

func TestAPastedURLOverwritesNoSecret(t *testing.T) {
	s := newShop(t)
	v := s.signedIn("admin")
	s.OK("PUT /v1/secrets/shop-db", `{"value":"precious"}`)
	require.Contains(t, v.Act("/connections/~new/postgres", "name=shop&url=mysql://db").Body, "must begin with postgres://")
	require.Contains(t, v.Act("/connections/~new/postgres", "name=shop&url=postgres://db/shop").Header.Get("HX-Redirect"), "secret=shop-db-2")
}
