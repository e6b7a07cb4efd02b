package log_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/pgtest"
	"github.com/onset-engine/onset/projections"
)

// differences rebuilds or verifies, and gives what differed in each projection.
func (e engine) differences(action, body string) map[string]string {
	updates := asArray(e.OK("POST /v1/projections/"+action, body).Body).Array()
	last := updates[len(updates)-1]
	require.NotEmpty(e.t, last.Get("findings").Array(), last.Raw)
	differences := map[string]string{}
	for _, finding := range last.Get("findings.#(difference)#").Array() {
		differences[finding.Get("projection").Str] = finding.Get("difference").Str
	}
	return differences
}

func (e engine) reads(paths ...string) (bodies []string) {
	for _, path := range paths {
		bodies = append(bodies, e.Get(path).Body)
	}
	return bodies
}

func TestRebuildingEverythingTwiceRepeatsNoDelivery(t *testing.T) {
	e, receiver := newEngine(t), enginetest.NewReceiver(t, nil)
	e.Publish("invoice", receiver.Step())
	e.OnSales("sales", "invoice")
	for i := range 20 {
		e.Put(fmt.Sprint("shop/sale/", i), `{}`)
	}
	e.WaitIdle()
	head := e.head()

	require.Empty(t, e.differences("rebuild", ""))
	e.EmptyDerivedTables()
	e.RebuildStopped()
	e.Start()
	e.WaitIdle()

	require.Equal(t, head, e.head())
	require.Len(t, receiver.Calls(), 20)
	e.Put("shop/sale/one-more", `{}`)
	e.WaitIdle()
	require.Len(t, receiver.Calls(), 21)
}

func TestAllStateComesBackFromTheLogAlone(t *testing.T) {
	for name, restore := range map[string]func(*enginetest.Engine){
		"by a rebuild": (*enginetest.Engine).RebuildStopped,
		"by a start":   func(*enginetest.Engine) {},
	} {
		t.Run(name, func(t *testing.T) {
			e := invoicing(t, `"requeue_if":"blank(lookup('crm/client', record.client))"`, `"unique_key":"activity.ref.id"`)
			e.Put("crm/client/ann", `{"name":"Ann"}`)
			replayed := e.Put("shop/sale/done", `{"client":"ann"}`)
			e.Complete(e.Claim("invoice")...)
			e.Put("shop/sale/leased", `{"client":"ann"}`)
			leased := e.Claim("invoice")
			e.done(e.OK("POST /v1/activities/"+replayed+"/replay", `{"trigger":"sales","force":true}`))
			e.Put("shop/sale/waiting", `{"client":"bob"}`)
			manual := e.OK("POST /v1/workflows/invoice/run", `{}`, "Idempotency-Key", "once").Text("id")
			e.WaitIdle()
			paths := []string{
				"/v1/configuration", "/v1/triggers", "/v1/records/shop/sale", "/v1/runs", "/v1/waits", "/v1/tasks",
				"/v1/records/shop/sale/done/timeline", "/v1/audit/head", "/v1/projections",
			}
			before := e.reads(paths...)

			e.EmptyDerivedTables()
			restore(e.Engine)
			e.Start()
			e.WaitIdle()

			require.Equal(t, before, e.reads(paths...))
			require.Equal(t, "REPLAY", e.Timeline("shop/sale/done").Text("items.0.label"))
			require.Equal(t, manual, e.OK("POST /v1/workflows/invoice/run", `{}`, "Idempotency-Key", "once").Text("id"))
			require.EqualValues(t, 1, e.Complete(leased...).Get("accepted").Int())
			require.Len(t, e.Claim("invoice"), 2, "the replay's run and the manual one")
			e.Put("crm/client/bob", `{"name":"Bob"}`)
			e.Put("shop/sale/done", `{"client":"ann","again":true}`)
			require.Len(t, e.Claim("invoice"), 1)
			require.Equal(t, []string{"requeued", "executed"}, e.Outcomes("shop/sale/waiting"))
			require.Equal(t, "duplicate_unique_key", e.Timeline("shop/sale/done").Text("items.0.reason"))
		})
	}
}

