package timing_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
)

func paidFor(duration string) string {
	return `"when":{"conditions":[{"field":"status","op":"is","value":"paid"}],"for":"` + duration + `"}`
}

// chasing has the trigger sales, which fires for a sale that has been paid for 48 hours.
func chasing(t *testing.T, members ...string) shop {
	t.Helper()
	e := newShop(t)
	e.chase("48h", members...)
	return e
}

func (e shop) chase(duration string, members ...string) {
	e.OnSales("sales", "follow", append(members, paidFor(duration), saleID)...)
	e.WaitIdle()
}

func (e shop) explain(activity string) enginetest.Reply {
	return e.Get("/v1/activities/" + activity + "/explain?trigger=sales")
}

const calledOff = "skipped (conditions_no_longer_hold)"

func TestOnlyTheConditionsTurningFalseRestartsTheClock(t *testing.T) {
	e := chasing(t)
	kept, ended := e.sale("1", paid), e.sale("2", paid)
	e.sale("3", paid)
	e.After(day)
	e.sale("1", `{"status":"paid","note":"gift"}`)
	shipment := e.sale("2", shipped)
	e.sale("3", shipped, paid)
	e.chase("48h", `"title":"Chase"`)
	e.Restart()
	require.Equal(t, []string{"1", "3"}, e.Get("/v1/upcoming?trigger=sales").Texts("items.#.record.id"))
	require.Equal(t, "scheduled", e.explain(kept).Text("reason"))

	e.After(day - time.Minute)
	e.work()
	e.After(time.Minute)
	e.work("1")
	e.After(day)
	e.work("3")
	e.After(30 * day)
	e.work()
	e.story("1", "scheduled", "executed")
	e.story("2", "scheduled", calledOff)
	e.story("3", "scheduled", calledOff, "scheduled", "executed")
	require.True(t, e.explain(kept).Get("fired").Bool())
	require.Contains(t, e.explain(ended).Text("checks.0.detail"), "called off at 2031-03-04T12:00")
	require.Contains(t, e.explain(ended).Text("checks.0.detail"), shipment)
}

func TestAChangeThatIsStoredAndNotYetEvaluatedEndsTheTimer(t *testing.T) {
	e := chasing(t, `"recheck":false`)
	e.sale("1", paid)
	restore := e.FailCommitsOf(event.ActorEvaluator)
	e.Put("shop/sale/1", shipped)
	e.Clock.Advance(3 * day)
	for _, loop := range e.Node.Loops {
		_, err := loop.Check(t.Context())
		require.NoError(t, err)
	}
	require.Never(t, func() bool {
		return enginetest.Count(e.Rows(event.DefaultWorkspace), eventstore.OfTypes("evaluation.requested")) > 0
	}, 300*time.Millisecond, 50*time.Millisecond)
	restore()
	e.Restart()
	e.story("1", "scheduled", calledOff)
	e.Errors.Take()
}

func TestATimerThatWasDueWhileOnsetWasDownFiresOnceAndSaysThatItIsLate(t *testing.T) {
	e := chasing(t)
	e.sale("1", paid)
	e.Stop()
	e.Clock.Advance(2*day + 3*time.Hour)
	e.Start()
	e.Peer(t)
	e.work("1")
	require.Regexp(t, `The timer fired 3h0m\d+s late`, e.Timeline("shop/sale/1").Text("items.0.message"))
	e.story("1", "scheduled", "executed")
}

