package run_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	dt "github.com/onset-engine/onset/domain/domaintest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
)

// atWorker returns a run that waits in a worker's queue.
func atWorker(t *testing.T, settings string) *openRun {
	r := newRun(t, `{"id":"a","kind":"worker"`+settings+`}`, `{"id":"b","kind":"worker","retry":{"max_attempts":2}}`)
	r.store(r.Route(workflow.WorkerQueue("w")))
	return r
}

// claimWhenDue lets the lease or the backoff run out, and claims.
func (r *openRun) claimWhenDue() event.Event {
	r.history.Now = r.Due
	return r.claim()
}

// leasesUntilTheEnd lets every lease run out, and returns how many the run got.
func (r *openRun) leasesUntilTheEnd(t *testing.T) (leases int) {
	t.Helper()
	e := r.claimWhenDue()
	for ; e.Data.Type() == "step.started"; e = r.claimWhenDue() {
		leases++
	}
	require.Equal(t, "failed retries_exhausted", endingOf(e))
	return leases
}

func TestAWorkersExpiredLeasesEndARun(t *testing.T) {
	for settings, want := range map[string]int{``: 10, `,"retry":{}`: 10, `,"retry":{"max_attempts":1}`: 1, `,"retry":{"max_attempts":12}`: 12} {
		require.Equal(t, want, atWorker(t, settings).leasesUntilTheEnd(t), settings)
	}
}

func TestAReportedFailureEndsARowOfExpiredLeases(t *testing.T) {
	r := atWorker(t, `,"retry":{}`)
	for range 9 {
		r.claimWhenDue()
	}
	r.fail(run.Failure{})

	require.False(t, r.MustGoAlone())
	require.Equal(t, 10, r.leasesUntilTheEnd(t))
}

func TestEachStepCountsItsOwnAttempts(t *testing.T) {
	r := atWorker(t, "")
	for range 3 {
		r.claimWhenDue()
	}
	r.store(r.Succeed(r.version, run.Result{}))

	require.Equal(t, 2, r.leasesUntilTheEnd(t))
}

func TestAFreezeGivesNoAttemptBeyondMaxAttempts(t *testing.T) {
	r := atWorker(t, `,"retry":{"max_attempts":1}`)
	r.claim()
	r.store(r.Freeze())
	r.store(r.Thaw(r.version))
	r.store(r.Route(workflow.WorkerQueue("w")))

	require.Zero(t, r.leasesUntilTheEnd(t))
}

func TestAStepGoesAloneAfterTwoExpiredLeases(t *testing.T) {
	r := atWorker(t, "")
	for _, want := range [][]bool{{false, false}, {false, true}, {true, true}} {
		r.claimWhenDue()
		require.Equal(t, want, []bool{r.IsAlone(), r.MustGoAlone()}, "attempt %d, and the next", r.Attempt)
	}
}

func TestATimeoutBoundsHeartbeatsAndFailsTheAttempt(t *testing.T) {
	r := atWorker(t, `,"timeout":"5m","retry":{"max_attempts":2}`)
	r.claim()
	r.store(r.Extend(time.Hour, r.history.Now))
	require.Equal(t, dt.Start.Add(5*time.Minute), r.Due)
	require.Equal(t, []bool{false, true}, []bool{r.HasTimedOut(r.Due.Add(-1)), r.HasTimedOut(r.Due)})

	require.Equal(t, "step.failed", r.claimWhenDue().Data.Type())
	r.claimWhenDue()
	r.store(r.Extend(time.Hour, r.history.Now))
	require.Equal(t, "failed retries_exhausted", endingOf(r.claimWhenDue()))
}

func TestATimeoutThatIsNoticedLateIsStillATimeout(t *testing.T) {
	r := atWorker(t, `,"timeout":"10s"`)
	r.claim()
	r.history.And(dt.TimePasses(100 * time.Hour))

	end := r.claim()
	require.Equal(t, "failed step_failed", endingOf(end))
	require.Contains(t, run.ResultOf(end).Message, "timeout of 10s")
}

func TestALeaseThatEndsBeforeTheTimeoutHasOnlyExpired(t *testing.T) {
	r := atWorker(t, `,"timeout":"5m"`)
	r.claim()
	r.history.And(dt.TimePasses(10 * time.Minute))

	require.True(t, r.IsTooLate(r.history.Now))
	require.Equal(t, r.history.Now.Add(5*time.Minute), r.claim().Data.(*run.StepStarted).Limit)
}

func TestANodesLostLeasesDoNotCount(t *testing.T) {
	host := workflow.HostQueue(&url.URL{Scheme: "https", Host: "example.com"})
	for name, afterTheLoss := range map[string]func(*openRun){
		"another node claims": func(*openRun) {},
		"the host is down": func(r *openRun) {
			deferred, _ := r.Defer(r.version, r.history.Now)
			r.store(deferred)
		},
		"the workflow is frozen": func(r *openRun) {
			r.store(r.Freeze())
			r.store(r.Thaw(r.version))
			r.store(r.Route(host))
		},
	} {
		r := newRun(t, `{"id":"a","kind":"http","url":"https://example.com","retry":{"max_attempts":2}}`)
		r.store(r.Route(host))
		for range 15 {
			require.Equal(t, "step.started", r.claimWhenDue().Data.Type(), name)
			require.False(t, r.MustGoAlone(), name)
		}
		afterTheLoss(r)

		r.claim()
		require.Equal(t, "step.failed", r.fail(run.Failure{}).Data.Type(), name)
		r.claimWhenDue()
		require.Equal(t, "failed retries_exhausted", endingOf(r.fail(run.Failure{})), name)
	}
}