func TestActivitiesNotYetEvaluatedSurviveARebuild(t *testing.T) {
	e := invoicing(t)
	e.Put("shop/sale/1", `{}`)
	e.WaitIdle()
	e.SQL(`UPDATE onset.checkpoints SET retry_at = 'infinity' WHERE name = 'evaluator'`)
	e.Put("shop/sale/2", `{}`)

	e.EmptyDerivedTables()
	e.RebuildStopped()
	e.Start()

	require.Len(t, e.Claim("invoice"), 2)
	require.Equal(t, []string{"executed"}, e.Outcomes("shop/sale/1"))
}

func TestVerifyNamesTheFirstDifferenceAndChangesNothing(t *testing.T) {
	e := invoicing(t)
	e.Put("shop/sale/1", `{}`)
	e.WaitIdle()
	e.SQL(`UPDATE onset.records SET version = 7; DELETE FROM onset.outcomes;
		INSERT INTO onset.chores VALUES (1, 'stray', now()), (1, 'later stray', now())`)

	found := e.differences("verify", "")

	require.Len(t, found, 3)
	require.Regexp(t, `^records, where \(record\) is .*the live row is .*"version": 7.*the log gives .*"version": 1`, found["records"])
	require.Regexp(t, `^outcomes, where \(block\) is \(0\): the live row is missing`, found["timeline"])
	require.Regexp(t, `^chores, where \(kind\) is \("later stray"\).*the log gives none`, found["tasks"])
	require.Equal(t, map[string]string{"records": found["records"]}, e.differences("rebuild", `{"names":["records"]}`))
	require.Len(t, e.differences("rebuild", ""), 2)
	require.Empty(t, e.differences("verify", ""))
	require.Equal(t, []string{"executed"}, e.Outcomes("shop/sale/1"))
	e.Refused(404, "unknown_projection", "POST /v1/projections/rebuild", `{"names":["nothing"]}`)
}

func TestARepairLosesNoneOfTheWritesThatGoOn(t *testing.T) {
	e := invoicing(t)
	peer := e.Peer(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var writing sync.WaitGroup
	written := 0
	writing.Go(func() {
		for ; ctx.Err() == nil; written++ {
			peer.Put(fmt.Sprint("shop/sale/", written%7), fmt.Sprintf(`{"n":%d}`, written))
			time.Sleep(2 * time.Millisecond)
		}
	})

	for range 3 {
		e.SQL(`INSERT INTO onset.usage VALUES (1, 'stray', now(), 0, 0); INSERT INTO onset.syncs VALUES (1, 'stray', gen_random_uuid());
			INSERT INTO onset.timeline VALUES (1, true, true, 1, gen_random_uuid())`)
		require.Len(t, e.differences("rebuild", ""), 3)
	}
	stop()
	writing.Wait()

	require.Len(t, e.Claim("invoice"), written)
	require.Empty(t, e.differences("verify", ""))
}

func TestAProjectionOfAnotherVersionRebuildsItself(t *testing.T) {
	e := invoicing(t)
	e.Put("shop/sale/1", `{"n":1}`)
	e.WaitIdle()
	e.Stop()
	e.SQL(`UPDATE onset.checkpoints SET version = 0 WHERE name IN ('records', 'timeline');
		DELETE FROM onset.records; UPDATE onset.outcomes SET packed = '\xff'`)

	e.Start()

	require.Equal(t, "unchanged", e.OK("PUT /v1/records/shop/sale/1", `{"n":1}`).Text("change"))
	e.WaitIdle()
	require.Equal(t, []string{"executed"}, e.Outcomes("shop/sale/1"))
	listed := e.Get("/v1/projections")
	for _, name := range []string{"records", "timeline"} {
		p := listed.Get(`items.#(name=="` + name + `")`)
		require.Positive(t, p.Get("version").Int())
		require.Equal(t, fmt.Sprintf("[%d,0,null]", e.head()), p.Get("[position,lag,error]").Raw)
	}
}

func TestARebuildInterruptedWhileItAppliesLeavesTheLiveDataWhole(t *testing.T) {
	e := invoicing(t)
	e.Put("shop/sale/1", `{"n":1}`)
	e.WaitIdle()
	e.SQL(`UPDATE onset.records SET seen = 5; INSERT INTO onset.chores VALUES (1, 'stray', now())`)
	before := e.differences("verify", "")
	blocker, err := e.Node.Store.Pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = blocker.Rollback(t.Context()) }()
	_, err = blocker.Exec(t.Context(), `SELECT FROM onset.chores WHERE workspace = 1 FOR UPDATE`)
	require.NoError(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan error)

	go func() {
		_, err := projections.Rebuild(ctx, e.Node.Store, projections.Job{Workspace: event.DefaultWorkspace, Repair: true})
		ended <- err
	}()
	e.Eventually("the records are repaired and the chores wait", func() bool { return e.isBlocking(blocker) })
	interrupt()

	require.ErrorIs(t, <-ended, context.Canceled)
	require.NoError(t, blocker.Rollback(t.Context()))
	require.Equal(t, before, e.differences("verify", ""))
	require.Equal(t, "created", e.OK("PUT /v1/records/shop/sale/2", `{}`).Text("change"))
	require.Len(t, e.differences("rebuild", ""), 2)
}

