package run

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
)

// ErrStaleLease refuses a result from a worker that no longer holds the run.
var ErrStaleLease = refusal.New(refusal.Conflict, "stale_lease")

// State is the state of an unfinished run. A leased run is due when its lease ends, so the runs of a
// lost worker become claimable again without a separate cleanup.
type State struct {
	Run        event.ID
	Workflow   string
	Trigger    string
	Member     string
	Test       bool
	Definition event.Position // the position of the event that holds the workflow's version
	Record     event.Key      // the record that caused the run, if any
	Plan       event.Position // the position of the event that holds the plan
	Entered    event.Position // where the run entered a debounce window, or zero
	Input      event.Position // the position of the event that holds the input
	Size       int32          // the size of the input
	Guarded    bool           // the run was held or has waited, or its plan has a recheck, flow control or a unique key
	Queue      workflow.Queue
	Due        time.Time
	Hold       reason.Code // why the run is held, or ""
	HasSlot    bool        // the run counts against a concurrency limit
	Step       int32       // the index of the current step
	Attempt    int32
	Tries      int32          // the attempts since the run was opened or retried that count towards max_attempts
	Expiries   int32          // how many of a worker's leases in a row have run out before the current one
	Limit      time.Time      // when the current attempt times out, or zero
	Since      time.Time      // the start of the step's retry window: its first attempt, or its first wait for the host
	Lease      event.Position // the step.started event of the current lease, or zero
	FirstLease event.Position // the first attempt at this step since the run was opened or retried
	Done       event.Position // the latest step.finished event, which links to the earlier ones
	Last       event.Position // the run's latest event
}

// Started reports whether any step has been tried.
func (s State) Started() bool { return s.Done != 0 || s.Attempt > 0 }

// HasGathered reports whether the run's input is the list of a debounce window's inputs.
func (s State) HasGathered() bool { return s.Input != s.Run.Position() }

// Status says whether the run is queued or running.
func (s State) Status() Status {
	if s.Started() {
		return Running
	}
	return Queued
}

// Reason says why the run does not go on now, or is "" if nothing holds it.
func (s State) Reason() reason.Code {
	switch {
	case s.Queue.IsFrozen():
		return reason.WorkflowIsFrozen
	case s.Queue.IsDeferred():
		return reason.HostIsDown
	case s.Queue == workflow.ApprovalQueue:
		return reason.AwaitsApproval
	case s.Queue == workflow.TimerQueue:
		return cmp.Or(s.Hold, reason.StepIsWaiting)
	}
	return s.Hold
}

// Ref returns the Ref for the run's next event.
func (s State) Ref() Ref { return Ref{s.Run, s.Last, s.Workflow, s.Trigger, s.Member, s.Test} }

// Progress is event data that changes the state of an unfinished run.
type Progress interface {
	EventData
	advance(*State, event.Event)
}

// Apply folds an event of the run.
func (s State) Apply(f Progress, e event.Event) State {
	s.Last = e.Position
	f.advance(&s, e)
	return s
}

// Finish ends the run at its current step.
func (s State) Finish(status Status, reason reason.Code, result Result) event.Pending {
	f := &Finished{Ref: s.Ref(), Status: status, Reason: reason, Index: s.Step, Attempt: s.Attempt, Done: s.Done}
	if s.Input != s.Run.Position() {
		f.Input = s.Input
	}
	if s.Plan != s.Run.Position() {
		f.Plan = s.Plan
	}
	if status != Cancelled {
		f.Lease = s.Lease
	}
	if f.Host = s.Queue.Host(); status == Failed {
		f.FirstLease = s.FirstLease
	}
	return event.Pending{Data: f, Payload: result.Payload()}
}

// Route moves the run to the queue where its step is carried out.
func (s State) Route(queue workflow.Queue) event.Pending {
	return event.Pending{Data: &StepRouted{s.Ref(), queue}}
}

// maxExpiries is how many of a worker's leases may run out in a row, unless the step sets max_attempts.
const maxExpiries = 10

// Claim leases the run's step, also if an earlier lease expired. It fails the run instead if leases have kept expiring: for longer
// than the step's retry window and at least an hour, or, at workers, too often.
func (s State) Claim(v *workflow.Version, lease time.Duration, now time.Time) event.Pending {
	step, expired := v.Step(s.Step), s.Lease != 0
	exhausted := func(message string) event.Pending {
		s.Lease = 0
		return s.Finish(Failed, reason.RetriesExhausted, Result{Message: message})
	}
	switch {
	case s.HasTimedOut(now):
		return s.Fail(v, Failure{Result: Result{Message: fmt.Sprintf("the step took longer than its timeout of %s", times.Duration(step.LeaseLimit))}}, now)
	case expired && now.After(s.Since.Add(max(step.Retry.Window(), time.Hour))):
		return exhausted("every lease ran out without a result")
	case !s.Queue.IsWorker():
	case !step.Retry.Allows(s.Tries):
		return exhausted(fmt.Sprintf("the lease of attempt %d ran out without a result, and max_attempts allows no more", s.Attempt))
	case expired && s.Expiries+1 >= maxExpiries && cmp.Or(step.Retry, &workflow.Retry{}).MaxAttempts == 0:
		return exhausted(fmt.Sprintf("%d leases in a row ran out without a result; the step may be killing its worker", maxExpiries))
	}
	started := &StepStarted{Ref: s.Ref(), Step: step.ID, Attempt: s.Attempt + 1, Until: now.Add(lease)}
	if step.LeaseLimit > 0 {
		started.Limit = now.Add(step.LeaseLimit)
		started.Until = times.Earlier(started.Until, started.Limit)
	}
	return event.Pending{Data: started}
}

