package database_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASnapshotIsSilentAndTheStreamFollowsIt(t *testing.T) {
	a := newApp(t, `
		CREATE TABLE customer (id int PRIMARY KEY, plan text, card text);
		CREATE TABLE sale (id int PRIMARY KEY, customer int REFERENCES customer, status text);
		INSERT INTO customer VALUES (1, 'free', '4242-secret'); INSERT INTO sale VALUES (1, 1, 'open'), (2, 1, 'open')`)
	a.onSales("lookup('shop/customer', record.customer).plan + string(size(referrers('shop/sale', 'customer', 1)))")
	a.connect(`{"table":"public.customer","exclude":["card"]}`, "sale")
	a.has("customer/1", `{"id":1,"plan":"free"}`)
	a.fired()

	a.sql(`UPDATE sale SET status = 'overdue' WHERE id = 1; UPDATE customer SET plan = 'pro', card = '5555-secret'`, `DELETE FROM sale WHERE id = 2`, `UPDATE sale SET id = 3`)
	a.has("sale/3", `{"id":3,"customer":1,"status":"overdue"}`)
	a.fired("updated 1 pro2", "deleted 2 pro1", "deleted 1 pro1", "created 3 pro1")
	entry := a.Timeline("shop/sale/3").Get(`items.#(kind=="activity")`)
	require.Equal(t, a.text(`SELECT xmin FROM sale`), entry.Get("transaction").Str)
	require.Equal(t, "connection:shop", entry.Get("actor").Str)

	a.sql(`ALTER TABLE customer RENAME card TO pan`, `UPDATE customer SET plan = 'top', pan = '6666-secret'`)
	a.has("customer/1", `{"id":1,"plan":"top"}`)
	require.Empty(t, a.Database().Contents().Found("-secret", "not-checked"))

	a.OK("DELETE /v1/connections/shop", "")
	require.Equal(t, "0", a.text(`SELECT count(*) + (SELECT count(*) FROM pg_publication)`+ownSlots))
	a.has("customer/1", `{"id":1,"plan":"top"}`)
}

func TestASnapshotAndTheStreamGiveTheSameExactJSON(t *testing.T) {
	a := newApp(t, `
		CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN amount AS numeric;
		CREATE TABLE sale (id bigint, part text, n amount, nan float8, f float8, b bool, at timestamptz, local timestamp, day date, far timestamptz,
			span interval, j jsonb, ns numeric[], ts text[], m mood, raw bytea, nothing int, twice int GENERATED ALWAYS AS (2) STORED, PRIMARY KEY (id, part))`)
	a.admin(`ALTER ROLE ` + a.name + ` SET DateStyle = 'German'; ALTER ROLE ` + a.name + ` SET TimeZone = 'Asia/Tokyo'; ALTER ROLE ` + a.name + ` SET extra_float_digits = -5`)
	insert := `INSERT INTO sale VALUES (9007199254740993, '%s', 12345678901234567890.10, 'NaN', 0.1234567890123, true, '2027-03-01 10:00:00.5+01', '2027-03-01 10:00', '2027-03-01',
		'infinity', '1 day 2 hours', '{"a": [1.50]}', '{{1,NULL},{NaN,4}}', '{"a,\"b","NULL",NULL}', 'ok', '\x00ff')`
	a.sql(fmt.Sprintf(insert, "a"))
	a.connect("sale")
	a.sql(fmt.Sprintf(insert, "b"))
	for _, part := range []string{"a", "b"} {
		a.has("sale/%5B9007199254740993,%22"+part+"%22%5D", `{"id":9007199254740993,"part":"`+part+`","n":12345678901234567890.10,"nan":"NaN","f":0.1234567890123,"b":true,`+
			`"at":"2027-03-01T09:00:00.5Z","local":"2027-03-01T10:00:00","day":"2027-03-01","far":"infinity","span":"P1DT2H","j":{"a":[1.50]},`+
			`"ns":[[1,null],["NaN",4]],"ts":["a,\"b","NULL",null],"m":"ok","raw":"\\x00ff","nothing":null}`)
	}
}

// large is text that does not compress, so PostgreSQL stores it apart from its row.
const large = `(SELECT string_agg(md5(n::text), '') FROM generate_series(1, %d) n)`

