// Package clock notices when the database's clock jumps back. It then moves each log's time back too, and moves the
// timers that were set while the clock was ahead.
package clock

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/background"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/schedules"
	"github.com/onset-engine/onset/projections/tasks"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// retimeAtOnce bounds the runs, waits or schedules that one commit looks at.
const retimeAtOnce = 2000

// Watch returns the loop that looks for logs and sources whose time is ahead of the clock.
func Watch(store *eventstore.Store) poller.Loop {
	return &poller.Poller[event.WorkspaceID]{
		Name: "clock", Store: store,
		Find: func(ctx context.Context) (due []poller.Due[event.WorkspaceID], _ error) {
			logs, logsErr := store.AheadOfClock(ctx)
			sources, sourcesErr := apps.AheadOfClock(ctx, store)
			for _, workspace := range slices.Concat(logs, sources) {
				due = append(due, poller.Due[event.WorkspaceID]{Key: workspace})
			}
			return due, cmp.Or(logsErr, sourcesErr)
		},
		Step: func(_ context.Context, workspace event.WorkspaceID) (time.Duration, error) {
			return poller.Idle, follow(store, workspace)
		},
	}
}

func follow(store *eventstore.Store, workspace event.WorkspaceID) error {
	var order task.Retiming
	err := store.Append(workspace, eventstore.Command{Actor: event.ActorTasks, Decide: func(tx *eventstore.Tx) error {
		e, jumped := tx.FollowClock()
		if order = (task.Retiming{}); jumped {
			order = task.Retiming{From: e.Data.(*event.ClockJumped).From, To: e.At}
			tx.Emit(task.Queue(order))
			tx.RaiseEpoch() // Work that read the old time could otherwise store a timer that the task never sees.
		}
		apps.PollAgain(tx)
		return nil
	}})
	if err == nil && !order.From.IsZero() {
		store.Log.Warn("the database's clock has jumped back, so timers that were set while it was ahead are being moved",
			"workspace", workspace, "from", order.From, "to", order.To)
	}
	return err
}

// Retime is the kind of task that moves the timers.
var Retime = background.KindOf(retime)

// retime moves the timers, one page in each commit. The task's cursor tracks only the runs. After a crash, the
// schedules, waits and timers of triggers are examined again, which is harmless.
func retime(j *background.Job, order task.Retiming) error {
	jump := j.ID.Position()
	pages := []func(*eventstore.Tx, *page){
		func(tx *eventstore.Tx, _ *page) { retimeTasks(tx, order, jump) },
		func(tx *eventstore.Tx, p *page) { p.cursor, p.examined = retimeRuns(tx, order, p.cursor, jump) },
		func(tx *eventstore.Tx, p *page) { p.schedule, p.examined = rewindSchedules(tx, p.schedule) },
		func(tx *eventstore.Tx, p *page) { p.examined = wakeWaits(tx, jump) },
		func(tx *eventstore.Tx, p *page) { p.timer, p.examined = retimeTimers(tx, order, p.timer, jump) },
	}
	for at := (page{cursor: j.Cursor}); len(pages) > 0; {
		var next page
		if err := j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
			before := tx.Position
			next = page{cursor: at.cursor, schedule: at.schedule, timer: at.timer}
			pages[0](tx, &next)
			return j.Advance(j.After(next.cursor, 0, jump, next.examined, int(tx.Position-before)), tx.Now), nil
		}); err != nil {
			return err
		}
		if at = next; at.examined < retimeAtOnce {
			pages = pages[1:]
		}
	}
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		// Runs that flow control held while the clock was ahead could not be released until now.
		runops.FreeAll(tx, task.Release{Limits: true})
		return j.Finish(task.IsDone, j.Progress, ""), nil
	})
}

// page is the progress that one commit made.
type page struct {
	cursor   event.Position
	schedule string
	timer    paging.Place
	examined int
}

func wakeWaits(tx *eventstore.Tx, jump event.Position) (examined int) {
	ahead := waits.Ahead(tx.Session, jump, retimeAtOnce)
	for _, wait := range ahead {
		_ = tx.EmitAll(wait.Wake(), nil)
	}
	return len(ahead)
}

func retimeRuns(tx *eventstore.Tx, order task.Retiming, after, jump event.Position) (cursor event.Position, examined int) {
	runs := slices.DeleteFunc(queue.Oldest(tx.Session, after, retimeAtOnce), func(state run.State) bool { return state.Run.Position() > jump })
	for _, state := range runs {
		if state.Due.After(tx.Now) {
			tx.PrefetchEvent(state.Last)
		}
	}
	for _, state := range runs {
		if after = state.Run.Position(); state.Last < jump && state.Due.After(tx.Now) && !state.HasFixedTime(tx.Event(state.Last).Data) {
			_ = tx.EmitAll(order.Retime(state, tx.Event(state.Last).At, tx.Now), nil)
		}
	}
	return after, len(runs)
}

// retimeTimers moves the timers of triggers that count from a write which was stored while the clock was ahead.
func retimeTimers(tx *eventstore.Tx, order task.Retiming, after paging.Place, jump event.Position) (last paging.Place, examined int) {
	cat, timers := configuration.Current(tx.Session), timerstate.After(tx.Session, after, run.NoDeadline, retimeAtOnce)
	for _, t := range timers {
		if last = (paging.Place{Due: t.Due, Position: t.Set}); t.Anchor.Position() > jump || !t.From.After(order.To) {
			continue
		}
		if w, timed := cat.Triggers[t.Trigger].Timed(); timed && t.Rule == w.Timers.ID && w.Timers.IsRelative() {
			step := timer.Step{Anchor: t.Anchor, From: order.To, Due: order.To.Add(t.Due.Sub(t.From))}
			_ = tx.EmitAll(trigger.TimerStep{Step: step, Record: t.Record, Old: t}.Event(w.Trigger, w.Timers), nil)
		}
	}
	return last, len(timers)
}

func retimeTasks(tx *eventstore.Tx, order task.Retiming, jump event.Position) {
	for _, t := range tasks.OpenBefore(tx.Session, jump) {
		if set := tx.Event(t.Last).At; t.Last < jump && set.After(order.To) {
			tx.Emit(t.Advance(t.Progress, tx.Now.Add(t.Due.Sub(set))))
		}
	}
}

// rewindSchedules moves back the cursors that are past the next slot. The scheduler skips the slots that already ran
// while the clock was ahead.
func rewindSchedules(tx *eventstore.Tx, after string) (last string, examined int) {
	cat, names := configuration.Current(tx.Session), schedules.Named(tx.Session, after, retimeAtOnce)
	for _, last = range names {
		cursor := schedules.Get(tx.Session, last)
		if s, on := cat.Ticking(last); on && (cursor.Slot.IsZero() || cursor.Slot.After(tx.Now)) {
			_ = tx.EmitAll(s.Rewind(cursor, tx.Now), nil)
		}
	}
	return last, len(names)
}
