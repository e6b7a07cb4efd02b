// Package timer decides when a trigger's timer for a record is due, and what a change of the record or an edit of the
// trigger does to it. The engine and backtests share these decisions.
package timer

import (
	"fmt"
	"strconv"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
)

// Shortest is the least that a timer can be set to wait.
const Shortest = time.Second

// grace is how far in the past a date may be due and still fire. A program that writes "now" needs that.
const grace = time.Minute

// Timer is the one timer that a trigger has for a record.
type Timer struct {
	Record  event.Key
	Trigger string
	Rule    event.Key // the ID of the rule that set it
	Anchor  event.ID  // the change of the record that set it, which becomes the cause of its run
	// From is when the conditions became true, or the Date of an Occurrence.
	From time.Time
	Due  time.Time
	Set  event.Position // of the event that last set it
}

// Rule says when a trigger's timers are due. It has either For or Date.
type Rule struct {
	// ID is the same for the states of a trigger that would set the same timers.
	ID         event.Key
	Enabled    bool
	For        time.Duration
	Conditions *rules.Conditions
	Date       *Date
}

// Version is a record as one of its changes left it.
type Version struct {
	ID      event.ID
	At      time.Time
	Created time.Time // needed only for FirstStored
	Data    data.JSON // nil if the record is deleted
}

// Change is a stored write to a record.
type Change struct {
	Version
	Before data.JSON // nil for a new record
	// Quiet says that the write fires nothing by itself, as an import does not.
	Quiet bool
	// Selected says that the trigger's `on` and apply_from select the write.
	Selected bool
}

// Step is what to do with a record's timer. With a Due and no Reason it sets the timer. Otherwise it leaves the record
// without one, and says why.
type Step struct {
	Anchor    event.ID
	From, Due time.Time
	Reason    reason.Code
	Error     string // why the date cannot be read
	// Silent says that the step is worth an entry only if it calls off a timer.
	Silent bool
}

// Sets reports whether the step sets a timer.
func (s Step) Sets() bool { return s.Reason == "" && s.Error == "" }

// CallOff returns the step that removes a timer.
func CallOff(why reason.Code) Step { return Step{Reason: why, Silent: true} }

// Begins reports whether a change starts the clock of a rule with For. Only a change that finds the conditions false
// does, so that other edits do not restart it.
func (r Rule) Begins(before, after data.JSON) bool { return r.holds(after) && !r.holds(before) }

func (r Rule) holds(record data.JSON) bool { return record != nil && r.Conditions.Hold(record) }

// Follow returns what a change does to its record's timer, if anything. The result does not depend on the timer, so it
// can be worked out before the timer is read.
func (r Rule) Follow(c Change) (_ Step, matters bool) {
	switch {
	case c.Data == nil:
		return CallOff(reason.RecordIsDeleted), true
	case r.Date != nil:
		return r.followDate(c)
	case !r.holds(c.Data):
		return CallOff(reason.ConditionsOutdated), r.holds(c.Before)
	}
	return Step{Anchor: c.ID, From: c.At, Due: times.RoundUp(c.At.Add(r.For))}, r.Enabled && c.Selected && !c.Quiet && !r.holds(c.Before)
}

func (r Rule) followDate(c Change) (_ Step, matters bool) {
	switch {
	case c.Before != nil && !r.Date.moves(c):
		return Step{}, false
	case !r.Enabled:
		return CallOff(reason.TriggerIsDisabled), true
	case c.Quiet:
		return r.Arm(c.Version, c.At), true
	}
	step := r.Arm(c.Version, c.At.Add(-grace))
	if step.Silent = step.Silent && step.Reason != reason.DatePassed; step.Sets() {
		step.Due = times.Later(step.Due, c.At)
	}
	return step, true
}

// moves reports whether an update changes the date. Another spelling of the same date does not.
func (d *Date) moves(c Change) bool {
	if d.IsStamp() {
		return d.Field == LastChanged
	}
	was, is := d.path.In(c.Before), d.path.In(c.Data)
	if was.Raw == is.Raw {
		return false
	}
	before, _ := d.fromText(was.String())
	after, _ := d.fromText(is.String())
	return !after.found || before != after
}

// Arm returns the step for the first occurrence of a record's date that is not due before a time.
func (r Rule) Arm(record Version, from time.Time) Step {
	v, err := r.Date.valueIn(record)
	if err != nil {
		return Step{Anchor: record.ID, Error: err.Error()}
	} else if !v.found {
		return CallOff(reason.DateCleared)
	}
	o := r.Date.after(v, r.Date.yearsUntil(v, from))
	if o.Due.Before(from) {
		return Step{Anchor: record.ID, From: o.Date, Due: o.Due, Reason: reason.DatePassed, Silent: true}
	}
	return Step{Anchor: record.ID, From: o.Date, Due: o.Due}
}

// Repeats reports whether a timer that has fired is followed by another.
func (r Rule) Repeats() bool { return r.Date != nil && r.Date.Repeat != "" }

// IsRelative reports whether the timers count from a time at which Onset stored something.
func (r Rule) IsRelative() bool { return r.Date == nil || r.Date.IsStamp() && !r.Repeats() }

// Revise returns what becomes of a timer that an earlier rule of the same kind set, given when the trigger was edited. A
// timer that the edit has made overdue is due at the time of the edit, so that its firing is not lost.
func (r Rule) Revise(t Timer, record Version, edited time.Time) Step {
	switch {
	case record.Data == nil:
		return CallOff(reason.RecordIsDeleted)
	case r.Date == nil && !r.holds(record.Data):
		return CallOff(reason.ConditionsOutdated)
	case r.Date == nil:
		return Step{Anchor: t.Anchor, From: t.From, Due: times.Later(times.RoundUp(t.From.Add(r.For)), edited)}
	}
	if v, _ := r.Date.valueIn(record); v.found && (r.Repeats() || t.From.Year() == v.Year()) {
		if o := r.Date.after(v, t.From.Year()-v.Year()); o.Date.Equal(t.From) {
			return Step{Anchor: t.Anchor, From: o.Date, Due: times.Later(o.Due, edited)}
		}
	}
	return r.Arm(record, edited)
}

// Signature returns the parts of a rule that its timers depend on.
func (r Rule) Signature(when *rules.When) []string {
	if d := r.Date; d != nil {
		return []string{"date", d.Field, fmt.Sprint(d.days, d.exact, d.Time != "", d.clock), d.Timezone, d.Repeat}
	}
	return []string{"for", string(data.Encode(when))}
}

// KeyOf identifies the timer of a trigger for a record. It begins like the record's key, so that a record's timers are
// neighbours in their table.
func KeyOf(record event.Key, trigger string) event.Key {
	name := event.PlainKey(trigger)
	copy(record[RecordPrefix:], name[:])
	return record
}

// RecordPrefix is how many bytes of a timer's key come from its record's key.
const RecordPrefix = 10

// DateKey identifies an Occurrence for a trigger and a record.
func DateKey(record event.Key, trigger string, date time.Time) event.Key {
	return event.PlainKey(string(record[:]), trigger, strconv.FormatInt(date.UnixMicro(), 10))
}