func TestLargeValuesAndChangesOfSchemaShowNoFalseChange(t *testing.T) {
	a := newApp(t, `CREATE TABLE sale (id int PRIMARY KEY, status text, old text, body text); INSERT INTO sale VALUES (1, 'a', 'x', `+fmt.Sprintf(large, 500)+`)`)
	a.connect("sale")
	status := func(id, want string) {
		a.until(func() string { return a.Send("GET /v1/records/shop/sale/"+id, "").Get("data.[status,state].0").Str }, want)
	}
	a.sql(`UPDATE sale SET status = 'b'`)
	status("1", "b")
	require.JSONEq(t, `{"status":{"from":"a","to":"b"}}`, a.lastChanges("sale/1"))

	a.sql(`UPDATE sale SET id = 2`, `ALTER TABLE sale ADD n int DEFAULT 7, ADD note text, ADD set text, DROP old; ALTER TABLE sale RENAME status TO state`, `UPDATE sale SET state = 'c', set = 'now'`)
	status("2", "c")
	require.JSONEq(t, `{"state":{"from":"b","to":"c"},"set":{"from":null,"to":"now"}}`, a.lastChanges("sale/2"))
	require.Equal(t, a.text(`SELECT body FROM sale`), a.Get("/v1/records/shop/sale/2").Text("data.body"))
}

func TestARowThatIsTooLargeIsSetAsideAndBlocksNothing(t *testing.T) {
	a := newApp(t, `CREATE TABLE sale (id int PRIMARY KEY, body text)`)
	a.onSales("''")
	a.connect("sale")
	a.sql(`INSERT INTO sale VALUES (1, ` + fmt.Sprintf(large, 40_000) + `), (2, 'small')`)
	a.has("sale/2", `{"id":2,"body":"small"}`)
	kept := a.Get("/v1/connections/shop/set-aside").Get("items.0")
	require.Contains(t, kept.Get("error").Str, "over the limit of 1 MiB")
	require.JSONEq(t, `{"table":"public.sale","key":["1"]}`, kept.Get("message.origin").Raw)
	require.EqualValues(t, 1, a.OK("POST /v1/connections/shop/set-aside/retry", "").Get("failed").Int())

	a.OK("POST /v1/connections/shop/pause", "")
	a.OK("PUT /v1/connections/shop", definition(`{"table":"sale","exclude":["body"]}`))
	require.JSONEq(t, `{"settled":1,"failed":0}`, a.OK("POST /v1/connections/shop/set-aside/retry", "").Body)
	a.OK("POST /v1/connections/shop/resume", "")
	a.has("sale/2", `{"id":2}`)
	a.fired("created 2 ", "created 1 ")
}

func TestALargeTransactionResumesAndNoRuleSeesPartOfIt(t *testing.T) {
	const rows = 20_000
	a := newApp(t, sales+`CREATE TABLE customer (id int PRIMARY KEY, plan text); INSERT INTO customer VALUES (1, 'free'); INSERT INTO sale VALUES (0, 'old')`)
	a.onSales("lookup('shop/customer', 1).plan", `"discard_if":"record.id % 100 != 0"`)
	a.OK("PUT /v1/triggers/other", `{"kind":"activity","connection":"crm","type":"lead","workflow":"follow","input":{"mode":"once","expression":"lookup('shop/sale', 0).status"}}`)
	a.connect("sale", "customer")
	paused := a.OnFirst("transaction.opened", func() { a.OK("POST /v1/connections/shop/pause", "") })
	a.sql(`UPDATE sale SET status = 'new'; INSERT INTO sale SELECT generate_series(1, ` + strconv.Itoa(rows) + `); UPDATE customer SET plan = 'pro'`)
	<-paused
	a.has("sale/0", `{"id":0,"status":"new"}`)
	a.has("customer/1", `{"id":1,"plan":"free"}`)
	a.Put("crm/lead/1", `{}`)
	a.Await(a.OK("POST /v1/triggers/sales/replay", `{"from":"2020-01-01T00:00:00Z"}`))
	a.fired("old")

	a.Restart()
	a.OK("POST /v1/connections/shop/resume", "")
	a.has("customer/1", `{"id":1,"plan":"pro"}`)
	want := []string{"updated 0 pro"}
	for id := 100; id <= rows; id += 100 {
		want = append(want, fmt.Sprintf("created %d pro", id))
	}
	a.fired(want...)
	require.Equal(t, []string{"discarded"}, a.Outcomes("shop/sale/4001"))
}

