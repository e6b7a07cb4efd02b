package timing_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestASleepHoldsNoWorkerAndEndsOnTimeAcrossARestart(t *testing.T) {
	e := newShop(t, `{"id":"nap","kind":"sleep","for":"{{ input.hours }}h"}`, work)
	id := e.start(`{"input":{"hours":2}}`)
	r := e.is(id, "running waiting")
	require.WithinDuration(t, e.Clock.Now().Add(2*time.Hour), r.Get("steps.0.until").Time(), time.Minute)
	e.Refused(409, "not_stuck", "POST /v1/runs/"+id+"/retry", "")

	e.Restart()
	e.After(119 * time.Minute)
	e.work()
	e.After(time.Minute)
	e.work(`{"hours":2}`)
	e.is(id, "succeeded")
}

func TestASleepUntilAPastTimeGoesOnAndAnUnreadableOneFails(t *testing.T) {
	e := newShop(t, `{"id":"nap","kind":"sleep","until":"{{ input }}"}`)
	e.is(e.start(`{"input":"2031-03-01"}`), "succeeded")
	require.Contains(t, e.is(e.start(`{"input":"soon"}`), "failed expression_failed").Text("message"), `until: "soon" is not a date`)
	require.Contains(t, e.is(e.start(`{"input":"2099-01-01"}`), "failed expression_failed").Text("message"), "limit of 3660d")

	later := e.start(`{"input":"2033-03-04T09:00:00+01:00"}`)
	e.Clock.Set(enginetest.Time(t, "2033-03-04T07:59:00Z"))
	e.is(later, "running waiting")
	e.After(time.Minute)
	e.is(later, "succeeded")
}

func TestACancelledSleepIsNeverRevived(t *testing.T) {
	e := newShop(t, `{"id":"nap","kind":"sleep","for":"1h"}`, work)
	id := e.start("")
	e.OK("POST /v1/runs/"+id+"/cancel", "")
	e.After(2 * time.Hour)
	e.work()
	e.is(id, "cancelled cancelled")
}

const waitForClient = `{"id":"client","kind":"wait","until":"lookup('crm/client', input).ok == true","timeout":"1h"}`

func TestAWaitIsWokenByTheRecordThatItMissed(t *testing.T) {
	e := newShop(t, waitForClient)
	first, second := e.start(`{"input":"a"}`), e.start(`{"input":"b"}`)
	e.Put("crm/client/a", `{"ok":false}`)
	e.is(first, "running waiting")
	e.Put("crm/client/a", `{"ok":true}`)
	require.JSONEq(t, `{"timed_out":false}`, e.is(first, "succeeded").Get("output").Raw)

	e.After(59 * time.Minute)
	e.Put("crm/client/b", `{"ok":false}`)
	e.is(second, "running waiting")
	e.After(time.Minute)
	require.JSONEq(t, `{"timed_out":true}`, e.is(second, "succeeded").Get("output").Raw)
	require.Equal(t, "0", e.Database().Text(`SELECT count(*)::text FROM onset.watches`))
}

func TestAWaitWhoseChangeCameFirstGoesOnAtOnce(t *testing.T) {
	e := newShop(t, work, `{"id":"sent","kind":"wait","until":"record.status == 'shipped'"}`)
	e.OnSales("sales", "follow", `"on":["created"]`, saleID)
	e.sale("1", paid, shipped)
	e.sale("2", paid)
	e.work("1", "2")
	e.After(400 * day)
	require.Equal(t, []string{"running", "succeeded"}, e.Runs().Texts("items.#.status"))
	e.sale("2", shipped)
	require.Equal(t, []string{"succeeded", "succeeded"}, e.Runs().Texts("items.#.status"))
}

func TestNoWaitMissesAChangeThatRacesIt(t *testing.T) {
	e := newShop(t, waitForClient)
	const runs = 150
	for i := range runs {
		e.OK("POST /v1/workflows/follow/run", fmt.Sprintf(`{"input":"%d"}`, i))
		e.Put(fmt.Sprint("crm/client/", i), `{"ok":true}`)
	}
	e.WaitIdle()
	require.Len(t, e.Runs("status=succeeded").Texts("items.#.id"), runs)
}

func TestAWaitThatReadsTheTimeIsTestedAgain(t *testing.T) {
	e := newShop(t, `{"id":"later","kind":"wait","until":"now > timestamp(input)"}`)
	id := e.start(`{"input":"` + e.in(time.Hour) + `"}`)
	e.After(59 * time.Minute)
	e.is(id, "running waiting")
	e.After(7 * time.Minute)
	e.is(id, "succeeded")
}