func TestEachTimerFiresOnceOnTwoNodes(t *testing.T) {
	e := chasing(t)
	e.Peer(t)
	lines := make([]string, 4500)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"id":%d,"status":"paid"}`, i)
	}
	e.Batch("shop/sale", lines...)
	e.After(2*day + time.Minute)
	require.EqualValues(t, len(lines), e.Get("/v1/runs/summary").Get("queued").Int())
}

func TestATimerFollowsAnEditOfItsTrigger(t *testing.T) {
	e := chasing(t)
	e.sale("1", paid)
	e.After(30 * time.Hour)
	e.sale("2", paid)
	e.sale("3", paid)
	e.chase("24h")
	e.work("1")
	require.Contains(t, e.Timeline("shop/sale/2").Text("items.0.message"), "the trigger was edited")

	e.chase("72h")
	e.After(71 * time.Hour)
	e.work()
	e.OK("POST /v1/triggers/sales/disable", "")
	e.sale("3", shipped, paid)
	e.OK("POST /v1/triggers/sales/enable", "")
	e.After(time.Hour)
	e.work("2")

	e.sale("4", paid)
	e.OK("DELETE /v1/triggers/sales", "")
	e.story("4", "scheduled", "skipped (trigger_deleted)")
	require.Empty(t, e.Get("/v1/upcoming").Texts("items.#.kind"))
}

func TestASilentWriteCallsOffATimerAndSetsNone(t *testing.T) {
	e := chasing(t)
	e.sale("1", paid)
	e.OK("PUT /v1/records/shop/sale/1?triggers=off", shipped)
	e.OK("PUT /v1/records/shop/sale/2?triggers=off", paid)
	e.story("1", "scheduled", calledOff)
	e.story("2")
}

func TestTheRulesSeeTheRecordsAsTheyWereWhenTheTimeCame(t *testing.T) {
	e := chasing(t, `"discard_if":"record.vip == true || lookup('crm/client', 1).vip == true"`)
	e.sale("1", paid)
	e.sale("2", paid)
	e.After(day)
	e.sale("1", `{"status":"paid","vip":true}`)
	restore := e.FailCommitsOf(event.ActorScheduler)
	e.Clock.Advance(2 * day)
	e.Put("crm/client/1", `{"vip":true}`)
	e.Put("shop/sale/1", paid)
	restore()
	e.work("2")
	e.story("1", "scheduled", "discarded (record.vip == true)")
	e.Errors.Take()
}

func TestAFiringCanWaitFromItsDueTime(t *testing.T) {
	e := chasing(t, `"requeue_if":"lookup('crm/client', 1) == null"`, `"unique_key":"activity.ref.id"`)
	e.sale("1", paid)
	e.After(2*day + time.Hour)
	e.Put("crm/client/1", `{}`)
	e.work("1")
	e.sale("1", shipped, paid)
	e.After(3 * day)
	e.story("1", "scheduled", "requeued", "executed", "scheduled", "skipped (duplicate_unique_key)")
}

func TestAReplayCatchesUpOnWhatAWrongDurationMissed(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "follow", `"when":{"conditions":[{"field":"status","op":"is","value":"settled"}],"for":"48h"}`, `"recheck":false`, saleID)
	e.sale("late", paid)
	e.sale("prompt", paid)
	e.After(day)
	e.sale("prompt", shipped)
	e.After(2 * day)
	e.sale("recent", paid)
	e.chase("48h", `"recheck":false`)

	dry := e.task("POST /v1/triggers/sales/replay", `{"dry_run":true}`)
	done := e.task("POST /v1/triggers/sales/replay", `{}`)
	require.JSONEq(t, `{"executed":1,"skipped":1,"scheduled":1}`, done.Get("progress.outcomes").Raw)
	require.JSONEq(t, done.Get("progress.outcomes").Raw, dry.Get("progress.outcomes").Raw)
	e.work("late")
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.work()
	e.After(2 * day)
	e.work("recent")
}

func TestABacktestSimulatesTheClock(t *testing.T) {
	e := chasing(t)
	for _, id := range []string{"12", "36", "60", "never"} {
		e.sale(id, paid)
	}
	e.After(12 * time.Hour)
	for _, id := range []string{"12", "36", "60"} {
		e.sale(id, shipped)
		e.After(day)
	}
	backtest := func(duration string) string {
		return e.OK("POST /v1/triggers/sales/backtest", `{"trigger":{"when":{"for":"`+duration+`"}}}`).Get(`[runs,called_off,gained,lost,samples.#(change)#.record.id]`).Raw
	}
	require.Equal(t, `[2,2,0,0,[]]`, backtest("48h"))
	require.Equal(t, `[3,1,1,0,["36"]]`, backtest("24h"))
	require.Equal(t, `[1,3,0,1,["60"]]`, backtest("72h"))
}

func TestErasureCallsOffATimerAndRetentionKeepsWhatItNeeds(t *testing.T) {
	e := chasing(t)
	e.OK("PATCH /v1/workspace", `{"retention":"1h"}`)
	e.sale("kept", `{"status":"open"}`, paid, `{"status":"paid","note":"Xerxes"}`, `{"status":"paid","note":"b"}`)
	e.sale("Zenobia", paid)
	e.task("POST /v1/records/shop/sale/Zenobia/erase", "")
	require.Equal(t, []string{"kept"}, e.Get("/v1/upcoming").Texts("items.#.record.id"))
	e.After(day)
	require.Empty(t, e.Database().Contents().Found("Zenobia", "Xerxes"))
	e.After(day)
	e.work("kept")
}

func TestATimerThatWasSetWhileTheClockWasAheadMovesBack(t *testing.T) {
	e := chasing(t)
	e.Clock.Advance(day)
	e.sale("1", paid)
	e.Clock.Advance(-day)
	e.Eventually("the timer moves", func() bool {
		e.WaitIdle()
		return e.Get("/v1/upcoming").Get("items.0.at").Time().Before(e.Clock.Now().Add(2*day + time.Minute))
	})
	e.After(2*day + time.Minute)
	e.work("1")
}

func TestAReplayCountsNoRunThatTheRecheckWouldSkip(t *testing.T) {
	for name, when := range map[string]string{"lasting": paidFor("48h"), "at once": `"when":{"conditions":[{"field":"status","op":"is","value":"paid"}]}`} {
		t.Run(name, func(t *testing.T) {
			e := newShop(t)
			e.sale("open", paid)
			outdated := e.sale("shipped", paid)
			e.After(3 * day)
			e.sale("shipped", shipped)
			e.OnSales("sales", "follow", when, `"apply_from":"2031-01-01T00:00:00Z"`, saleID)

			for _, body := range []string{`{"dry_run":true}`, `{}`} {
				require.JSONEq(t, `[1,{"executed":1,"skipped":1},[{"reason":"conditions_no_longer_hold","count":1}]]`, e.task("POST /v1/triggers/sales/replay", body).Get("progress.[runs,outcomes,reasons]").Raw)
			}
			require.Zero(t, e.task("POST /v1/activities/"+outdated+"/replay", `{"trigger":"sales"}`).Get("progress.runs").Int())
			e.work("open")
			require.Len(t, e.Runs().Texts("items"), 1)
		})
	}
}
