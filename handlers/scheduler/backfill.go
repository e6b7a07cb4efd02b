package scheduler

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/background"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/schedules"
)

// Backfill is the kind of task that runs a schedule's past slots.
var Backfill = background.KindOf(backfill)

// backfill runs, oldest first, the slots that have no run yet. The task's cursor is the last slot that it has handled,
// in Unix seconds.
func backfill(j *background.Job, order task.Backfill) error {
	rest, ran := order.Period, map[int64]bool{}
	if j.Cursor != 0 && !order.DryRun {
		rest.From = time.Unix(j.Cursor+1, 0)
	}
	var slots []time.Time
	var seen event.Position
	if err := j.Read(func(s *eventstore.Session) (err error) {
		var schedule trigger.Schedule
		if j.Catalogs.Latest(s, func(c *catalog.Catalog) { schedule, err = c.Schedule(order.Cursor()) }); err != nil || s.Err() != nil {
			return err
		}
		slots, seen = schedule.Covered(rest, trigger.MaxBackfill), schedules.Ran(s, order.Cursor(), rest, s.BeforeFirstReaching(rest.From), ran)
		return nil
	}); err != nil {
		return err
	} else if order.DryRun {
		return rehearse(j, order, slots, ran)
	}
	for page := range slices.Chunk(slots, ticksAtOnce) {
		since := seen
		if err := j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
			schedules.Ran(tx.Session, order.Cursor(), rest, since, ran)
			progress := j.Progress
			fired, err := eachMissed(tx.Session, order, page, ran, &progress.Tally, func(s trigger.Schedule, slot time.Time, next trigger.Upcoming) *run.Opened {
				return fire(tx, s, slot, next, j.ID, j.Hasher)
			})
			seen = max(since, schedules.Get(tx.Session, order.Cursor()).Last)
			return j.Advance(progress.After(page[len(page)-1].Unix(), order.From.Unix(), order.To.Unix(), len(page), fired), tx.Now), err
		}); err != nil {
			return err
		}
	}
	return j.Done()
}

// rehearse counts what the backfill would do, in one step.
func rehearse(j *background.Job, order task.Backfill, slots []time.Time, ran map[int64]bool) error {
	if err := j.Read(func(s *eventstore.Session) error {
		rehearsal, c := &runops.Rehearsal{}, configuration.Current(s)
		j.Progress = task.Progress{}
		fired, err := eachMissed(s, order, slots, ran, &j.Tally, func(schedule trigger.Schedule, slot time.Time, _ trigger.Upcoming) *run.Opened {
			f, _ := firingOf(c, schedule, slot, schedule.Input(), j.Hasher) // a run that is about to fail is opened too
			f.Plan.Cause.Task = j.ID
			return rehearsal.Fire(s, c, f)[0]
		})
		j.Examined, j.Affected = int64(len(slots)), int64(fired)
		return err
	}); err != nil {
		return err
	}
	return j.Done()
}

// eachMissed fires the past slots that have not run, and counts every slot. It leaves the slots from the schedule's cursor onwards
// to the scheduler, which is about to fire them.
func eachMissed(s *eventstore.Session, order task.Backfill, slots []time.Time, ran map[int64]bool, tally *run.Tally, fire func(trigger.Schedule, time.Time, trigger.Upcoming) *run.Opened) (fired int, _ error) {
	schedule, err := configuration.Current(s).Schedule(order.Cursor())
	if err != nil {
		return 0, err
	}
	next := schedules.Get(s, order.Cursor()).Upcoming
	for _, slot := range slots {
		if ran[slot.Unix()] {
			tally.Add(run.OutcomeSkipped, reason.AlreadyRan)
		} else if next.Slot.IsZero() || slot.Before(next.Slot) {
			fired++
			tally.AddOpened(fire(schedule, slot, next))
		}
	}
	return fired, nil
}
