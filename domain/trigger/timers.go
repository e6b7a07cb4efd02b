package trigger

import (
	"bytes"
	"cmp"
	"strconv"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/timer"
)

// HasTimers reports whether the trigger sets timers, without compiling it. A nil trigger sets none.
func (t *Trigger) HasTimers() bool { return t != nil && (t.Kind == "date" || t.sets("when.for")) }

// Timed returns the trigger as a Watcher, and reports whether it sets timers. The trigger may be nil.
func (t *Trigger) Timed() (Watcher, bool) {
	if !t.HasTimers() {
		return Watcher{}, false
	}
	w, err := t.Watcher()
	return w, err == nil
}

// IsTimed reports whether the trigger evaluates a record when a timer fires, and not when the record changes.
func (w Watcher) IsTimed() bool { return !w.Timers.ID.IsZero() }

// timerRule returns the rule of a trigger's timers. Its ID begins with a part that is the same while the trigger sets
// timers of one kind on one type of record. Only then can a timer follow an edit.
func (t *ActivityKind) timerRule(of *Trigger) timer.Rule {
	r := timer.Rule{Enabled: of.Enabled, For: t.duration(), Conditions: t.conditions, Date: t.date}
	if r.For == 0 && r.Date == nil {
		return timer.Rule{}
	}
	family := []string{of.Name, strconv.FormatInt(of.Created, 10), of.Kind, t.String()}
	whole := event.PlainKey(append(family, r.Signature(t.When)...)...)
	r.ID = event.PlainKey(family...)
	copy(r.ID[familyBytes:], whole[:])
	return r
}

const familyBytes = 8

// Revise returns what becomes of a timer that an earlier state of the trigger set, given the record as it is.
func (w Watcher) Revise(t timer.Timer, rec timer.Version) timer.Step {
	if !bytes.Equal(t.Rule[:familyBytes], w.Timers.ID[:familyBytes]) {
		return timer.CallOff(reason.TriggerEdited)
	}
	edit := w.Trigger
	for earlier, timed := edit.Previous.Timed(); timed && earlier.Timers.ID == w.Timers.ID; earlier, timed = edit.Previous.Timed() {
		edit = edit.Previous
	}
	return w.Timers.Revise(t, rec, edit.UpdatedAt)
}

// Follow returns what a write does to its record's timer, if anything. The write may be silent, or no activity.
func (w Watcher) Follow(a record.Activity) (_ timer.Step, matters bool) {
	c := timer.Change{Version: timer.Version{ID: a.ID(), At: a.At}, Before: a.Before, Quiet: a.Silent || a.Change == record.Touched, Selected: w.Mismatch(a) == ""}
	if a.Change != record.Deleted {
		c.Data = a.After()
	}
	if a.Change == record.Created {
		c.Created = a.At
	} else if c.Before == nil {
		c.Before = c.Data // the rule does not read it, or it has expired
	}
	return w.Timers.Follow(c)
}

// TimerChange is the event data that sets, moves or calls off a timer. Cause.Slot is when the timer is due.
type TimerChange struct {
	Rule   event.Key `json:"rule,omitzero"`   // set unless the record is left without a timer
	From   time.Time `json:"from,omitzero"`   // when the conditions became true; a date is in Cause.Date
	Was    time.Time `json:"was,omitzero"`    // when the timer was due before, if there was one
	By     event.ID  `json:"by,omitzero"`     // the write that called off the timer
	Edited bool      `json:"edited,omitzero"` // an edit of the trigger moved the timer
}

// TimerStep is a step with all that its event needs.
type TimerStep struct {
	timer.Step
	Record event.Key
	Old    timer.Timer     // zero if the record has no timer
	By     record.Activity // the write that calls for the step, if any
}

