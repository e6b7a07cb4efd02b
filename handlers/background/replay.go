package background

import (
	"slices"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/waits"
)

// awaitReplay finishes a single replay's task once its request has been evaluated. The evaluation may leave the
// activity requeued.
func awaitReplay(j *Job, order task.SingleReplay) error {
	if _, err := j.AwaitOutcomes(); err != nil {
		return err
	} else if order.DryRun {
		return rehearseReplay(j, order)
	}
	j.Examined, j.Affected = 1, 1
	return j.Done()
}

// rehearseReplay evaluates the request that a single replay would make.
func rehearseReplay(j *Job, order task.SingleReplay) error {
	return j.Rehearse(func(s *eventstore.Session, c *catalog.Catalog, d *DryRun) (done bool, _ error) {
		a, err := recordstate.Activity(s, order.Activity)
		if err != nil {
			return false, err
		}
		requested := trigger.RequestEvaluation(a, order.Trigger, run.Replay, order.Force, j.ID)
		evaluator.Rehearse(s, c, []evaluator.Request{{EvaluationRequested: requested, Of: a}}, &d.Rehearsal, &d.counts, &d.Progress.Tally)
		d.Progress.Examined, d.Progress.Affected = 1, 1
		return true, nil
	})
}

// reevaluation sends past activities to the evaluator again, a page at a time. Bulk replays and sweeps use it.
type reevaluation struct {
	period    times.Period
	origin    run.Origin
	trigger   string // empty for all triggers
	choice    task.ReplayChoice
	candidate func(*eventstore.Session) (func(record.Activity, timeline.Latest) []trigger.Watcher, error)
	atEnd     func(*eventstore.Tx)
	dates     bool // the trigger is a date trigger, whose firings follow from the records and not from their activities
}

type evalRequest struct {
	activity record.Activity
	trigger  string
	summary  trigger.OutcomeSummary
	missing  []event.Position // the opening events of a fan-out's skipped runs, if its other runs were not skipped
	date     timer.Occurrence // set for a date trigger
}

// maxRequests limits the evaluations that one step asks for. A step may exceed it to cover all triggers of one
// activity.
const maxRequests = 5000

// request returns the event that asks for the evaluation. It returns nil if the activity's wait has ended or been woken
// since the activity was chosen.
func (req evalRequest) request(s *eventstore.Session, r reevaluation, task event.ID) *trigger.EvaluationRequested {
	if req.summary.Latest == run.OutcomeRequeued {
		if wait, waiting := waits.Get(s, trigger.WaitKey(req.activity.ID(), req.trigger)); !waiting || wait.Woken {
			return nil
		}
	}
	requested := trigger.RequestEvaluation(req.activity, req.trigger, r.origin, r.choice.Force, task)
	if requested.Slot, requested.Date = req.date.Due, req.date.Date; r.origin == run.Replay {
		if requested.Bulk, requested.Once = true, !req.summary.Ran(); !r.choice.TakesWhole(req.summary) {
			requested.Redo = req.missing
		}
	}
	return requested
}

// requestsFor returns the events that ask for the evaluations.
func (r reevaluation) requestsFor(s *eventstore.Session, chosen []evalRequest, task event.ID) (requests []evaluator.Request) {
	for _, req := range chosen {
		if req.summary.Latest == run.OutcomeRequeued {
			waits.Prefetch(s, trigger.WaitKey(req.activity.ID(), req.trigger))
		}
	}
	for _, req := range chosen {
		if requested := req.request(s, r, task); requested != nil {
			requests = append(requests, evaluator.Request{EvaluationRequested: requested, Of: req.activity})
		}
	}
	return requests
}

// rehearse takes one step of a dry run, which evaluates the same requests that the real task would make.
func (r reevaluation) rehearse(j *Job) error {
	end := j.ID.Position()
	return j.Rehearse(func(s *eventstore.Session, c *catalog.Catalog, d *DryRun) (done bool, _ error) {
		if len(d.pending) == 0 && d.Progress.Cursor < end {
			chosen, progress, err := r.choose(s, d.Progress, end)
			if err != nil {
				return false, err
			}
			d.pending, d.Progress = r.requestsFor(s, chosen, j.ID), progress
		}
		if len(d.pending) > 0 {
			d.pending = d.pending[evaluator.Rehearse(s, c, d.pending, &d.Rehearsal, &d.counts, &d.Progress.Tally):]
		}
		return len(d.pending) == 0 && d.Progress.Cursor >= end, nil
	})
}

