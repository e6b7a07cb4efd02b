package database_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/handlers/evaluator"
)

func TestTheRowsOfACopyAndOfOverlappingTransactionsEachFireOnce(t *testing.T) {
	const rows = 9000
	a := newApp(t, sales)
	a.onSales("''")
	a.connect("sale")
	early, copier := a.open(a.source.URLFor(a.name, a.name)), a.open(a.source.URLFor(a.name, a.name))
	defer early.Close(context.Background())
	defer copier.Close(context.Background())
	_, err := early.Exec(t.Context(), `BEGIN; INSERT INTO sale VALUES (0); SAVEPOINT s; INSERT INTO sale VALUES (-1); ROLLBACK TO s`)
	require.NoError(t, err)
	var lines strings.Builder
	var want []string
	for id := 1; id <= rows; id++ {
		fmt.Fprintln(&lines, id)
		want = append(want, fmt.Sprintf("created %d ", id))
	}
	cut := a.OnFirst("transaction.opened", func() { a.admin(`SELECT pg_terminate_backend(active_pid)` + ownSlots) })

	_, err = copier.PgConn().CopyFrom(t.Context(), strings.NewReader(lines.String()), `COPY sale (id) FROM STDIN`)
	require.NoError(t, err)
	<-cut
	_, err = early.Exec(t.Context(), `COMMIT`)
	require.NoError(t, err)

	a.has("sale/0", `{"id":0,"status":null}`)
	a.fired(append(want, "created 0 ")...)
}

func TestEveryReplicaIdentityGivesTheSameChanges(t *testing.T) {
	for identity, id := range map[string]string{"DEFAULT": "%d", "FULL": "%d", "USING INDEX by_code": "c%d"} {
		t.Run(identity, func(t *testing.T) {
			a := newApp(t, `CREATE TABLE sale (status text, id int PRIMARY KEY, code text NOT NULL, body text); CREATE UNIQUE INDEX by_code ON sale (code);
				ALTER TABLE sale REPLICA IDENTITY `+identity+`; INSERT INTO sale VALUES ('a', 1, 'c1', `+fmt.Sprintf(large, 500)+`)`)
			a.onSales("record.status + string(size(record.body))")
			a.connect("sale")
			a.sql(`UPDATE sale SET status = 'b'`, `UPDATE sale SET status = status`, `UPDATE sale SET id = 2, code = 'c2'`, `DELETE FROM sale`, `INSERT INTO sale VALUES ('', 3, 'c3', '')`)
			a.has("sale/"+fmt.Sprintf(id, 3), `{"status":"","id":3,"code":"c3","body":""}`)
			of := func(change string, n int, rest string) string { return change + " " + fmt.Sprintf(id, n) + " " + rest }
			a.fired(of("updated", 1, "b16000"), of("deleted", 1, "b16000"), of("created", 2, "b16000"), of("deleted", 2, "b16000"), of("created", 3, "0"))
		})
	}
}

// PostgreSQL 18 refuses to update a published table whose replica identity has a generated column.
func TestAFullIdentityWithAGeneratedColumnNeverBreaksTheApplication(t *testing.T) {
	const columns = ` (id int PRIMARY KEY, status text, twice int GENERATED ALWAYS AS (2 * id) STORED)`
	for name, schema := range map[string]string{
		"a table":     `CREATE TABLE sale` + columns + `; ALTER TABLE sale REPLICA IDENTITY FULL`,
		"a partition": `CREATE TABLE sale` + columns + ` PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF sale DEFAULT; ALTER TABLE part REPLICA IDENTITY FULL`,
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, schema+`; INSERT INTO sale VALUES (1)`)
			fixes := a.OK("POST /v1/connections/shop/check", definition("sale")).Texts("problems.#.fix")
			require.Equal(t, a.text(`SELECT current_setting('server_version_num')::int >= 180000`) == "true", len(fixes) > 0, fixes)
			a.OK("PUT /v1/connections/shop", definition("sale"))
			a.Eventually("the reader has tried", func() bool { return a.shown().Text("status") != "snapshotting" })
			a.sql(`UPDATE sale SET status = 'paid'`)
			a.sql(fixes...)
			a.has("sale/1", `{"id":1,"status":"paid"}`)
		})
	}
}

func TestBackPressureHoldsTheReaderAndKeepsItsSession(t *testing.T) {
	a := newApp(t, sales)
	a.admin(`ALTER ROLE ` + a.name + ` SET wal_sender_timeout = '3s'; ALTER ROLE ` + a.name + ` SET idle_session_timeout = '1s'`)
	a.connect("sale")
	session := a.text(`SELECT active_pid` + ownSlots)
	a.onSales("''", `"discard_if":"true"`)
	release := a.FailCommitsOf(event.ActorEvaluator)
	a.Put("shop/sale/held", `{}`)
	a.Numbered("shop/visit", evaluator.MaxBacklog+1)
	a.Clock.Advance(evaluator.MaxBacklogAge + time.Second)

	a.sql(`INSERT INTO sale SELECT generate_series(1, 10000)`)

	a.Eventually("the lag is shown", func() bool { return a.shown().Get("lag.seconds").Float() > 4 })
	a.has("sale/1", "")
	release()
	a.has("sale/10000", `{"id":10000,"status":null}`)
	require.Equal(t, session, a.text(`SELECT active_pid`+ownSlots))
	a.WaitIdle()
	require.NotEmpty(t, a.Errors.Take(), "the evaluator was held by failing its commits")
}