// Event returns the event for a step of a trigger, or none if there is nothing to do or to say. The trigger may be
// a deleted one. The entry belongs to the write that calls for the step, except that the end of a timer belongs to the
// write that set it.
func (s TimerStep) Event(t *Trigger, rule timer.Rule) []event.Pending {
	armed := !s.Old.Anchor.IsZero()
	if !s.Sets() && s.Silent && !armed || armed && s.Sets() && s.Old.Rule == rule.ID && s.Old.Anchor == s.Anchor && s.Old.From.Equal(s.From) && s.Old.Due.Equal(s.Due) {
		return nil
	}
	change := &TimerChange{Was: s.Old.Due.UTC(), Edited: armed && s.Sets() && s.By.Changed == nil && s.Old.Rule != rule.ID}
	cause := run.Cause{Kind: t.Kind, Activity: cmp.Or(s.Anchor, s.Old.Anchor), Record: s.Record, Origin: run.Timer, Slot: s.Due.UTC()}
	if s.By.Changed != nil && s.By.ID() != cause.Activity {
		change.By = s.By.ID()
	} else if s.By.Changed != nil && s.By.Change != record.Touched {
		cause.Origin, cause.Change = run.Live, s.By.Change
	}
	d := Decision{Outcome: run.OutcomeSkipped, Reason: s.Reason}
	if s.Error != "" {
		d = Decision{Outcome: run.OutcomeErrored, Message: s.Error}
	} else if s.Sets() {
		d.Outcome, change.Rule = run.OutcomeScheduled, rule.ID
	}
	if rule.Date != nil {
		cause.Date = s.From.UTC()
	} else {
		change.From = s.From.UTC()
	}
	pending := d.Decided(run.Plan{Workflow: t.Workflow, Trigger: t.Name, TriggerVersion: t.Version, Cause: cause}, 0)
	pending.Data.(*ActivityDecided).Timer = change
	return []event.Pending{pending}
}

// TimerIn returns the timer that an event with the outcome scheduled sets.
func TimerIn(f *ActivityDecided, e event.Event) timer.Timer {
	return timer.Timer{
		Record: f.Cause.Record, Trigger: f.Trigger, Rule: f.Timer.Rule, Anchor: f.Cause.Activity,
		From: cmp.Or(f.Cause.Date, f.Timer.From), Due: f.Cause.Slot, Set: e.Position,
	}
}

// Fire returns the request to evaluate a record whose timer is due. That event removes the timer.
func (w Watcher) Fire(t timer.Timer) event.Pending {
	f := &EvaluationRequested{Activity: t.Anchor, Record: t.Record, Trigger: t.Trigger, Origin: run.Timer, Slot: t.Due.UTC()}
	if w.date != nil {
		f.Date = t.From.UTC()
	}
	return event.Pending{Data: f}
}

// Cancels evaluates cancel_if on a version of the activity's record.
func (w Watcher) Cancels(ev Evaluation) (bool, error) {
	return ev.test("cancel_if", w.cancel, ev.scope(ev.Record))
}

// CancelsSince evaluates cancel_if for a firing that comes after its activity. The record is a later version, and prior is
// the record as the activity left it. An error cancels nothing.
func (w Watcher) CancelsSince(ev Evaluation) bool {
	ev.Before = ev.After()
	cancels, _ := w.Cancels(ev)
	return cancels && ev.Record != nil
}

// LooksUp reports whether the rules read other records.
func (w Watcher) LooksUp() bool {
	return w.uses.Lookups || w.cancel.Reads().Lookups || w.flow != nil && w.flow.Lookups
}

// FiringsCancelled records that a cancel_if has ended a record's earlier firings. Those in debounce windows have no run
// to cancel, and are dropped when their window closes.
type FiringsCancelled struct {
	Trigger string    `json:"trigger"`
	Record  event.Key `json:"record"`
}

func (*FiringsCancelled) Type() string { return "firings.cancelled" }

// About names the trigger whose cancel_if was true.
func (f *FiringsCancelled) About() (workflow, trigger string) { return "", f.Trigger }

// HasCancelIf reports whether the trigger has a cancel_if, without compiling it. A nil trigger has none.
func (t *Trigger) HasCancelIf() bool { return t != nil && t.sets("cancel_if") }

// Debounces reports whether the trigger has ever had a debounce.
func (t *Trigger) Debounces() bool { return t != nil && (t.sets("debounce") || t.Previous.Debounces()) }
