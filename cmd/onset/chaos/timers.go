package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// timerPeriod is how long the load's timers, sleeps and delays last.
const timerPeriod = 2 * time.Second

// addTimeRules saves a trigger for each rule about time.
func (t *tenant) addTimeRules(ctx context.Context) error {
	period := `"` + timerPeriod.String() + `"`
	err := errors.Join(
		t.publish(ctx, "nap", `{"id":"nap","kind":"sleep","for":"1d"}`),
		t.publish(ctx, "pause", `{"id":"nap","kind":"sleep","for":`+period+`}`, `{"id":"client","kind":"wait","until":"lookup('shop/client', record.client) != null"}`,
			`{"id":"ask","kind":"approval","continue":true,"timeout":`+period+`}`, workerStep),
		t.watch(ctx, "invoice", "work", `"when":{"conditions":[{"field":"open","op":"is","value":true}],"for":`+period+`}`),
		t.watch(ctx, "failure", "work", `"count":{"key":"record.pair","at_least":2,"within":"1h"}`),
		t.watch(ctx, "cart", "nap", `"on":["created"]`, `"cancel_if":"record.bought"`, fmt.Sprintf(`"input":{"mode":"once","expression":"{'part': %d}"}`, cancelled)),
		t.watch(ctx, "trial", "pause"),
	)
	if err == nil {
		_, err = t.do(ctx, "PUT /v1/triggers/renewal", `{"kind":"date","connection":"shop","type":"renewal","workflow":"work","field":"due"}`)
	}
	return err
}

// timed writes up to most records for each of the rules about time in turn.
func (w writer) timed(ctx context.Context, most int) error {
	switch w.timedWrites.Add(1) % 6 {
	case 0:
		return w.twoVersions(ctx, "renewal", most, func() change { return w.change(`"due":"2999-01-01"`) }, func() change {
			return w.change(fmt.Sprint(`"due":`, time.Now().Add(timerPeriod).UnixMilli()), 0)
		})
	case 1:
		return w.twoVersions(ctx, "cart", most, func() change { return w.change(`"bought":false`, cancelled) }, func() change { return w.change(`"bought":true`) })
	case 2:
		return w.store(ctx, "invoice", w.pairs(most, w.invoices)...)
	case 3:
		return w.store(ctx, "failure", w.pairs(most, w.failures)...)
	case 4:
		return w.awaitClients(ctx, "trial", most)
	}
	return w.delay(ctx)
}

// twoVersions creates some records, and then changes each in another request.
func (w writer) twoVersions(ctx context.Context, of string, most int, first, second func() change) error {
	changes := w.some(most, func() change { return first().ofNewRecord() })
	if err := w.store(ctx, of, changes...); err != nil {
		return err
	}
	for i, created := range changes {
		changes[i] = second()
		changes[i].id = created.id
	}
	return w.store(ctx, of, changes...)
}

func (w writer) pairs(most int, pair func() (first, second change)) (changes []change) {
	for range 1 + w.random.IntN(most) {
		first, second := pair()
		changes = append(changes, first, second)
	}
	return changes
}

// invoices returns an open invoice, and a change of it that either calls its timer off or leaves that alone.
func (w writer) invoices() (first, second change) {
	stays := w.random.IntN(2) == 0
	first, second = w.change(`"open":true`).ofNewRecord(), w.change(fmt.Sprint(`"open":`, stays))
	if second.id = first.id; stays {
		first.parts = []int64{0}
	} else {
		first.parts = []int64{noRun}
	}
	return first, second
}

// failures returns two changes that complete a count.
func (w writer) failures() (first, second change) {
	pair := fmt.Sprint(`"pair":`, w.serial.Add(1))
	return w.change(pair, noRun).ofNewRecord(), w.change(pair, 0).ofNewRecord()
}

func (w writer) delay(ctx context.Context) error {
	number := w.serial.Add(1)
	a, err := w.once(ctx, request{call: "POST /v1/workflows/work/run", body: fmt.Sprintf(`{"delay":%q,"input":{"n":%d}}`, timerPeriod, number)})
	if err == nil {
		w.observed.withLock(func() { w.observed.expect(firing{number: number}, positionOf(a.Get("id").Str)) })
	}
	return err
}

// noteDue works out, from a change alone, when its timer is due.
func (c *checker) noteDue(e exportLine) {
	switch e.facts.Get("type").Str {
	case "renewal":
		c.due[e.position] = time.UnixMilli(e.payload.Get("data.due").Int())
	case "invoice":
		c.due[e.position] = e.at().Add(timerPeriod)
	}
}

// checkDue reports an event that came before a time.
func (c *checker) checkDue(e exportLine, due time.Time) {
	if e.at().Before(due) {
		c.findings.add(neverEarly, "position %d is %s early: %s", e.position, due.Sub(e.at()), e.facts.Raw)
	}
}

// skipped accepts the timers that the load calls off, and a date whose write the faults held up for over a minute.
func (c *checker) skipped(e exportLine) (expected bool) {
	switch e.facts.Get("trigger").Str + " " + e.facts.Get("reason").Str {
	case "invoice conditions_no_longer_hold":
		c.fired(e, noRun)
	case "renewal date_passed":
		c.checkDue(e, e.facts.Get("cause.slot").Time().Add(time.Minute))
		c.fired(e, 0)
	default:
		return false
	}
	return true
}

// isWaitEnding reports whether an event ends a step that no worker or receiver carries out, or a run at such a step.
func isWaitEnding(e exportLine) bool {
	workflow := e.facts.Get("workflow").Str
	return workflow == "nap" || workflow == "pause" && e.line.Get("type").Str == "step.finished"
}

// waited checks the end of such a step. The load cancels only the runs that sleep for a day.
func (c *checker) waited(current *lease, e exportLine) {
	if e.facts.Get("workflow").Str != "nap" {
		c.checkDue(e, current.notBefore)
	} else if e.facts.Get("reason").Str != "cancel_if" {
		c.findings.add(neverEarly, "position %d ends a sleep of a day: %s", e.position, e.facts.Raw)
	}
	*current = lease{}
}