func (e engine) isBlocking(tx pgx.Tx) (blocking bool) {
	anyWaiter := `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND $1 = ANY (pg_blocking_pids(pid)))`
	if pgtest.OnCitus() {
		anyWaiter = `SELECT EXISTS (SELECT FROM citus_lock_waits WHERE citus_pid_for_gpid(blocking_gpid) = $1)`
	}
	var backend int32 // A pooler tells its client another process id than the server's.
	require.NoError(e.t, tx.QueryRow(e.t.Context(), `SELECT pg_backend_pid()`).Scan(&backend))
	require.NoError(e.t, e.Node.Store.Pool.QueryRow(e.t.Context(), anyWaiter, backend).Scan(&blocking))
	return blocking
}

func TestARebuildReportsItsProgressAndRefusesALogWithAGap(t *testing.T) {
	e := invoicing(t)
	e.WaitIdle()

	progress := gjson.Parse(e.OK("POST /v1/projections/rebuild", "").Body)
	require.Equal(t, fmt.Sprintf("[%d,%[1]d]", e.head()), progress.Get("[done,total]").Raw)

	e.Database().Tamper(event.DefaultWorkspace, 2, 2, enginetest.Drop)
	require.Contains(t, e.OK("POST /v1/projections/rebuild", "").Body, "lacks the events at positions 2 to 2")
	e.Stop()
}

func TestARebuildDoesNotScanATableForEachRowThatItAdds(t *testing.T) {
	pgtest.NotOnCitus(t, "the coordinator has no row statistics")
	const records = 500
	e := newEngine(t)
	e.Numbered("shop/visit", records)
	e.WaitIdle()
	e.Stop()
	e.SQL(`TRUNCATE onset.records; ANALYZE onset.records`) // as the upgrade to format 2 and autovacuum leave it
	counted := func(column string) int {
		n, err := strconv.Atoi(e.Database().Text(`SELECT (` + column + `)::text FROM pg_stat_user_tables WHERE relid = 'onset.records'::regclass`))
		require.NoError(t, err)
		return n
	}

	e.RebuildStopped()

	e.Eventually("the rebuild is counted", func() bool { return counted("n_tup_ins") >= 2*records })
	require.Less(t, counted("seq_scan"), records/5)
	e.Start()
}
