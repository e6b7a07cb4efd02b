package faults_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestTimersGoOnAfterTheClockWasADayAhead(t *testing.T) {
	t.Parallel()
	e := enginetest.New(t, enginetest.At("2031-03-03T12:00:30Z"))
	e.Publish("invoice", `{"id":"work","kind":"worker","retry":{}}`)
	e.Publish("hourly")
	e.OK("PUT /v1/triggers/hourly", `{"kind":"schedule","workflow":"hourly","cron":"0 * * * *"}`)
	e.OnSales("sales", "invoice", `"debounce":{"key":"activity.ref.id","period":"30s"}`, `"requeue_limit":"7d"`,
		`"requeue_if":"record.waits == true && (now < timestamp('2031-03-03T12:01:00Z') || now > timestamp('2031-03-04T00:00:00Z'))"`)
	e.Put("shop/sale/before", `{}`)
	e.Put("shop/sale/waiting", `{"waits":true}`)
	e.WaitIdle()

	e.After(24 * time.Hour)
	e.Put("shop/sale/during", `{}`)
	leased := e.Claim("invoice")
	early := e.Claim("hourly")
	e.Complete(early...)
	e.After(-24 * time.Hour)

	require.Equal(t, "done", e.Get("/v1/tasks?kind=retime").Text("items.0.status"))
	require.Contains(t, e.Get("/v1/audit/export?type=clock.jumped").Body, `"from":"2031-03-04T12:00:3`)
	require.Equal(t, "1", e.Database().Text(`SELECT epoch::text FROM onset.heads WHERE workspace = 1`), "work that read the old time starts again")
	require.Contains(t, e.Get("/v1/status").Text("clock_jump.from"), "2031-03-04T12:00:3")
	e.Put("shop/sale/after", `{}`)
	e.WaitIdle()
	e.After(2 * time.Minute) // the wait's next pause
	e.After(time.Minute)
	require.Len(t, leased, 1)
	require.Len(t, e.Claim("invoice"), 4, "the lease has run out, the wait has ended and the two windows have closed")

	require.Equal(t, []string{"2031-03-04T12:00:00Z"}, slotsOf(early))
	e.After(time.Hour)
	require.Equal(t, []string{"2031-03-03T13:00:00Z"}, slotsOf(e.Claim("hourly")))
	e.After(23 * time.Hour)
	require.Len(t, e.Runs("workflow=hourly").Texts("items"), 2, "the slot that ran early does not run again")
	e.After(time.Hour)
	require.Len(t, e.Runs("workflow=hourly").Texts("items"), 3)
	require.Equal(t, "1", e.Get("/v1/records/shop/sale/after?as_of=2031-03-03T12:30:00Z").Text("version"))
}

func slotsOf(items []gjson.Result) (slots []string) {
	for _, item := range items {
		slots = append(slots, item.Get("slot").Str)
	}
	return slots
}

func TestASlotThatRanEarlyRunsOnceHoweverOftenTheClockJumps(t *testing.T) {
	t.Parallel()
	e := enginetest.New(t, enginetest.At("2031-03-03T12:00:30Z"))
	e.Publish("hourly")
	e.OK("PUT /v1/triggers/hourly", `{"kind":"schedule","workflow":"hourly","cron":"0 * * * *","catch_up":"all"}`)

	for _, jump := range []time.Duration{3 * time.Hour, -3 * time.Hour, -20 * time.Second, time.Minute, 3 * time.Hour, -3 * time.Hour, 4 * time.Hour} {
		e.After(jump)
		e.Put("shop/sale/1", `{"jump":"`+jump.String()+`"}`)
		e.WaitIdle()
	}
	require.Len(t, e.Runs("workflow=hourly").Texts("items.#.id"), 4)
	e.OK("POST /v1/triggers/hourly/backfill", `{"from":"2031-03-03T13:00:00Z"}`)
	e.WaitIdle()

	require.ElementsMatch(t, []string{"2031-03-03T13:00:00Z", "2031-03-03T14:00:00Z", "2031-03-03T15:00:00Z", "2031-03-03T16:00:00Z"}, slotsOf(e.Claim("hourly")))
}

func TestATriggerThatWasSavedWhileTheClockWasAheadFires(t *testing.T) {
	e := invoicing(t, enginetest.At("2031-03-04T12:00:00Z"))
	e.OnSales("later", "invoice", `"apply_from":"2031-03-04T00:00:00Z"`)

	e.After(-24 * time.Hour)
	e.OnSales("sales", "invoice", `"title":"Edited"`)
	e.Put("shop/sale/undated", `{}`)
	e.OK("PUT /v1/records/shop/sale/dated?at=2031-03-01T00:00:00Z", `{}`)
	e.WaitIdle()

	require.Equal(t, []string{"sales"}, e.Runs("workflow=invoice").Texts("items.#.trigger"))
}
