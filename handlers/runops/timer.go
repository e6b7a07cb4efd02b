package runops

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timerstate"
)

// FollowWrite takes the step that a write calls for with its record's timer. If the timer was due before the write, it
// fires first. So the result is the same however far behind the evaluator or the timers are.
func FollowWrite(tx *eventstore.Tx, w trigger.Watcher, write record.Activity, step timer.Step) {
	old, armed := timerstate.Get(tx.Session, write.Record, w.Name)
	if armed && old.Anchor.Position() >= write.Position {
		return // a task has already set the timer from this version of the record, or from a later one
	}
	if armed && old.Rule != w.Timers.ID {
		before := tx.Event(write.Prior())
		version := timer.Version{ID: before.ID(), At: before.At, Created: tx.Event(recordstate.Get(tx.Session, write.Record).Created).At, Data: record.DataOf(before)}
		old, armed = takeStep(tx, w, trigger.TimerStep{Step: w.Revise(old, version), Record: old.Record, Old: old})
	}
	if armed && !old.Due.After(write.At) {
		expire(tx, w, old)
		old = timer.Timer{}
	}
	takeStep(tx, w, trigger.TimerStep{Step: step, Record: write.Record, Old: old, By: write})
}

// takeStep emits a step, and returns the record's timer after it.
func takeStep(tx *eventstore.Tx, w trigger.Watcher, step trigger.TimerStep) (timer.Timer, bool) {
	_ = tx.EmitAll(step.Event(w.Trigger, w.Timers), nil)
	return timerstate.Get(tx.Session, step.Record, w.Name)
}

// expire ends a timer that is due. It asks for an evaluation, unless the trigger is disabled.
func expire(tx *eventstore.Tx, w trigger.Watcher, t timer.Timer) {
	if w.Enabled {
		tx.Emit(w.Fire(t))
	} else {
		CallOff(tx, t, reason.TriggerIsDisabled)
	}
}

// CallOff removes a timer, and says why on the record's timeline.
func CallOff(tx *eventstore.Tx, t timer.Timer, why reason.Code) {
	step := trigger.TimerStep{Step: timer.CallOff(why), Record: t.Record, Old: t}
	_ = tx.EmitAll(step.Event(configuration.Current(tx.Session).LastState(t.Trigger), timer.Rule{}), nil)
}

// Timers sets, moves and fires timers by the triggers as they are now, within one command.
type Timers struct {
	Tx *eventstore.Tx

	last trigger.Watcher // most timers in a row are of one trigger
}

// watcher returns a trigger, and reports whether it still sets timers.
func (ts *Timers) watcher(name string) (_ trigger.Watcher, timed bool) {
	if ts.last.Trigger == nil || ts.last.Name != name {
		ts.last, _ = configuration.Current(ts.Tx.Session).Triggers[name].Timed()
	}
	return ts.last, ts.last.IsTimed()
}

// Prefetch reads the records that Revise and Fire will need for some timers.
func (ts *Timers) Prefetch(timers []timer.Timer) {
	s := ts.Tx.Session
	timers = slices.DeleteFunc(slices.Clone(timers), func(t timer.Timer) bool {
		w, timed := ts.watcher(t.Trigger)
		return !timed || t.Rule == w.Timers.ID && !w.Timers.Repeats()
	})
	for _, t := range timers {
		recordstate.Prefetch(s, t.Record)
	}
	for _, t := range timers {
		w, _ := ts.watcher(t.Trigger)
		timerstate.PrefetchVersion(s, w.Timers, recordstate.Get(s, t.Record))
	}
}

func (ts *Timers) version(w trigger.Watcher, key event.Key) timer.Version {
	return timerstate.VersionOf(ts.Tx.Session, w.Timers, recordstate.Get(ts.Tx.Session, key))
}

// Revise moves or calls off a timer if its trigger has been edited or deleted since. It returns the timer that is left.
func (ts *Timers) Revise(t timer.Timer) (_ timer.Timer, armed bool) {
	switch w, timed := ts.watcher(t.Trigger); {
	case timed && t.Rule == w.Timers.ID:
		return t, true
	case timed:
		return takeStep(ts.Tx, w, trigger.TimerStep{Step: w.Revise(t, ts.version(w, t.Record)), Record: t.Record, Old: t})
	case configuration.Current(ts.Tx.Session).Triggers[t.Trigger] == nil:
		CallOff(ts.Tx, t, reason.TriggerIsDeleted)
	default:
		CallOff(ts.Tx, t, reason.TriggerEdited)
	}
	return timer.Timer{}, false
}

// Fire fires a timer that is due by a time, unless an edit has moved it. A yearly date then gets its next timer.
func (ts *Timers) Fire(t timer.Timer, by time.Time) {
	t, armed := ts.Revise(t)
	if !armed || t.Due.After(by) {
		return
	}
	w, _ := ts.watcher(t.Trigger)
	if expire(ts.Tx, w, t); w.Enabled && w.Timers.Repeats() {
		ts.Set(w, t.Record, w.Timers.Arm(ts.version(w, t.Record), ts.Tx.Now.Add(time.Microsecond)))
	}
}

// Set takes a step for a record that has no timer.
func (ts *Timers) Set(w trigger.Watcher, key event.Key, step timer.Step) (armed bool) {
	_ = ts.Tx.EmitAll(trigger.TimerStep{Step: step, Record: key}.Event(w.Trigger, w.Timers), nil)
	return step.Sets()
}

// FollowEdits begins the tasks that move and set timers, if a trigger that has timers was changed after a position.
func FollowEdits(tx *eventstore.Tx, after event.Position) {
	for _, order := range catalog.TimerTasks(configuration.Current(tx.Session), after) {
		tx.Emit(task.Queue(order))
	}
}
