package timing_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func (e shop) fail(item gjson.Result, members string) {
	e.OK("POST /v1/runs/complete", `{"results":[`+enginetest.Result(item, `"status":"failed"`+members)+`]}`)
}

// claimAfter lets time pass, and claims what is due.
func (e shop) claimAfter(d time.Duration) []gjson.Result {
	e.After(d)
	return e.Claim("follow")
}

func TestAStepThatKillsItsWorkerGoesAloneAndEnds(t *testing.T) {
	e := newShop(t, work)
	poison, bystander := e.start(`{"input":"poison"}`), e.start(`{"input":"bystander"}`)
	require.Len(t, e.claimAfter(0), 2)
	require.Len(t, e.claimAfter(time.Minute), 2)
	e.start(`{"input":"new"}`)
	e.After(time.Minute)
	for range 3 {
		items := e.Claim("follow")
		require.Len(t, items, 1)
		require.Equal(t, items[0].Get("attempt").Int() == 3, items[0].Get("alone").Bool())
		if items[0].Get("run").Str != poison {
			e.Complete(items...)
		}
	}
	e.is(bystander, "succeeded")
	for attempt := int64(4); attempt <= 10; attempt++ {
		require.Equal(t, attempt, e.claimAfter(time.Minute)[0].Get("attempt").Int())
	}
	require.Empty(t, e.claimAfter(time.Minute))
	ended := e.is(poison, "failed retries_exhausted")
	require.Contains(t, ended.Body, "10 leases in a row")
	require.Equal(t, "expired", ended.Text("steps.0.attempts.9.status"))
}

func TestFailuresAndExpiredLeasesCountTowardsMaxAttempts(t *testing.T) {
	e := newShop(t, `{"id":"work","kind":"worker","retry":{"max_attempts":2}}`)
	id := e.start("")
	e.fail(e.claimAfter(0)[0], "")
	require.Len(t, e.claimAfter(time.Minute), 1)
	require.Empty(t, e.claimAfter(time.Minute))
	e.is(id, "failed retries_exhausted")

	e.OK("POST /v1/runs/"+id+"/retry", "")
	require.Len(t, e.claimAfter(0), 1, "a retry starts the count again")
	e.fail(e.claimAfter(time.Minute)[0], "")
	e.is(id, "failed retries_exhausted")
}

func TestAResultCanBeFinalOrAskForADelay(t *testing.T) {
	e := newShop(t, `{"id":"work","kind":"worker","retry":{}}`)
	id := e.start("")
	e.fail(e.claimAfter(0)[0], `,"retry_after":"1h"`)
	require.Empty(t, e.claimAfter(59*time.Minute))
	item := e.claimAfter(2 * time.Minute)[0]
	e.Refused(422, "invalid", "POST /v1/runs/complete", `{"results":[`+enginetest.Result(item, `"status":"succeeded","final":true`)+`]}`)
	e.fail(item, `,"final":true`)
	e.is(id, "failed step_failed")
}

func TestHeartbeatsDoNotOutlastATimeout(t *testing.T) {
	e := newShop(t, `{"id":"work","kind":"worker","timeout":"5m"}`)
	id := e.start("")
	item := e.claimAfter(0)[0]
	extend := `{"leases":[` + item.Get("{run,lease}").Raw + `],"lease":"1h"}`
	e.OK("POST /v1/runs/extend", extend)
	require.Empty(t, e.claimAfter(4*time.Minute))
	e.After(2 * time.Minute)
	e.Refused(409, "stale_lease", "POST /v1/runs/extend", extend)
	require.Empty(t, e.Claim("follow"))
	require.Contains(t, e.is(id, "failed step_failed").Body, "timeout of 5m")
	e.Refused(409, "stale_lease", "POST /v1/runs/complete", `{"results":[`+enginetest.Result(item, `"status":"succeeded"`)+`]}`)
}

func TestAStepThatGoesAloneWaitsForAnIdleWorker(t *testing.T) {
	e := newShop(t, work)
	suspect := e.start("")
	e.claimAfter(0)
	e.claimAfter(time.Minute)
	e.After(time.Minute)
	e.start("")

	require.Empty(t, e.OK("POST /v1/runs/claim", `{"queue":"follow","max":9,"busy":true,"wait":"5m"}`).Texts("items.#.run"))
	require.Equal(t, []string{suspect}, e.OK("POST /v1/runs/claim", `{"queue":"follow","max":9}`).Texts("items.#.run"))
	require.Len(t, e.OK("POST /v1/runs/claim", `{"queue":"follow","max":9,"busy":true}`).Texts("items.#.run"), 1)
}

func TestAnAttemptShowsItsTimeoutBeforeAndAfterAClaimStoresIt(t *testing.T) {
	e := newShop(t, `{"id":"work","kind":"worker","timeout":"10s"}`)
	id := e.start("")
	e.claimAfter(0)
	limit := e.Run(id).Text("steps.0.attempts.0.timeout_at")
	want := `["timed_out","` + limit + `"]`

	e.After(6 * time.Hour)
	require.Equal(t, want, e.is(id, "running").Get("steps.0.attempts.0.[status,finished_at]").Raw)
	e.OK("POST /v1/workflows/follow/pause", `{"freeze":true}`)
	require.Empty(t, e.Claim("follow"))
	e.is(id, "failed step_failed")
	require.Equal(t, want, e.Get("/v1/runs/"+id+"/attempts").Get("items.0.[status,finished_at]").Raw)
}

func TestALeaseThatExpiredEarlyTakesNoResultAfterTheTimeout(t *testing.T) {
	e := newShop(t, `{"id":"work","kind":"worker","timeout":"1h"}`)
	id := e.start("")
	item := e.claimAfter(0)[0]
	e.After(2 * time.Hour)

	e.Refused(409, "stale_lease", "POST /v1/runs/complete", `{"results":[`+enginetest.Result(item, `"status":"succeeded"`)+`]}`)
	require.Len(t, e.Claim("follow"), 1)
	require.Equal(t, []string{"expired", "running"}, e.Run(id).Texts("steps.0.attempts.#.status"))
}

func TestMaxAttemptsEndsAnHTTPStep(t *testing.T) {
	receiver := enginetest.NewReceiver(t, func(w http.ResponseWriter, _ enginetest.Call, _ int) { w.WriteHeader(http.StatusBadGateway) })
	e := newShop(t, receiver.Step(`"retry":{"max_attempts":3}`))
	id := e.start("")
	for range 6 {
		e.After(time.Minute)
	}

	e.is(id, "failed retries_exhausted")
	require.Len(t, receiver.Calls(), 3)
}
