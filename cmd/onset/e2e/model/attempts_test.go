package model_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// stepLimits are the limits of the worker step in one version of the workflow.
type stepLimits struct {
	timeout     time.Duration
	retryFor    time.Duration // zero if the step has no retry
	maxAttempts int
}

// What the manual says of a worker step's attempts.
const (
	defaultRetryFor = 72 * time.Hour
	maxBackoff      = 10 * time.Minute
	maxExpiries     = 10
	aloneAfter      = 2
)

func drawStepLimits(x *rand.Rand) stepLimits {
	l := stepLimits{timeout: oneOf(x, 0, 0, 0, 90*time.Second, 2*instant), retryFor: oneOf(x, 0, 30*time.Minute, defaultRetryFor)}
	if l.retryFor != 0 {
		l.maxAttempts = oneOf(x, 0, 2, 3)
	}
	return l
}

// members gives the limits as members of the step, each after a comma.
func (l stepLimits) members() (text string) {
	if l.timeout != 0 {
		text += fmt.Sprintf(`,"timeout":%q`, l.timeout)
	}
	if l.retryFor != 0 {
		text += fmt.Sprintf(`,"retry":{"for":%q,"max_attempts":%d}`, l.retryFor, l.maxAttempts)
	}
	return text
}

// result is what a worker reports.
type result struct {
	failed, final bool
	retryAfter    time.Duration
}

func (r result) members() string {
	switch {
	case r.final:
		return `"status":"failed","final":true`
	case r.retryAfter != 0:
		return fmt.Sprintf(`"status":"failed","retry_after":%q`, r.retryAfter)
	case r.failed:
		return `"status":"failed"`
	}
	return `"status":"succeeded"`
}

// answer is a result that was sent under a lease.
type answer struct {
	result
	accepted, stored bool
}

// attempts are a run's attempts at the worker step since the run was opened or retried.
type attempts struct {
	tries    int
	expiries int       // how many leases in a row ran out before the current one
	since    time.Time // from when the retry period counts
	lease    string    // the current one, even if it has run out
	due      time.Time // when the lease runs out, or else when the next attempt may begin
	deadline time.Time // when the current attempt times out, if it can
	frozenAt time.Time
}

func (a attempts) isTooLate(at time.Time) bool {
	return a.lease != "" && !a.deadline.IsZero() && !at.Before(a.deadline)
}

// hasTimedOut is false of a lease that ran out before the timeout.
func (a attempts) hasTimedOut(now time.Time) bool { return a.isTooLate(a.due) && a.isTooLate(now) }

func (a attempts) mayGoAlone() bool { return a.lease != "" && a.expiries >= aloneAfter-1 }

func (m *model) limitsOf(r *run) stepLimits { return m.limits[r.pinned] }

// isExhausted reports whether a run that is claimed now must fail instead.
func (m *model) isExhausted(r *run) bool {
	l, expired := m.limitsOf(r), r.lease != ""
	return l.maxAttempts != 0 && r.tries >= l.maxAttempts ||
		expired && l.maxAttempts == 0 && r.expiries+1 >= maxExpiries ||
		expired && m.now.Sub(r.since) > max(cmp.Or(l.retryFor, defaultRetryFor), time.Hour)
}

// seeAttempts follows the events that begin, end or reset a run's attempts.
func (m *model) seeAttempts(r *run, e exportLine) {
	r.pinned = cmp.Or(e.Get("plan.version").Int(), r.pinned)
	switch e.kind {
	case "run.resumed", "run.retried":
		r.attempts = attempts{}
	case "run.frozen":
		m.expect(!m.now.Before(r.due), attemptTooSoon, "%v was frozen before it was due", r)
		r.lease, r.frozenAt = "", m.now
	case "run.thawed":
		if !r.since.IsZero() {
			r.since = r.since.Add(m.now.Sub(r.frozenAt))
		}
	case "step.started":
		m.seeLease(r, e)
	case "step.failed":
		m.seeAttemptEnd(r, e, "another attempt")
	case "run.finished":
		if status := e.Get("status").Str; status == "succeeded" || status == "failed" {
			m.seeAttemptEnd(r, e, cmp.Or(e.Get("reason").Str, status))
		}
		r.attempts = attempts{}
	}
}