// step asks for one page of activities to be evaluated. It first waits until earlier outcomes are in the timeline. It
// starts over if another task has since asked the same trigger for an evaluation, so that two tasks never both take one
// activity.
func (r reevaluation) step(j *Job) error {
	evaluated, err := j.AwaitOutcomes(timeline.Projection.Name())
	if err != nil {
		return err
	} else if r.choice.DryRun {
		return r.rehearse(j)
	}
	var requests []evalRequest
	var progress task.Progress
	end := j.ID.Position()
	if j.Cursor < end {
		if err := j.Read(func(s *eventstore.Session) (err error) {
			requests, progress, err = r.choose(s, j.Progress, end)
			return err
		}); err != nil {
			return err
		}
	}
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		if j.Cursor >= end {
			r.atEnd(tx)
			return j.Finish(task.IsDone, j.Progress, ""), nil
		}
		if slices.ContainsFunc(requests, func(req evalRequest) bool { return waits.LastRequest(tx.Session, req.trigger) > evaluated }) {
			return event.Pending{}, eventstore.ErrOutdated
		}
		for _, req := range r.requestsFor(tx.Session, requests, j.ID) {
			tx.Emit(event.Pending{Data: req.EvaluationRequested})
		}
		if progress.Cursor == end {
			return j.Advance(progress, tx.Now), nil
		}
		return j.Advance(progress, tx.Now.Add(r.choice.Pause(len(requests)))), nil
	})
}

func (r reevaluation) choose(s *eventstore.Session, from task.Progress, end event.Position) (requests []evalRequest, _ task.Progress, _ error) {
	if r.dates {
		return r.chooseDates(s, from, end)
	}
	watchersOf, err := r.candidate(s)
	if err != nil {
		return nil, task.Progress{}, err
	}
	start := recordstate.Start(s, r.period)
	after := max(from.Cursor, start)
	page, through := recordstate.History(s, r.period, after, end, end)
	latest, missing := summarize(s, timeline.Decisions(s, after, through, r.trigger))
	candidates := slices.DeleteFunc(slices.Clone(page), func(a record.Activity) bool { return len(watchersOf(a, latest)) == 0 })
	filled := recordstate.Fill(s, candidates, func(record.Activity) bool { return true })
	for i, a := range candidates {
		if i == len(filled) || len(requests) >= r.choice.PageSize(maxRequests) {
			through = a.Position - 1
			break
		}
		a = filled[i]
		for _, w := range watchersOf(a, latest) {
			if w.CanEvaluate(a) && w.Fires(a) {
				requests = append(requests, evalRequest{a, w.Name, latest.Of(a.Position, w.Name), missing[firing{a.Position, w.Name}], timer.Occurrence{}})
			}
		}
	}
	examined := len(slices.DeleteFunc(page, func(a record.Activity) bool { return a.Position > through }))
	return requests, from.After(through, start, end, examined, len(requests)), nil
}

func replay(j *Job, order task.BulkReplay) error {
	r := reevaluation{period: order.Period, origin: run.Replay, trigger: order.Trigger, choice: order.ReplayChoice, dates: order.Dates, atEnd: func(*eventstore.Tx) {}}
	r.candidate = func(s *eventstore.Session) (_ func(record.Activity, timeline.Latest) []trigger.Watcher, err error) {
		var w trigger.Watcher
		j.Catalogs.Latest(s, func(c *catalog.Catalog) { w, err = c.Watcher(order.Trigger) })
		return func(a record.Activity, latest timeline.Latest) []trigger.Watcher {
			if w.Mismatch(a) != "" || !order.Takes(a, latest.Of(a.Position, w.Name)) {
				return nil
			}
			return []trigger.Watcher{w}
		}, err
	}
	return r.step(j)
}
