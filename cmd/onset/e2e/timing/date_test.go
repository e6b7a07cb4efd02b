package timing_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// remind saves the trigger sales as a date trigger.
func (e shop) remind(members ...string) {
	members = append(members, `"kind":"date","connection":"shop","type":"sale","workflow":"follow"`, saleID)
	e.OK("PUT /v1/triggers/sales", "{"+strings.Join(members, ",")+"}")
	e.WaitIdle()
}

const threeDaysBefore = `"field":"renews","offset":"-3d","time":"09:00","timezone":"Europe/Berlin"`

func renews(date string) string { return `{"renews":"` + date + `"}` }

// until moves the clock to a time, and waits for the engine.
func (e shop) until(at string) {
	e.Clock.Set(enginetest.Time(e.t, at))
	e.WaitIdle()
}

func TestADateFiresOnceAndAMovedOneFiresAgain(t *testing.T) {
	e := newShop(t)
	e.remind(threeDaysBefore)
	first := e.sale("1", renews("2031-03-10"))
	require.Equal(t, "2031-03-07T08:00:00Z", e.Timeline("shop/sale/1").Text("items.0.until"))
	e.sale("1", renews("2031-04-02"))
	require.Equal(t, `["2031-03-30T07:00:00Z","2031-03-07T08:00:00Z"]`, e.Timeline("shop/sale/1").Get("items.0.[until,was]").Raw)
	require.Equal(t, "date_moved", e.explain(first).Text("reason"))

	e.until("2031-03-30T06:59:00Z")
	e.work()
	e.After(time.Minute)
	e.work("1")
	require.Equal(t, "date", e.Runs().Text("items.0.cause.kind"))
	require.Equal(t, "date_unchanged", e.explain(e.sale("1", `{"renews":"2 April 2031","plan":"pro"}`)).Text("reason"))
	e.remind(`"field":"renews","offset":"-1d"`)
	e.After(5 * day)
	e.work()

	e.sale("1", renews("2031-05-02"))
	e.until("2031-05-01T00:00:01Z")
	e.work("1")
	e.story("1", "scheduled", "scheduled", "executed", "scheduled", "executed")

	onTuesday := e.Get("/v1/records/shop/sale/1/explain?trigger=sales&as_of=2031-03-11T23:00:00Z")
	require.Equal(t, "it is due at 2031-03-30T07:00:00Z", onTuesday.Text("checks.0.detail"))
	require.True(t, e.Get("/v1/records/shop/sale/1/explain?trigger=sales").Get("fired").Bool())
}

func TestWhatCallsOffADate(t *testing.T) {
	e := newShop(t)
	e.remind(threeDaysBefore, `"when":{"conditions":[{"field":"off","op":"not_exists"}]}`)
	for _, id := range []string{"cleared", "deleted", "past", "unreadable", "off"} {
		e.sale(id, renews("2031-03-10"))
	}
	e.sale("cleared", `{}`)
	e.OK("DELETE /v1/records/shop/sale/deleted", "")
	e.sale("past", renews("2031-03-04"))
	e.sale("unreadable", renews("03/04/2031"))
	e.sale("off", `{"renews":"2031-03-10","off":true}`)
	e.After(10 * day)
	e.work()
	e.story("cleared", "scheduled", "skipped (date_cleared)")
	e.story("deleted", "scheduled", "skipped (record_deleted)")
	e.story("past", "scheduled", "skipped (date_passed)")
	e.story("unreadable", "scheduled", `errored (renews: "03/04/2031" could have the day or the month first; write it like 2027-01-31)`)
	e.story("off", "scheduled", "skipped (conditions_not_met)")
	require.Equal(t, "conditions_not_met", e.Get("/v1/records/shop/sale/off/explain?trigger=sales").Text("reason"))

	e.sale("off", renews("2031-03-10"))
	e.task("POST /v1/triggers/sales/replay", `{"from":"2031-03-05T00:00:00Z"}`)
	e.work()
}

func TestANewTriggerAndAnImportArmTheFutureAndAReplayCatchesUpOnce(t *testing.T) {
	e := newShop(t)
	e.sale("old", renews("2031-02-01"))
	e.sale("soon", renews("2031-03-10"))
	e.sale("none", `{}`)
	e.remind(threeDaysBefore)
	require.JSONEq(t, `{"scheduled":1,"skipped":1}`, e.Get("/v1/tasks?kind=arm").Get("items.0.progress.outcomes").Raw)
	e.OK("PUT /v1/records/shop/sale/older?triggers=off", renews("2030-01-01"))
	e.OK("PUT /v1/records/shop/sale/later?triggers=off", renews("2031-03-11"))
	e.work()
	e.story("old")
	e.story("older")
	e.After(5 * day)
	e.work("soon", "later")

	thisYear := `"from":"2031-01-01T00:00:00Z"`
	require.EqualValues(t, 1, e.task("POST /v1/triggers/sales/replay", `{"dry_run":true,`+thisYear+`}`).Get("progress.runs").Int())
	require.EqualValues(t, 1, e.task("POST /v1/triggers/sales/replay", `{`+thisYear+`}`).Get("progress.runs").Int())
	e.work("old")
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.work("older")
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.task("POST /v1/sweep", `{"to":"`+e.in(time.Second)+`"}`)
	e.work()
	e.story("old", "executed REPLAY")

	e.task("POST /v1/activities/"+e.Timeline("shop/sale/old").Text("items.0.activity")+"/replay", `{"trigger":"sales"}`)
	e.work("old")
}

