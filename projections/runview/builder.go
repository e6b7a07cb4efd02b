package runview

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/queue"
)

// runBuilder folds a run's events into what the API shows.
type runBuilder struct {
	Run
	plan     *run.Plan
	at       int // the step that the run has reached
	state    run.State
	versions *versions
	secrecy  run.Secrecy
}

// result reads as much of an event's result as the reader may see.
func (b *runBuilder) result(e event.Event) run.Result {
	if !b.versions.restricted {
		return run.ResultOf(e)
	}
	result, withheld := b.secrecy.Public(b.plan, e)
	if withheld {
		b.Steps[b.at].Withheld = true
	}
	return result
}

// withoutSteps shows only how a run ended. It is for a run whose definition was erased with its workspace.
func (b *runBuilder) withoutSteps(history []event.Event) Run {
	b.plan = run.PlanIn(history[0])
	b.open(history[0].Data.(*run.Opened), history[0])
	last := history[len(history)-1]
	if f, ended := last.Data.(*run.Finished); ended {
		b.finish(f.Status, f.Reason, "", last)
	}
	b.Steps, b.Input, b.Cause.Record, b.Erased = []Step{}, nil, nil, true
	return b.Run
}

func (b *runBuilder) open(f *run.Opened, e event.Event) {
	b.Status, b.state = run.Queued, f.State(e)
	if b.hold(f.Admission); f.Skip != "" {
		b.finish(run.Skipped, f.Skip, f.Note(cmp.Or(f.Clause, f.Explain(f.Skip))), e)
	}
}

func (b *runBuilder) apply(e event.Event) {
	if f, ok := e.Data.(run.Progress); ok {
		b.state = b.state.Apply(f, e)
	}
	switch f := e.Data.(type) {
	case *run.Opened:
		b.adopt(&f.Plan, f.FirstStep())
		b.open(f, e)
	case *run.Admitted:
		if b.hold(f.Admission); f.Plan != nil {
			b.adopt(f.Plan, b.state.Step)
		}
	case *run.Retried:
		b.endAttempt(run.Cancelled, e)
		b.Steps[b.at].Status, b.Status = Pending, b.state.Status()
		b.adopt(&f.Plan, f.Index)
	case *run.Gathered:
		b.Input = e.Payload
	case *run.Resumed:
		b.Message, b.FinishedAt, b.Output, b.Steps[b.at].Status = nil, nil, nil, Pending
		b.adopt(&f.Plan, f.Index)
		b.hold(f.Admission)
		b.state = f.State(e)
		b.Status = b.state.Status()
	case *run.StepStarted:
		b.endAttempt(expired, e)
		step := b.start(e)
		step.Attempts = append(step.Attempts, Attempt{
			Step: f.Step, Attempt: f.Attempt, Delivery: b.plan.DeliveryID(f.Run, b.plan.StepNumber(f.Step, b.state.Step)), Status: run.Running, StartedAt: e.At, TimeoutAt: f.Limit,
			State: b.state, Withheld: b.versions.restricted && b.secrecy.CoversStep(b.state.Step),
		})
	case *run.StepProgressed:
		b.start(e).Output = data.Encode(f.BulkProgress)
	case *run.StepWaiting:
		step := b.start(e)
		step.Message, step.Until = b.result(e).Message, f.Deadline
	case *run.StepFailed:
		b.endAttempt(run.Failed, e).RetryAt = f.RetryAt
		b.endStep(run.Running, e)
	case *run.StepFinished:
		b.endStep(run.StepStatus(f.PassedBy), e)
		b.at++
	case *run.Finished:
		b.end(f, e)
	}
}

func (b *runBuilder) end(f *run.Finished, e event.Event) {
	if f.Reason == reason.RetriesExhausted && f.Lease == 0 {
		b.endAttempt(expired, e) // the worker did not report a failure
	}
	switch started := b.at < len(b.Steps) && b.Steps[b.at].Status != Pending; {
	case f.Status == run.Succeeded:
		b.endStep(run.StepStatus(f.PassedBy), e)
		b.Output = b.Steps[b.at].Output
	case f.Reason == reason.Irrelevant:
		b.endStep(run.Succeeded, e)
		b.Steps[b.at].Error = nil
	case started, f.Status == run.Failed && !f.NeverBegan(), f.Reason == reason.Filtered:
		b.endStep(f.Status, e)
	}
	b.finish(f.Status, f.Reason, b.result(e).Message, e)
}

func (b *runBuilder) hold(a run.Admission) {
	b.Reason, b.Message, b.HeldUntil = paging.Optional(a.Hold), paging.Optional(a.Note("")), a.Until
}

func (b *runBuilder) start(e event.Event) *Step {
	b.Status, b.StartedAt, b.Steps[b.at].Status = run.Running, cmp.Or(b.StartedAt, &e.At), run.Running
	return &b.Steps[b.at]
}

func (b *runBuilder) endStep(status run.Status, e event.Event) {
	b.endAttempt(status, e)
	step, result := b.start(e), b.result(e)
	step.Status, step.Output, step.Error = status, result.Output, paging.Optional(result.Message)
}

func (b *runBuilder) endAttempt(status run.Status, e event.Event) *Attempt {
	last := b.openAttempt()
	if last == nil {
		return &Attempt{}
	}
	last.Status, last.FinishedAt, last.Error = status, &e.At, paging.Optional(b.result(e).Message)
	last.Stored, last.Withheld = run.RequestOf(e), last.Withheld || e.PayloadErased
	if last.State.IsTooLate(e.At) { // the end was stored only when something next happened to the run
		if last.FinishedAt = new(last.TimeoutAt); status != expired {
			last.Status = timedOut
		}
	}
	return last
}

// openAttempt returns the attempt that no event has ended, or nil.
func (b *runBuilder) openAttempt() *Attempt {
	if b.at >= len(b.Steps) {
		return nil
	}
	attempts := b.Steps[b.at].Attempts
	if len(attempts) == 0 || attempts[len(attempts)-1].Status != run.Running {
		return nil
	}
	return &attempts[len(attempts)-1]
}

// noteTimeout shows a timeout that no claim has stored yet. It asks the queue, because a run's history leaves out the heartbeats.
func (b *runBuilder) noteTimeout(s *eventstore.Session) {
	last := b.openAttempt()
	if last == nil || !last.State.IsTooLate(s.Now) {
		return
	}
	last.Status, last.FinishedAt = expired, new(last.TimeoutAt)
	if state, _ := queue.Get(s, b.ID); state.HasTimedOut(s.Now) {
		last.Status, last.Error = timedOut, new("the attempt has timed out; the run goes on when a worker next asks this queue for steps")
	}
}

func (b *runBuilder) finish(status run.Status, reason reason.Code, message string, e event.Event) {
	b.Status, b.Reason, b.FinishedAt, b.HeldUntil = status, paging.Optional(reason), &e.At, time.Time{}
	b.Message = paging.Optional(cmp.Or(message, b.plan.Explain(reason)))
}
