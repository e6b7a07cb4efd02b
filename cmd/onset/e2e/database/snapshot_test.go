package database_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// holdSnapshot starts a snapshot, and stops it after it has been taken and before it reads a table. It returns the session whose
// transaction locks that table. A second transaction keeps the slot waiting until the first can begin unnoticed.
func (a app) holdSnapshot(table string, start func()) *pgx.Conn {
	a.t.Helper()
	session := func(statements string) *pgx.Conn {
		conn := a.open(a.source.URLFor(a.name, a.name))
		a.t.Cleanup(func() { _ = conn.Close(context.Background()) })
		_, err := conn.Exec(context.Background(), statements)
		require.NoError(a.t, err)
		return conn
	}
	waitsFor := func(holder *pgx.Conn) {
		a.until(func() string {
			return a.text(fmt.Sprintf(`SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'walsender' AND %d = ANY(pg_blocking_pids(pid))`, holder.PgConn().PID()))
		}, "1")
	}
	// Making a slot waits for the transactions that are open, and then for those that were open by the end of that wait.
	first := session(`BEGIN; SELECT txid_current()`)
	start()
	waitsFor(first)
	second := session(`BEGIN; SELECT txid_current()`)
	require.NoError(a.t, first.Close(context.Background()))
	waitsFor(second)
	holder := session(`BEGIN; LOCK ` + table)
	require.NoError(a.t, second.Close(context.Background()))
	waitsFor(holder)
	return holder
}

func TestATableRewrittenAfterTheSnapshotWasTakenLosesNoRecord(t *testing.T) {
	t.Parallel()
	a := appOn(t, ownSource(t), sales+`INSERT INTO sale VALUES (1, 'open'), (2, 'open')`)
	a.onSales("''")
	a.connect("sale")
	holder := a.holdSnapshot("sale", func() { a.OK("POST /v1/connections/shop/resync", `{"force":true}`) })

	_, err := holder.Exec(context.Background(), `ALTER TABLE sale ALTER status TYPE text USING status || ''; COMMIT`)

	require.NoError(t, err)
	a.becomes("streaming")
	a.has("sale/2", `{"id":2,"status":"open"}`)
	a.fired()
}

func TestAFirstSnapshotThatIsInterruptedWhileRowsChangeLosesNothing(t *testing.T) {
	t.Parallel()
	a := appOn(t, ownSource(t), `
		CREATE TABLE customer (id int PRIMARY KEY, plan text); INSERT INTO customer VALUES (1, 'free'), (2, 'free');`+
		sales+`INSERT INTO sale SELECT generate_series(1, 3), 'open'`)
	a.onSales("record.status")
	holder := a.holdSnapshot("sale", func() { a.OK("PUT /v1/connections/shop", definition("customer", "sale")) })
	a.has("customer/2", `{"id":2,"plan":"free"}`)
	require.Equal(t, "snapshotting", a.shown().Text("status"))

	a.Stop()
	require.NoError(t, holder.Close(context.Background()))
	a.sql(`UPDATE customer SET plan = 'pro' WHERE id = 1; DELETE FROM customer WHERE id = 2`,
		`UPDATE sale SET status = 'paid' WHERE id = 1; DELETE FROM sale WHERE id = 2; INSERT INTO sale VALUES (4, 'new')`)
	a.Start()

	a.has("sale/3", `{"id":3,"status":"open"}`)
	a.hasGap("2 of its rows changed before they were loaded")
	a.has("customer/1", `{"id":1,"plan":"pro"}`)
	a.has("customer/2", "")
	a.has("sale/1", `{"id":1,"status":"paid"}`)
	a.has("sale/2", "")
	a.fired("created 4 new")
}
