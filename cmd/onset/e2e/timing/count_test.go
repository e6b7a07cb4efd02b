package timing_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const threeInAWeek = `"count":{"key":"record.client","at_least":3,"within":"7d"}`

// counting has the trigger sales, whose runs have the client as input.
func counting(t *testing.T, members ...string) shop {
	t.Helper()
	e := newShop(t)
	e.OnSales("sales", "follow", append(members, threeInAWeek)...)
	return e
}

// failure writes a new sale of a client.
func (e shop) failure(id, client string) string { return e.sale(id, `{"client":"`+client+`"}`) }

// counted completes what is due, and requires the ids that each run counted.
func (e shop) counted(want ...string) {
	e.t.Helper()
	e.WaitIdle()
	var got []string
	for _, item := range e.Claim("follow") {
		var ids []string
		for _, id := range item.Get("input.counted.#.id").Array() {
			ids = append(ids, id.Str)
		}
		got = append(got, strings.Join(ids, " "))
		e.Complete(item)
	}
	require.Equal(e.t, want, got)
}

func TestTheWindowSlidesAndTheCountStartsAgain(t *testing.T) {
	e := counting(t)
	first := e.failure("1", "a")
	e.After(4 * day)
	second := e.failure("2", "a")
	e.failure("x", "b")
	e.After(4 * day)
	e.failure("3", "a")
	e.counted()
	e.Restart()
	last := e.failure("4", "a")
	e.counted("2 3 4")
	e.failure("5", "a")
	e.failure("6", "a")
	e.counted()
	e.failure("7", "a")
	e.counted("5 6 7")

	require.Equal(t, "That makes 1 of 3 within the window.", e.explain(first).Text("checks.@reverse.0.detail"))
	require.Contains(t, e.explain(second).Text("checks.@reverse.0.detail"), "reached later, by the activity "+last)
	require.Equal(t, `[2,6,0,0]`, e.OK("POST /v1/triggers/sales/backtest", `{}`).Get("[runs,counted,gained,lost]").Raw)
	require.Equal(t, `[3,2,1]`, e.OK("POST /v1/triggers/sales/backtest", `{"trigger":{"count":{"at_least":2}}}`).Get("[runs,gained,lost]").Raw)

	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.task("POST /v1/activities/"+second+"/replay", `{"trigger":"sales"}`)
	e.counted()
}

func TestABatchCountsLikeSingleWrites(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "follow", `"count":{"at_least":1000,"within":"1h"}`)
	e.Numbered("shop/sale", 2500)
	items := e.Claim("follow")
	require.Len(t, items, 2)
	require.Equal(t, `[1000,"1000","1999"]`, items[1].Get("input.counted.[#,0.id,999.id]").Raw)
}

func TestAReplayCountsWhatAWrongRuleDiscardedOnce(t *testing.T) {
	e := counting(t, `"discard_if":"true"`)
	for _, id := range []string{"1", "2", "3", "4", "5"} {
		e.failure(id, "a")
	}
	e.OnSales("sales", "follow", threeInAWeek)
	dry := e.task("POST /v1/triggers/sales/replay", `{"dry_run":true}`)
	require.JSONEq(t, `{"executed":1,"counted":4}`, dry.Get("progress.outcomes").Raw)
	require.JSONEq(t, dry.Get("progress.outcomes").Raw, e.task("POST /v1/triggers/sales/replay", `{}`).Get("progress.outcomes").Raw)
	e.counted("1 2 3")
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.counted()
	e.failure("6", "a")
	e.counted("4 5 6")
}

func TestACountThatAPauseSkippedIsNotLost(t *testing.T) {
	e := counting(t)
	e.OK("POST /v1/workflows/follow/pause", "")
	for _, id := range []string{"1", "2", "3"} {
		e.failure(id, "a")
	}
	e.OK("POST /v1/workflows/follow/resume", "")
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.counted("1 2 3")
}

func TestAnErasedRecordLeavesTheCount(t *testing.T) {
	e := counting(t)
	e.failure("Zenobia", "a")
	e.failure("Xerxes", "a")
	e.task("POST /v1/records/shop/sale/Zenobia/erase", "")
	e.failure("3", "a")
	e.counted()
	e.failure("4", "a")
	e.task("POST /v1/records/shop/sale/Xerxes/erase", "")
	e.counted("3 4")
	require.Empty(t, e.Database().Contents().Found("Zenobia", "Xerxes"))
}