func TestACancelledWaitWatchesNothing(t *testing.T) {
	e := newShop(t, waitForClient, work)
	id := e.start(`{"input":"a"}`)
	e.OK("POST /v1/runs/"+id+"/cancel", "")
	require.Equal(t, "0", e.Database().Text(`SELECT count(*)::text FROM onset.watches`))
	e.Put("crm/client/a", `{"ok":true}`)
	e.work()
	require.Equal(t, []string{"cancelled", "pending"}, e.is(id, "cancelled cancelled").Texts("steps.#.status"))
}

func TestATestRunNeitherSleepsNorWaits(t *testing.T) {
	e := newShop(t, `{"id":"nap","kind":"sleep","for":"9d"}`, `{"id":"sent","kind":"wait","until":"false"}`)
	e.OnSales("sales", "follow")
	id := e.OK("POST /v1/triggers/sales/test", `{"mode":"run","sample":{"record":{}}}`).Text("runs.0")
	require.JSONEq(t, `{"timed_out":true}`, e.is(id, "succeeded").Get("output").Raw)
}

func TestADelayedRunBeginsAsIfItWereStartedThen(t *testing.T) {
	e := newShop(t)
	soon, paused, skipped := e.start(`{"input":1,"delay":"1h"}`), e.start(`{"input":2,"at":"`+e.in(2*time.Hour)+`"}`), e.start(`{"input":3,"delay":"3h"}`)
	require.WithinDuration(t, e.Clock.Now().Add(time.Hour), e.is(soon, "queued delayed").Get("held_until").Time(), time.Minute)
	e.Publish("follow", `{"id":"new","kind":"worker"}`)
	e.After(59 * time.Minute)
	e.work()
	e.After(time.Minute)
	e.work("1")
	require.Equal(t, "new", e.is(soon, "succeeded").Text("steps.0.id"))

	e.OK("POST /v1/workflows/follow/pause", `{"hold":true}`)
	e.After(time.Hour)
	e.is(paused, "queued workflow_paused")
	e.OK("POST /v1/workflows/follow/resume", "")
	e.work("2")

	e.OK("POST /v1/workflows/follow/pause", "")
	e.After(time.Hour)
	e.is(skipped, "skipped workflow_paused")
}

func TestStartTimesThatAreRefused(t *testing.T) {
	e := newShop(t)
	for _, body := range []string{`{"delay":"1h","at":"2031-03-04"}`, `{"delay":"-1h"}`, `{"delay":"4000d"}`, `{"at":"2099-01-01"}`, `{"at":"soon"}`} {
		e.Refused(422, "invalid", "POST /v1/workflows/follow/run", body)
	}
	e.Refused(422, "invalid", "POST /v1/workflows/follow/run?wait=1s", `{"delay":"1h"}`)
	e.start(`{"input":"past","at":"2020-01-01"}`)
	e.work("past")
}

func TestAnErasureWakesTheWaitsThatReadTheRecord(t *testing.T) {
	e := newShop(t, `{"id":"gone","kind":"wait","until":"lookup('crm/client', 'a') == null"}`)
	e.OnSales("sales", "follow")
	e.Put("crm/client/a", `{}`)
	const runs = 2100 // more than one commit wakes
	e.Numbered("shop/sale", runs)
	e.task("POST /v1/records/crm/client/a/erase?dry_run=true", "")
	require.EqualValues(t, runs, e.Get("/v1/runs/summary").Get("running").Int())

	e.task("POST /v1/records/crm/client/a/erase", "")
	require.EqualValues(t, runs, e.Get("/v1/runs/summary").Get("succeeded").Int())
}

func TestANumberInPlaceOfADurationIsRefusedWithAnExample(t *testing.T) {
	e := newShop(t)
	const onSales = `"workflow":"follow","connection":"shop","type":"sale",`
	for _, c := range [][2]string{
		{"PUT /v1/workflows/other", `{"steps":[{"id":"a","kind":"worker","timeout":30}]}`},
		{"PUT /v1/workflows/other", `{"steps":[{"id":"a","kind":"worker","retry":{"for":30}}]}`},
		{"PUT /v1/workflows/other", `{"steps":[{"id":"a","kind":"sleep","for":30}]}`},
		{"PUT /v1/triggers/other", `{` + onSales + `"kind":"date","field":"due","offset":-3}`},
		{"PUT /v1/triggers/other", `{` + onSales + `"kind":"activity","debounce":{"period":30}}`},
		{"PATCH /v1/workspace", `{"retention":30}`},
		{"POST /v1/runs/claim", `{"queue":"follow","lease":30}`},
	} {
		require.Contains(t, e.Send(c[0], c[1]).Text("detail"), `expected a duration with its unit, such as "30s"`, c[1])
	}
}
