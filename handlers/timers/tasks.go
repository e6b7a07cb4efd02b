package timers

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/background"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timerstate"
)

// Arm is the kind of task that sets a date trigger's timers for the stored records.
var Arm = background.KindOf(arm)

// Reschedule is the kind of task that moves or calls off the timers of a trigger that was edited or deleted.
var Reschedule = background.KindOf(reschedule)

// awaitEvaluator waits, before a task's first step, until the evaluator has passed the edit. From then on, the evaluator sets
// no timer by the earlier rule.
func awaitEvaluator(j *background.Job) (err error) {
	if j.Status == task.IsQueued {
		_, err = j.AwaitOutcomes()
	}
	return err
}

// arm takes a page of the records, newest first. The evaluator sees to the records that were created after the task.
func arm(j *background.Job, order task.Arming) error {
	if err := awaitEvaluator(j); err != nil {
		return err
	}
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		w, timed := configuration.Current(tx.Session).Triggers[order.Trigger].Timed()
		if !timed || w.Timers.ID != order.Rule || !w.Enabled {
			return j.Finish(task.IsDone, j.Progress, ""), nil
		}
		all := recordstate.OfType(tx.Session, w.RecordType, cmp.Or(j.Cursor, j.ID.Position()), taskPage)
		page, _ := recordstate.FittingIn(tx.Session, all, maxPageBytes)
		if len(page) == 0 {
			return j.Finish(task.IsDone, j.Progress, ""), nil
		}
		progress := j.Progress
		armed := armPage(tx, w, page, order.From, &progress.Tally)
		return j.Advance(progress.After(page[len(page)-1].Row.Created, j.ID.Position(), 0, len(page), armed), tx.Now), nil
	})
}

// taskPage bounds the timers that a task sets in one commit. It is small, because a change needs two commits to reach a
// worker, and each of them may have to wait for one of the task's.
const taskPage = 500

// maxPageBytes bounds the records that one commit reads under the head lock.
const maxPageBytes = 8 << 20

// armPage sets the timers of the records that have none, and returns their number. It leaves out a date that has fired.
func armPage(tx *eventstore.Tx, w trigger.Watcher, page []recordstate.Found, from time.Time, tally *run.Tally) (armed int) {
	s, timers, steps := tx.Session, runops.Timers{Tx: tx}, make([]timer.Step, len(page))
	for _, f := range page {
		timerstate.PrefetchVersion(s, w.Timers, f.Row)
		timerstate.Prefetch(s, f.Key, w.Name)
	}
	for i, f := range page {
		if steps[i] = w.Timers.Arm(timerstate.VersionOf(s, w.Timers, f.Row), from); steps[i].Sets() {
			timerstate.PrefetchDate(s, timer.DateKey(f.Key, w.Name, steps[i].From))
		}
	}
	for i, f := range page {
		old, has := timerstate.Get(s, f.Key, w.Name)
		if has {
			_, has = timers.Revise(old)
		}
		step := steps[i]
		if !has && step.Sets() && hasFired(s, timer.DateKey(f.Key, w.Name, step.From), step.Due) {
			if !w.Timers.Repeats() {
				tally.Add(run.OutcomeSkipped, reason.AlreadyRan)
				continue
			}
			step = w.Timers.Arm(timerstate.VersionOf(s, w.Timers, f.Row), step.Due.Add(time.Microsecond))
		}
		switch {
		case has:
		case timers.Set(w, f.Key, step):
			armed++
			tally.Add(run.OutcomeScheduled, "")
		case step.Error != "":
			tally.Add(run.OutcomeErrored, "")
		case step.Reason == reason.DatePassed:
			tally.Add(run.OutcomeSkipped, step.Reason)
		}
	}
	return armed
}

// hasFired reports whether a date has had a run, or has been evaluated while the task was on its way.
func hasFired(s *eventstore.Session, date event.Key, due time.Time) bool {
	outcome := timerstate.DateOutcome(s, date)
	return outcome.Ran() || outcome.At != 0 && !due.After(s.Now)
}

// reschedule moves the earlier rule's timers, soonest first and a page in each commit. Its cursor is a due time in
// microseconds.
func reschedule(j *background.Job, order task.Rescheduling) error {
	var total int64
	err := awaitEvaluator(j)
	if err == nil {
		err = j.Read(func(s *eventstore.Session) error {
			total = j.Examined + timerstate.Count(s, order.Rule)
			return nil
		})
	}
	for err == nil && j.IsOpen() {
		err = cmp.Or(j.Context().Err(), reschedulePage(j, order, total))
	}
	return err
}

func reschedulePage(j *background.Job, order task.Rescheduling, total int64) error {
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		w, _ := configuration.Current(tx.Session).Triggers[order.Trigger].Timed()
		stale := timerstate.OfRule(tx.Session, order.Rule, paging.Place{Due: time.UnixMicro(j.Cursor)}, taskPage)
		if len(stale) == 0 || w.Timers.ID == order.Rule {
			return j.Finish(task.IsDone, j.Progress, ""), nil
		}
		timers := runops.Timers{Tx: tx}
		timers.Prefetch(stale)
		for i, t := range stale {
			if timers.Revise(t); tx.IsFull() {
				stale = stale[:i+1]
				break
			}
		}
		progress := j.After(j.Examined+int64(len(stale)), 0, total, len(stale), len(stale))
		progress.Cursor = stale[len(stale)-1].Due.UnixMicro()
		return j.Advance(progress, tx.Now), nil
	})
}