func TestANullKeyIsAnError(t *testing.T) {
	e := counting(t)
	e.sale("1", `{}`)
	e.story("1", "errored (count.key: the key is null or empty, and all such activities would share it)")
}

func TestTheFiringOfACountOutlivesTheRecordThatCompletedIt(t *testing.T) {
	for name, members := range map[string][]string{"queued": nil, "debounced": {`"debounce":{"period":"1m"}`}} {
		t.Run(name, func(t *testing.T) {
			e := counting(t, members...)
			for _, id := range []string{"1", "Xerxes", "Zenobia"} {
				e.failure(id, "a")
			}
			require.Empty(t, e.task("POST /v1/records/shop/sale/Zenobia/erase", "").Texts("progress.cancelled"))
			e.task("POST /v1/records/shop/sale/Xerxes/erase", "")
			e.After(time.Minute)
			e.counted("1")
			e.task("POST /v1/triggers/sales/replay", `{}`)
			e.After(time.Minute)
			e.counted()
			require.Empty(t, e.Database().Contents().Found("Zenobia", "Xerxes"))
		})
	}
}

func TestAReplayGivesAnErasedRecordsCountARunOnlyIfItHadNone(t *testing.T) {
	e := counting(t)
	for _, id := range []string{"1", "2", "ran"} {
		e.failure(id, "a")
	}
	e.counted("1 2 ran")
	e.OK("POST /v1/workflows/follow/pause", "")
	for _, id := range []string{"3", "4", "skipped"} {
		e.failure(id, "a")
	}
	e.OK("POST /v1/workflows/follow/resume", "")
	e.task("POST /v1/records/shop/sale/ran/erase", "")
	e.task("POST /v1/records/shop/sale/skipped/erase", "")
	e.counted()

	require.EqualValues(t, 1, e.task("POST /v1/triggers/sales/replay", `{"dry_run":true}`).Get("progress.runs").Int())
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.counted("3 4")
}

func TestAnActivityThatWasCountedUnderTwoKeysFiresOnce(t *testing.T) {
	e := counting(t)
	first := e.failure("1", "a")
	e.failure("1", "b")
	e.task("POST /v1/activities/"+first+"/replay", `{"trigger":"sales"}`)
	e.failure("2", "b")
	e.counted("1 1 2")

	e.failure("3", "a")
	e.failure("4", "a")
	e.counted()
	e.failure("5", "a")
	e.counted("3 4 5")
}

func TestALongerWindowKeepsOnlyWhatWasStillInTheOldOne(t *testing.T) {
	e := counting(t)
	e.failure("gone", "a")
	e.After(2 * day)
	e.failure("kept", "a")
	e.After(6 * day)
	e.OnSales("sales", "follow", strings.Replace(threeInAWeek, "7d", "30d", 1))
	e.After(10 * day)
	e.failure("3", "a")
	e.counted()
	e.failure("4", "a")
	e.counted("kept 3 4")
}

func TestCountersArePrunedAWeekAfterTheirWindow(t *testing.T) {
	e := newShop(t)
	e.OK("PATCH /v1/workspace", `{"sweep":{"enabled":false}}`)
	e.OnSales("short", "follow", `"count":{"key":"record.id","at_least":2,"within":"1d"}`)
	e.OnSales("long", "follow", `"count":{"at_least":1200,"within":"60d"}`)
	e.OnSales("deleted", "follow", `"count":{"at_least":1200,"within":"60d"}`)
	e.Numbered("shop/sale", 1100) // more than a page
	e.WaitIdle()
	e.OK("DELETE /v1/triggers/deleted", "")
	left := func() string {
		return e.Database().Text(`SELECT count(*) || ' ' || string_agg(DISTINCT trigger, ' ') FROM onset.counters`)
	}

	e.After(8*day - 2*time.Hour)
	require.Equal(t, "1101 long short", left())
	e.After(4 * time.Hour)
	require.Equal(t, "1 long", left())
}