func (m *model) seeLease(r *run, e exportLine) {
	m.expect(!m.now.Before(r.due), attemptTooSoon, "%v was not due until %s", r, r.due)
	m.expect(!m.isExhausted(r) && !r.hasTimedOut(m.now), wrongEnd, "%v goes on after %+v", r, r.attempts)
	if r.expiries++; r.lease == "" {
		r.expiries = 0
	}
	r.tries, r.since, r.lease = r.tries+1, cmp.Or(r.since, m.now), e.id()
	r.due, r.deadline, m.aloneUnder[r.lease] = m.now.Add(m.step.lease()), time.Time{}, r.expiries >= aloneAfter
	if timeout := m.limitsOf(r).timeout; timeout != 0 {
		r.due, r.deadline = m.now.Add(min(m.step.lease(), timeout)), m.now.Add(timeout)
	}
}

// seeAttemptEnd compares what followed an attempt with what its result and the step's limits call for.
func (m *model) seeAttemptEnd(r *run, e exportLine, got string) {
	want, outcome := "nothing yet", result{failed: true}
	switch sent := m.answers[r.lease]; {
	case r.hasTimedOut(m.now):
		want = m.sequelOf(r, outcome)
	case sent != nil && !sent.stored && e.Get("lease").Exists() && !r.isTooLate(m.now):
		sent.stored, outcome = true, sent.result
		want = m.sequelOf(r, outcome)
	case !m.now.Before(r.due) && m.isExhausted(r):
		want = "retries_exhausted"
	}
	m.expect(got == want, wrongEnd, "%v has %s, and was to have %s, after %+v under %+v", r, got, want, r.attempts, m.limitsOf(r))
	if r.lease, r.due = "", e.Get("retry_at").Time(); e.kind == "step.failed" {
		pause := r.due.Sub(m.now)
		m.expect(pause >= outcome.retryAfter, attemptTooSoon, "%v waits %s after %+v", r, pause, outcome)
		m.expect(pause <= max(outcome.retryAfter, maxBackoff), attemptLost, "%v waits %s after %+v", r, pause, outcome)
	}
}

func (m *model) sequelOf(r *run, outcome result) string {
	l := m.limitsOf(r)
	switch left := r.since.Add(l.retryFor).Sub(m.now); {
	case !outcome.failed:
		return "succeeded"
	case outcome.final || l.retryFor == 0:
		return "step_failed"
	case left <= 0 || outcome.retryAfter > left || r.tries == l.maxAttempts:
		return "retries_exhausted"
	}
	return "another attempt"
}

// checkAttempts looks at the results that the worker has sent. If it has claimed, it must have got every step that was due.
func (m *model) checkAttempts(claimed bool) {
	for lease, sent := range m.answers {
		m.expect(sent.accepted == sent.stored, untrueReply, "the result under %s is %+v", lease, *sent)
	}
	for _, r := range m.runs {
		m.expect(m.answers[r.lease] == nil || r.isTooLate(m.now), attemptLost, "the result of %v was refused", r)
		if claimed && r.isActive() && r.tries > 0 && !m.frozen {
			m.expect(r.due.After(m.now), attemptLost, "%v has been due since %s", r, r.due)
		}
	}
	clear(m.answers)
}

// checkClaim looks at the items of one claim.
func (m *model) checkClaim(items []gjson.Result) {
	for _, item := range items {
		r := m.runOf(item.Get("run").Str)
		alone := m.aloneUnder[item.Get("lease").Str]
		m.expect(item.Get("alone").Bool() == alone && (!alone || len(items) == 1), notAlone, "%v is one of %d items, with alone %q", r, len(items), item.Get("alone").Raw)
		m.checkDelivery(r, item)
		m.checkRecordVersion(r, item)
	}
}

// checkRecordVersion relies on no step both writing and claiming.
func (m *model) checkRecordVersion(r *run, item gjson.Result) {
	if r.source == nil || m.stored[r.source.sale.id].deleted && !item.Get("record.id").Exists() {
		return
	}
	latest, activities := m.stored[r.source.sale.id], int64(0)
	for _, v := range m.versions {
		if v.id == latest.id {
			activities++
		}
	}
	m.expect(item.Get("record_version").Int() == activities && item.Get("record.v").Int() == latest.version, wrongItem,
		"%v has %s, and %v has had %d activities", r, item.Get("[record_version,record]").Raw, latest.sale, activities)
}

// awaitsAttempt reports whether a run cannot be claimed or answered until some time has passed.
func (m *model) awaitsAttempt() bool {
	return slices.ContainsFunc(m.runs, func(r *run) bool { return r.isActive() && r.lease == "" && r.due.After(m.now) })
}
