package trigger

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
)

// The default limit of a wait, and the range of pauses between a wait's timed evaluations.
const (
	DefaultRequeueLimit = times.Day
	firstRequeuePause   = 30 * time.Second
	longestRequeuePause = time.Hour
)

// Deadline returns when an activity stops waiting. The limit counts from when Onset stored the
// activity, or from when its timer was due, so a replay does not move the deadline.
func (t *ActivityKind) Deadline(a record.Activity, due time.Time) time.Time {
	return cmp.Or(due, a.At).Add(t.RequeueLimit.Or(DefaultRequeueLimit))
}

// Waiting is the event data that describes a requeue.
type Waiting struct {
	RetryAt  time.Time      `json:"retry_at"`
	Deadline time.Time      `json:"deadline"`
	Tries    int32          `json:"tries"`
	Basis    event.Position `json:"basis"` // changes after this position wake the wait
	Watch    []event.Key    `json:"watch"`
	Force    bool           `json:"force,omitzero"`
	Once     bool           `json:"once,omitzero"` // the wait comes from a replay, but is not a repeat
}

// Wait is an activity that a trigger has requeued.
type Wait struct {
	Activity   event.ID
	Record     event.Key
	Trigger    string
	Replay     bool
	Woken      bool // an evaluation has been requested
	Since      event.Position
	Last       event.Position
	Slot, Date time.Time // as in the cause
	Waiting
}

// WaitKey identifies the wait of one activity for one trigger. There is at most one such wait, so
// replaying a waiting activity cannot double its runs.
func WaitKey(activity event.ID, trigger string) event.Key {
	return event.PlainKey(string(activity[:]), trigger)
}

// Again returns how an activity continues to wait, after an evaluation as of the position basis.
func (w Wait) Again(a record.Activity, d Decision, deadline time.Time, basis event.Position, now time.Time) *Waiting {
	tries := w.Tries + 1
	retryAt := times.Earlier(now.Add(times.Backoff(tries, firstRequeuePause, longestRequeuePause)), deadline)
	return &Waiting{RetryAt: retryAt, Deadline: deadline, Tries: tries, Basis: basis, Watch: append([]event.Key{a.Record}, d.Read...)}
}

// Apply folds a requeue.
func (w Wait) Apply(f *ActivityDecided, e event.Event) Wait {
	if w.Since == 0 {
		w.Since = e.Position
	}
	return Wait{f.Cause.Activity, f.Cause.Record, f.Trigger, f.Cause.Replay, false, w.Since, e.Position, f.Cause.Slot, f.Cause.Date, *f.Waiting}
}

// Wake asks for another evaluation, unless one has been asked for.
func (w Wait) Wake() []event.Pending {
	return event.If(!w.Woken, &EvaluationRequested{
		Activity: w.Activity, Record: w.Record, Trigger: w.Trigger, Origin: run.Requeue, Replay: w.Replay, Force: w.Force, Once: w.Once,
		Slot: w.Slot.UTC(), Date: w.Date.UTC(),
	})
}

// End stops the wait without an evaluation. Last is the event data at w.Last, which names the workflow and the cause.
func (w Wait) End(last *ActivityDecided, reason reason.Code) event.Pending {
	plan := run.Plan{Workflow: last.Workflow, Trigger: w.Trigger, Cause: last.Cause}
	plan.Cause.Origin = run.Requeue
	return Decision{Outcome: run.OutcomeSkipped, Reason: reason}.Decided(plan, 0)
}

// StillWaiting reports whether the event only renews a wait. Timelines leave such events out.
func (f *ActivityDecided) StillWaiting() bool {
	return f.Waiting != nil && f.Cause.Origin == run.Requeue
}

// KeyChange says that a record, or a link to a record, changed at a position.
type KeyChange struct {
	Key      event.Key      `json:"key"`
	Position event.Position `json:"position"`
}

// WaitsWaking asks the evaluator to continue waking the waits that watch some changes, because those
// waits did not fit in one commit.
type WaitsWaking struct {
	Changes []KeyChange    `json:"changes"`        // sorted by key
	After   event.Position `json:"after,omitzero"` // for the first change, only the waits that began after this position remain
}

func (*WaitsWaking) Type() string { return "waits.waking" }
