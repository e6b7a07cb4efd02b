package model_test

import (
	"fmt"
	"slices"
	"time"
)

// tally is a count that was reached.
type tally struct {
	members []*activity
	by      *activity // that stands for its firing
}

// counter tells apart what the rules count together.
func (r rules) counter(client string) string { return fmt.Sprint(r.made, r.when, r.discard, client) }

func (m *model) activityAt(position int64) *activity {
	return m.activities[slices.IndexFunc(m.activities, func(a *activity) bool { return a.position == position })]
}

// seeReached notes a count for the outcome that follows. A count whose record was erased passes to its latest member.
func (m *model) seeReached(e exportLine) {
	t := &tally{by: m.activityAt(e.Get("activity").Int())}
	for _, position := range e.Get("members").Array() {
		t.members = append(t.members, m.activityAt(position.Int()))
	}
	old := t.by.tally
	if old == nil {
		m.reached = t
		return
	}
	m.expect(t.by == m.heirOf(old) && t.by != old.by, countedTwice, "%v took over a count", t.by.sale)
	for key, by := range m.evaluated {
		if key.activity == old.by {
			m.evaluated[evaluation{t.by, key.version}] = by
		}
	}
	old.by, t.by.repeats = t.by, max(t.by.repeats, old.by.repeats)
}

// heirOf returns the activity that is to stand for a count's firing, or nil.
func (m *model) heirOf(t *tally) *activity {
	if !m.erased[t.by.sale.id] {
		return t.by
	}
	return pick(t.members, 0, func(a *activity) bool { return !m.erased[a.sale.id] })
}

// seeCounted checks an activity that has passed the rules of a trigger that counts.
func (m *model) seeCounted(a *activity, by rules, origin string, fires bool) {
	counter, reached := by.counter(m.sales[a.sale.id].client), m.reached
	if origin == "live" {
		counter = by.counter(a.client)
		a.countedLive = counter
	}
	a.counters, m.reached = append(a.counters, counter), nil
	switch {
	case reached != nil:
		m.checkReached(reached, by, counter)
	case fires:
		m.expect(a.tally != nil && a.tally.by == a, notAllowed, "%v fired, and has completed no count", a.sale)
	case origin == "live":
		others := slices.DeleteFunc(slices.Clone(m.activities), func(other *activity) bool {
			return other.countedLive != counter || other.tally != nil || m.erased[other.sale.id] || a.at.Sub(other.at) >= m.narrowest
		})
		m.expect(len(others) < by.atLeast, countLost, "%v is one of %d", a.sale, len(others))
	}
}

func (m *model) checkReached(t *tally, by rules, counter string) {
	span := t.members[len(t.members)-1].at.Sub(t.members[0].at)
	m.expect(len(t.members) == by.atLeast && span < by.period && slices.Contains(t.members, t.by), notAllowed, "%v fired with %d in %s", t.by.sale, len(t.members), span)
	for _, a := range t.members {
		m.expect(a.tally == nil, countedTwice, "%v", a.sale)
		m.expect(slices.Contains(a.counters, counter) && !m.erased[a.sale.id], notAllowed, "%v does not count for %v", a.sale, t.by.sale)
		a.tally = t
	}
}

// checkNoCountIsOwed looks at the activities that pass the rules and have been part of no firing.
func (m *model) checkNoCountIsOwed(left []*activity) {
	times := map[string][]time.Time{}
	for _, a := range left {
		client := m.sales[a.sale.id].client
		times[client] = append(times[client], a.at)
		if n := len(times[client]); n >= m.rules.atLeast {
			m.expect(a.at.Sub(times[client][n-m.rules.atLeast]) >= m.rules.period, stillOwed, "%v completes a count", a.sale)
		}
	}
}