// HasTimedOut reports whether a worker has held the step for as long as its timeout allows. A lease that was let go earlier has only expired.
func (s State) HasTimedOut(now time.Time) bool { return s.IsTooLate(s.Due) && s.IsTooLate(now) }

// IsTooLate reports whether the current attempt's timeout is over at a time. From then on, the attempt takes no result and no heartbeat.
func (s State) IsTooLate(at time.Time) bool {
	return s.Lease != 0 && !s.Limit.IsZero() && !at.Before(s.Limit)
}

// MustGoAlone reports whether a run that is due has had two of a worker's leases run out in a row. It may be killing its worker, so no
// other step is handed out with it.
func (s State) MustGoAlone() bool { return s.Lease != 0 && s.Expiries >= 1 && !s.IsTooLate(s.Due) }

// IsAlone reports whether the current lease was granted to a run that had to go alone.
func (s State) IsAlone() bool { return s.Lease != 0 && s.Expiries >= 2 }

// Defer makes the run wait for its host instead of making an attempt. It reports false once the step's
// retry window is over, because every run gets a real attempt before it fails.
func (s State) Defer(v *workflow.Version, now time.Time) (_ event.Pending, waits bool) {
	step := v.Step(s.Step)
	deadline := now.Add(step.Retry.Window())
	if !s.Since.IsZero() {
		deadline = s.Since.Add(step.Retry.Window())
	}
	return event.Pending{Data: &StepDeferred{s.Ref(), s.Queue.Deferred(s.Workflow, step.ID), deadline}}, now.Before(deadline)
}

// Holds reports whether a lease is the run's current lease. An expired lease stays current until the
// step is claimed again.
func (s State) Holds(lease event.ID) bool { return s.Lease != 0 && s.Lease == lease.Position() }

// Extend keeps the lease alive, but not beyond the step's timeout.
func (s State) Extend(lease time.Duration, now time.Time) event.Pending {
	until := now.Add(lease)
	if !s.Limit.IsZero() {
		until = times.Earlier(until, s.Limit)
	}
	return event.Pending{Data: &StepExtended{s.Ref(), until}}
}

// Return gives back a lease under which the step was not attempted.
func (s State) Return(lease event.Event) event.Pending {
	return event.Pending{Data: &StepReturned{lease.Data.(*StepStarted).Ref, s.Lease, s.Since.Equal(lease.At)}}
}

// Succeed ends the step. After the last step, it also ends the run.
func (s State) Succeed(v *workflow.Version, result Result) event.Pending {
	return s.leave(v, false, result)
}

// PassBy leaves out a step whose `if` is false.
func (s State) PassBy(v *workflow.Version) event.Pending { return s.leave(v, true, Result{}) }

func (s State) leave(v *workflow.Version, passedBy bool, result Result) event.Pending {
	next := v.Step(s.Step + 1)
	if next == nil {
		end := s.Finish(Succeeded, "", result)
		end.Data.(*Finished).PassedBy = passedBy
		return end
	}
	return event.Pending{Data: &StepFinished{
		Ref: s.Ref(), Step: v.Step(s.Step).ID, PassedBy: passedBy, Lease: s.Lease, Earlier: s.Done, Next: next.FirstQueue(), Host: s.Queue.Host(),
	}, Payload: result.Payload()}
}

// StepStatus returns the status of a step that the run has moved past.
func StepStatus(passedBy bool) Status {
	if passedBy {
		return Skipped
	}
	return Succeeded
}

// Failure is an attempt that did not work.
type Failure struct {
	Result
	Final      bool          // trying again would not help
	RetryAfter time.Duration // the delay that the receiver asked for
	AtMost     time.Duration // if set, bounds the backoff, but not RetryAfter
}

// Fail schedules another attempt after a backoff. It fails the run instead if the failure is final,
// the step has no retries, or the retry window or the attempts are used up.
func (s State) Fail(v *workflow.Version, failure Failure, now time.Time) event.Pending {
	step := v.Step(s.Step)
	if failure.Final || step.Retry == nil {
		return s.Finish(Failed, reason.StepHasFailed, failure.Result)
	}
	deadline := s.Since.Add(step.Retry.Window())
	if !now.Before(deadline) || now.Add(failure.RetryAfter).After(deadline) || !step.Retry.Allows(s.Tries) {
		return s.Finish(Failed, reason.RetriesExhausted, failure.Result)
	}
	pause := times.Backoff(s.Attempt, time.Second, min(step.Retry.LongestPause(), cmp.Or(failure.AtMost, times.Day)))
	retryAt := times.Earlier(now.Add(max(pause-s.jitter(pause/5), failure.RetryAfter)), deadline)
	return event.Pending{Data: &StepFailed{
		Ref: s.Ref(), Step: step.ID, Lease: s.Lease, FirstLease: s.FirstLease, Host: s.Queue.Host(), RetryAt: retryAt.Truncate(time.Microsecond),
	}, Payload: failure.Payload()}
}

// jitter spreads out the retries of runs that failed together. It derives from the run's id, so it is
// deterministic.
func (s State) jitter(most time.Duration) time.Duration {
	key := event.PlainKey(string(s.Run[:]))
	return time.Duration(binary.BigEndian.Uint64(key[:]) % uint64(cmp.Or(most, 1)))
}

// Screened applies the model's answer. A relevant run continues to the workflow's first step, and any
// other run is skipped.
func (s State) Screened(v *workflow.Version, r workflow.Relevance) event.Pending {
	if r.Relevant {
		return s.Succeed(v, Result{Output: data.Encode(r)})
	}
	return s.Finish(Skipped, reason.Irrelevant, Result{Output: data.Encode(r), Message: r.Reason})
}
