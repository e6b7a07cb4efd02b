package timing_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

const unlessShipped = `"cancel_if":"record.status == 'shipped'"`

func TestCancelIfEndsOnlyThatRecordsEarlierRuns(t *testing.T) {
	e := newShop(t, `{"id":"work","kind":"worker","retry":{}}`)
	e.OnSales("sales", "follow", unlessShipped, saleID)
	e.OnSales("others", "follow", `"on":["created"]`)
	e.sale("1", paid)
	e.sale("2", paid)
	for _, item := range e.Claim("follow") {
		e.OK("POST /v1/runs/complete", `{"results":[`+enginetest.Result(item, `"status":"failed","error":"no"`)+`]}`)
	}
	e.sale("1", shipped)
	require.Equal(t, `[["queued",null],["running",null],["cancelled","cancel_if"]]`, e.Runs("trigger=sales").Get("items.#.[status,reason]").Raw)
	require.Equal(t, []string{"running", "running"}, e.Runs("trigger=others").Texts("items.#.status"))
	require.Equal(t, []string{"executed", "cancelled", "executed"}, e.Timeline("shop/sale/1").Texts(`items.#(trigger=="sales")#.status`))
	require.Zero(t, e.task("POST /v1/triggers/sales/replay", `{}`).Get("progress.affected").Int(), "an activity whose run was cancelled has had its run")
}

func TestCancelIfActsInOrderWithinABatch(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "follow", unlessShipped, `"when":{"conditions":[{"field":"status","op":"is","value":"paid"}]}`, `"input":{"mode":"once","expression":"record.n"}`)
	e.Batch("shop/sale", `{"id":1,"status":"paid","n":1}`, `{"id":1,"status":"shipped"}`, `{"id":1,"status":"paid","n":2}`)
	e.work("2")
}

func TestCancelIfEndsASleepBeforeItsTime(t *testing.T) {
	e := newShop(t, `{"id":"nap","kind":"sleep","for":"1h"}`, work)
	e.OnSales("sales", "follow", `"on":["created"]`, `"cancel_if":"changed('status') || activity.change == 'deleted'"`, saleID)
	for _, id := range []string{"kept", "silent", "deleted"} {
		e.sale(id, paid)
	}
	e.OK("POST /v1/triggers/sales/disable", "")
	e.Put("shop/sale/kept", `{"status":"paid","note":"gift"}`)
	e.OK("PUT /v1/records/shop/sale/silent?triggers=off", shipped)
	e.OK("DELETE /v1/records/shop/sale/deleted", "")
	e.After(time.Hour)
	e.work("kept")
}

func TestARunIsNotCancelledByItsOwnWrite(t *testing.T) {
	e := newShop(t, `{"id":"ship","kind":"record","connection":"shop","type":"sale","record_id":"{{ input }}","merge":{"status":"shipped"}}`, work)
	e.OnSales("sales", "follow", `"on":["created"]`, unlessShipped, saleID)
	e.sale("1", paid)
	e.work("1")
}

func TestCancelIfDropsOnlyThatRecordFromADebounceWindow(t *testing.T) {
	for mode, want := range map[string]string{"last": "2", "all": `["2"]`} {
		t.Run(mode, func(t *testing.T) {
			e := newShop(t)
			e.OnSales("sales", "follow", `"on":["created"]`, unlessShipped, saleID, `"debounce":{"period":"1m","mode":"`+mode+`"}`)
			for _, id := range []string{"1", "2", "3", "4"} {
				e.sale(id, paid)
			}
			for _, id := range []string{"1", "3", "4"} {
				e.sale(id, shipped)
			}
			e.After(time.Minute)
			e.work(want)
			e.task("POST /v1/triggers/sales/replay", `{}`)
			e.After(time.Minute)
			e.work()
		})
	}
}

func TestCancelIfStopsAFiringThatWasStillWaiting(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "follow", `"on":["created"]`, unlessShipped, `"requeue_if":"lookup('crm/client', 1) == null"`)
	e.sale("1", paid)
	e.sale("1", shipped)
	e.Put("crm/client/1", `{}`)
	e.story("1", "requeued", "skipped (cancel_if)")
}

func TestACancelIfThatFailsSaysSo(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "follow", `"on":["created"]`, `"cancel_if":"record.total / 0 > 1"`, saleID)
	e.sale("1", `{"total":1}`, `{"total":2}`)
	require.Contains(t, e.Timeline("shop/sale/1").Text(`items.#(status=="errored").reason`), "cancel_if: ")
	e.work("1")
}

func TestCancelIfEndsALargeFanOut(t *testing.T) {
	e := newShop(t)
	e.OnSales("sales", "follow", `"on":["created"]`, unlessShipped, `"input":{"mode":"fanout","expression":"record.lines"}`)
	e.sale("1", `{"lines":[`+strings.Repeat("1,", 9999)+`1]}`)
	e.sale("1", shipped)
	require.EqualValues(t, 10_000, e.Get("/v1/runs/summary").Get("cancelled").Int())
}
