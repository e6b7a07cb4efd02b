package timing_test

import (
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
		if items[0].Get("run").Str != poison {
			e.Complete(items...)
		}
	}
	e.is(bystander, "succeeded")
	for attempt := int64(4); attempt <= 10; attempt++ {
		require.Equal(t, attempt, e.claimAfter(time.Minute)[0].Get("attempt").Int())
	}
	require.Empty(t, e.claimAfter(time.Minute))
	require.Contains(t, e.is(poison, "failed retries_exhausted").Body, "10 leases in a row")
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
