package model_test

import (
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// dateGrace is how long ago a date that is written may have been due, and still fire.
const dateGrace = time.Minute

// timer is what the rules owe a sale at some time.
type timer struct {
	anchor    *activity
	from, due time.Time // from is the date, or when the conditions became true
	// These are set once its time has come.
	want, seen string
}

// timetable has the timers that follow from the writes and the edits, and those that the engine says it has.
type timetable struct {
	timers    map[string]*timer // by sale
	announced map[string]time.Time
	fired     []*timer // whose time has come, and that the engine has not evaluated yet
	wanted    map[string]int64
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// dateOf returns the time from which a date trigger counts for a version, if there is one.
func (r rules) dateOf(v *version) (time.Time, bool) {
	if r.timing == onChanged {
		return v.at, !v.deleted
	}
	return time.Unix(v.date, 0), !v.deleted && v.date > 0
}

// tick lets the timers fire whose time has come. It is called before each event, so the records are as they were then.
func (m *model) tick() {
	for _, id := range slices.Sorted(maps.Keys(m.timers)) {
		t := m.timers[id]
		if t.due.After(m.now) {
			continue
		}
		if delete(m.timers, id); !m.rules.disabled {
			then := m.visible()
			t.want, t.seen = m.rules.decision(then.sales[id], t.due.Sub(t.anchor.at), then), then.seenBy(m.rules, then.sales[id])
			m.fired = append(m.fired, t)
			m.wanted[t.want]++
		}
	}
}

// followWrite sets, moves or calls off a sale's timer. The activity is nil for a deletion.
func (m *model) followWrite(v *version, a *activity) {
	r := m.rules
	switch date, dated := r.dateOf(v); {
	case !r.hasTimers():
	case v.deleted, r.timing == lasting && !v.paid:
		delete(m.timers, v.id)
	case r.timing == lasting:
		if !r.disabled && a.isSelectedBy(r) {
			m.timers[v.id] = &timer{anchor: a, from: v.at, due: v.at.Add(r.period)}
		}
	case r.timing == onDate && a.prior != nil && a.prior.date == v.date:
	case r.disabled || !dated || date.Add(r.period).Before(v.at.Add(-dateGrace)):
		delete(m.timers, v.id)
	default:
		m.timers[v.id] = &timer{anchor: a, from: date, due: later(date.Add(r.period), v.at)}
	}
}

// followEdit moves the timers, and sets those of the dates that are still to come. A date that has had a run may go without.
func (m *model) followEdit(old rules) {
	r := m.rules
	if r.timing != old.timing {
		clear(m.timers)
	}
	for _, t := range m.timers {
		t.due = later(t.from.Add(r.period), m.now)
	}
	if !r.isDated() || r.disabled || old.made == r.made && !old.disabled && old.period == r.period {
		return
	}
	for id := range m.sales {
		a := m.latestOf(id)
		date, dated := r.dateOf(a.version)
		if m.timers[id] == nil && dated && !date.Add(r.period).Before(m.now) && !m.hasRun(&run{activity: a, date: date}, func(*run) bool { return true }) {
			m.timers[id] = &timer{anchor: a, from: date, due: date.Add(r.period)}
		}
	}
}

func (m *model) latestOf(id string) *activity {
	return pick(m.activities, 0, func(a *activity) bool { return a.sale.id == id })
}

// hasRun reports whether a run with the same cause as another matches.
func (m *model) hasRun(like *run, matches func(*run) bool) bool {
	return slices.ContainsFunc(m.runs, func(r *run) bool { return r.sharesCause(like) && matches(r) })
}

// seeTimer follows an entry that sets, moves or calls off a timer. A replay may set one that no write has set.
func (m *model) seeTimer(e exportLine) {
	a, origin, due := m.causeOf(e), e.Get("cause.origin").Str, e.Get("cause.slot").Time()
	if origin == "replay" && m.step.kind == bulkReplay {
		m.acted++
	}
	if e.kind != "activity.scheduled" {
		if e.Get("timer.was").Exists() {
			delete(m.announced, a.sale.id)
		}
		return
	}
	m.announced[a.sale.id] = due
	if origin == "replay" || origin == "sweep" || origin == "requeue" || origin == "timer" && m.timers[a.sale.id] == nil && m.rules.isDated() && due.After(m.now) && a == m.latestOf(a.sale.id) && m.step.isEdit() {
		from, owed := m.dueFrom(a)
		m.expect(owed && due.Equal(from.Add(m.rules.period)), wrongTimer, "a %s set one for %v at %s", origin, a.sale, due)
		m.timers[a.sale.id] = &timer{anchor: a, from: from, due: due}
	}
}

// dueFrom returns the time from which the rules count when an activity is replayed, and whether they owe it a firing.
func (m *model) dueFrom(a *activity) (time.Time, bool) {
	if m.rules.isDated() {
		return m.rules.dateOf(m.stored[a.sale.id])
	}
	for v := a.next; v != nil && v.at.Before(a.at.Add(m.rules.period)); v = v.next {
		if v.deleted || !v.paid {
			return a.at, false
		}
	}
	return a.at, a.isSelectedBy(m.rules)
}

// saleWhenDue returns the sale as it was when the rules should have fired for an activity.
func (m *model) saleWhenDue(a *activity) sale {
	if !m.rules.hasTimers() {
		return a.sale
	}
	from, _ := m.dueFrom(a)
	then := a.version
	for _, v := range m.versions {
		if due := from.Add(m.rules.period); v.id == a.sale.id && v.at.Before(due) && (v.next == nil || !v.next.at.Before(due)) && !v.deleted && !v.expired {
			then = v
		}
	}
	return then.sale
}

// seeFiring checks the evaluation of a timer whose time has come.
func (m *model) seeFiring(a *activity, e exportLine, status string) {
	due, reason := e.Get("cause.slot").Time(), e.Get("reason").Str
	i := slices.IndexFunc(m.fired, func(t *timer) bool { return t.anchor == a && t.due.Equal(due) })
	if m.expect(!due.After(m.now), firedEarly, "%v was due at %s", a.sale, due); i < 0 {
		m.expect(false, wrongTimer, "%v fired for %s, twice or without a timer", a.sale, due)
		return
	}
	t := m.fired[i]
	m.fired, a.seen = slices.Delete(m.fired, i, i+1), t.seen
	if reason == "already_ran" {
		m.expect(m.hasRun(&run{activity: a, date: t.from}, func(*run) bool { return true }), untrueReason, "the date of %v has had no run", a.sale)
	} else if reason != "cancel_if" {
		m.expect(status == t.want, dependsOnTiming, "%v is %s when due, and was to be %s", a.sale, status, t.want)
	}
}

// checkReplayedTime is for a replay or a sweep that starts a run for a trigger with timers.
func (m *model) checkReplayedTime(a *activity) {
	from, owed := m.dueFrom(a)
	m.expect(owed, notAllowed, "%v has no date, or did not last", a.sale)
	m.expect(!from.Add(m.rules.period).After(m.now), firedEarly, "%v was replayed", a.sale)
}

func (m *model) checkTimersAtRest() {
	for _, t := range m.fired {
		m.expect(m.erased[t.anchor.sale.id], timerLost, "%v was due at %s", t.anchor.sale, t.due)
	}
	for id := range m.stored {
		var due time.Time
		if t := m.timers[id]; t != nil {
			due = t.due
		}
		m.expect(due.Equal(m.announced[id]), wrongTimer, "%s is due at %s, and the log says %s", id, due, m.announced[id])
	}
}

// checkTimedBacktest compares a backtest of a trigger that was never edited with the timers that have fired.
func (m *model) checkTimedBacktest(report gjson.Result) {
	if m.edited || m.rules.disabled || m.rules.cancels || slices.ContainsFunc(m.activities, func(a *activity) bool { return a.repeats > 0 }) {
		return
	}
	for _, status := range []string{"discarded", "requeued"} {
		m.expect(report.Get(status).Int() == m.wanted[status], wrongBacktest, "it says %s %s, and not %d", report.Get(status), status, m.wanted[status])
	}
}