func TestTruncationPartitionsAndTablesThatComeAndGo(t *testing.T) {
	a := newApp(t, `
		CREATE TABLE sale (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF sale FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF sale FOR VALUES FROM (10) TO (20);
		CREATE TABLE note (id int PRIMARY KEY); INSERT INTO note VALUES (1)`)
	a.onSales("''")
	a.connect("sale")
	a.sql(`INSERT INTO sale VALUES (1)`, `UPDATE sale SET id = 11`, `INSERT INTO sale VALUES (2); TRUNCATE sale; INSERT INTO sale VALUES (3)`)
	a.has("sale/3", `{"id":3}`)
	require.ElementsMatch(t, []string{"created 1 ", "deleted 1 ", "created 11 ", "created 2 ", "deleted 2 ", "deleted 11 ", "created 3 "}, a.worked())

	a.connect("sale", "note")
	a.has("note/1", `{"id":1}`)
	a.sql(`DROP TABLE note; CREATE TABLE note (id int PRIMARY KEY); INSERT INTO note VALUES (1), (2)`)
	a.has("note/2", `{"id":2}`)
	require.Contains(t, a.shown().Get("gaps").Raw, "public.note was made anew")

	a.connect("note")
	require.Equal(t, "note", a.text(`SELECT string_agg(tablename, ' ') FROM pg_publication_tables`))
	a.fired()
}

func TestALostSlotIsAGapAndTheResyncGuardsItsDeletions(t *testing.T) {
	a := newApp(t, sales+`INSERT INTO sale SELECT generate_series(1, 20), 'open'`)
	a.onSales("record.status")
	a.connect("sale")
	loseSlot := func(meanwhile string) {
		a.OK("POST /v1/connections/shop/pause", "")
		a.until(func() string { return a.text(`SELECT active` + ownSlots) }, "false")
		a.admin(`SELECT pg_drop_replication_slot(slot_name)` + ownSlots)
		a.sql(meanwhile)
		a.OK("POST /v1/connections/shop/resume", "")
		a.becomes("streaming")
	}
	loseSlot(`UPDATE sale SET status = 'paid' WHERE id = 1; DELETE FROM sale WHERE id = 2`)
	a.fired("updated 1 paid", "deleted 2 open")
	require.Contains(t, a.shown().Text("gaps.0.message"), "slot is gone")

	loseSlot(`DELETE FROM sale WHERE id > 10`)
	require.Contains(t, a.shown().Text("gaps.0.message"), "resync with force")
	a.fired()
	a.DetectIncidents()
	a.until(func() string {
		a.After(6 * time.Second)
		return a.Get("/v1/incidents").Text(`items.#(kind=="connection_gap").subject`)
	}, "shop")
	a.OK("POST /v1/connections/shop/resync", `{"force":true}`)
	a.becomes("streaming")
	require.Len(t, a.worked(), 10)
}

func TestNothingIsLostOrDoubledWhenEitherSideStops(t *testing.T) {
	t.Parallel()
	a := appOn(t, ownSource(t), sales)
	a.onSales("''")
	a.connect("sale")
	var want []string
	insert := func() {
		for range 5 {
			want = append(want, fmt.Sprintf("created %d ", len(want)))
			a.sql(fmt.Sprintf(`INSERT INTO sale VALUES (%d)`, len(want)-1))
		}
	}
	for _, fault := range []func(){a.source.Cut, a.Restart, func() { require.NoError(t, a.source.Crash(context.Background())) }, func() {
		a.Peer(t)
		a.Restart()
	}} {
		insert()
		fault()
		insert()
		a.has(fmt.Sprint("sale/", len(want)-1), fmt.Sprintf(`{"id":%d,"status":null}`, len(want)-1))
	}
	a.fired(want...)
	require.Empty(t, a.becomes("streaming").Get("gaps").Array())

	a.sql(`CREATE TABLE other AS SELECT generate_series(1, 50000)`)
	end := a.text(`SELECT pg_current_wal_lsn()`)
	a.until(func() string { return a.text(`SELECT confirmed_flush_lsn + 262144 >= '` + end + `'` + ownSlots) }, "true")
	require.NoError(t, a.source.Signal(os.Interrupt))
	<-a.source.Done() // a replication client can keep a server from shutting down
	require.NoError(t, a.source.Revive(context.Background()))
}

func TestMakingTheSlotSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	a := appOn(t, ownSource(t), sales)
	open := a.open(a.source.URLFor(a.name, a.name))
	defer open.Close(context.Background())
	_, err := open.Exec(context.Background(), `BEGIN; INSERT INTO sale VALUES (1, 'early')`)
	require.NoError(t, err)
	a.OK("PUT /v1/connections/shop", definition("sale"))
	a.Eventually("the wait is shown", func() bool { return a.shown().Text("waiting") != "" })
	require.Equal(t, "snapshotting", a.shown().Text("status"))
	a.Restart()
	_, err = open.Exec(context.Background(), `COMMIT`)
	require.NoError(t, err)
	a.has("sale/1", `{"id":1,"status":"early"}`)
}