func TestDatesFollowAnEditAndASwitch(t *testing.T) {
	e := newShop(t)
	e.remind(`"field":"renews"`)
	e.sale("1", `{"renews":"2031-03-10","ends":"2031-03-20"}`)
	e.sale("2", `{"renews":"2031-03-10"}`)
	e.sale("3", `{"ends":"2031-03-21"}`)
	e.remind(`"field":"ends"`)
	require.Equal(t, []string{"2031-03-20T00:00:00Z", "2031-03-21T00:00:00Z"}, e.Get("/v1/upcoming").Texts("items.#.at"))

	e.OK("POST /v1/triggers/sales/disable", "")
	e.sale("3", `{"ends":"2031-03-25"}`)
	e.until("2031-03-22T00:00:00Z")
	e.OK("POST /v1/triggers/sales/enable", "")
	e.After(4 * day)
	e.work("3")
	e.story("1", "scheduled", "scheduled", "skipped (trigger_disabled)")
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.work("1")
}

func TestSilenceFiresOncePerGap(t *testing.T) {
	e := newShop(t)
	e.OK("PUT /v1/record-types/shop/sale", `{"ignore_fields":["beat"]}`)
	e.remind(`"field":"@changed","offset":"10m"`)
	for beat := range 3 {
		e.sale("1", fmt.Sprintf(`{"beat":%d}`, beat))
		e.After(9 * time.Minute)
		e.work()
	}
	e.After(time.Minute)
	e.work("1")
	e.After(time.Hour)
	e.work()
	require.True(t, e.Get("/v1/records/shop/sale/1/explain?trigger=sales").Get("fired").Bool())
	require.Equal(t, `[1,0,0]`, e.OK("POST /v1/triggers/sales/backtest", `{}`).Get("[runs,gained,lost]").Raw)
	require.Equal(t, `[3,2,0]`, e.OK("POST /v1/triggers/sales/backtest", `{"trigger":{"offset":"5m"}}`).Get("[runs,gained,lost]").Raw)
}

func TestCreationIsNotMovedByLaterWrites(t *testing.T) {
	e := newShop(t)
	e.sale("1", `{}`)
	e.After(day)
	e.sale("1", paid)
	e.remind(`"field":"@created","offset":"2d"`)
	e.sale("1", shipped)
	e.After(day)
	e.work("1")
}

func TestAYearlyDateFiresEachYear(t *testing.T) {
	e := newShop(t)
	e.remind(`"field":"born","repeat":"yearly","time":"08:00"`)
	e.sale("1", `{"born":"1996-02-29"}`)
	for _, due := range []string{"2032-02-29T08:00:00Z", "2033-02-28T08:00:00Z"} {
		require.Equal(t, due, e.Get("/v1/upcoming?record=shop/sale/1").Text("items.0.at"))
		e.until(due)
		e.work("1")
	}
	require.Equal(t, `[2,0,0]`, e.OK("POST /v1/triggers/sales/backtest", `{}`).Get("[runs,gained,lost]").Raw)
	e.task("POST /v1/triggers/sales/replay", `{}`)
	e.work()
}

func TestAWorkflowMaySetItsOwnNextDateButNotLoop(t *testing.T) {
	e := newShop(t, `{"id":"next","kind":"record","connection":"shop","type":"sale","record_id":"{{ input }}","merge":{"renews":"{{ now + duration(record.every) }}"}}`)
	e.remind(`"field":"renews"`)
	e.sale("daily", `{"renews":"`+e.in(time.Hour)+`","every":"1d"}`)
	e.sale("tight", `{"renews":"`+e.in(time.Hour)+`","every":"0s"}`)
	e.After(time.Hour)
	e.After(day)
	e.story("daily", "scheduled", "executed", "scheduled", "executed", "scheduled")
	e.story("tight", "scheduled", "executed", "scheduled", "skipped (loop_detected)")
}

func TestUpcomingListsEverythingSoonestFirst(t *testing.T) {
	e := newShop(t, `{"id":"nap","kind":"sleep","for":"2h"}`)
	e.remind(`"field":"renews"`)
	e.OK("PUT /v1/triggers/nightly", `{"kind":"schedule","workflow":"follow","cron":"0 15 * * *"}`)
	e.start(`{"delay":"4h"}`)
	e.start("")
	e.sale("1", renews(e.in(time.Hour)))
	var kinds []string
	for cursor := ""; ; {
		page := e.Get("/v1/upcoming?limit=1&cursor=" + cursor)
		if kinds, cursor = append(kinds, page.Texts("items.#.kind")...), page.Text("next"); cursor == "" {
			break
		}
	}
	require.Equal(t, []string{"timer", "sleep", "schedule", "delayed"}, kinds)
	require.Equal(t, []string{"schedule"}, e.Get("/v1/upcoming?trigger=nightly").Texts("items.#.kind"))
	e.After(time.Hour)
	require.Equal(t, []string{"sleep"}, e.Get("/v1/upcoming?record=shop/sale/1").Texts("items.#.kind"))
	e.Refused(422, "invalid", "GET /v1/upcoming?cursor=1", "")
	e.Refused(404, "unknown_trigger", "GET /v1/upcoming?trigger=none", "")
}
