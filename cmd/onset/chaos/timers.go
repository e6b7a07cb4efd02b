package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

// addTimeRules saves a trigger for each rule about time.
func (t *tenant) addTimeRules(ctx context.Context) error {
	period := `"` + checker.TimerPeriod.String() + `"`
	err := errors.Join(
		t.publish(ctx, "nap", `{"id":"nap","kind":"sleep","for":"1d"}`),
		t.publish(ctx, "pause", `{"id":"nap","kind":"sleep","for":`+period+`}`, `{"id":"client","kind":"wait","until":"lookup('shop/client', record.client) != null"}`,
			`{"id":"ask","kind":"approval","continue":true,"timeout":`+period+`}`, workerStep),
		t.watch(ctx, "invoice", "work", `"when":{"conditions":[{"field":"open","op":"is","value":true}],"for":`+period+`}`),
		t.watch(ctx, "failure", "work", `"count":{"key":"record.pair","at_least":2,"within":"1h"}`),
		t.watch(ctx, "cart", "nap", `"on":["created"]`, `"cancel_if":"record.bought"`, fmt.Sprintf(`"input":{"mode":"once","expression":"{'part': %d}"}`, checker.Cancelled)),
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
			return w.change(fmt.Sprint(`"due":`, time.Now().Add(checker.TimerPeriod).UnixMilli()), 0)
		})
	case 1:
		return w.twoVersions(ctx, "cart", most, func() change { return w.change(`"bought":false`, checker.Cancelled) }, func() change { return w.change(`"bought":true`) })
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
		first.parts = []int64{checker.NoRun}
	}
	return first, second
}

// failures returns two changes that complete a count.
func (w writer) failures() (first, second change) {
	pair := fmt.Sprint(`"pair":`, w.serial.Add(1))
	return w.change(pair, checker.NoRun).ofNewRecord(), w.change(pair, 0).ofNewRecord()
}

func (w writer) delay(ctx context.Context) error {
	number := w.serial.Add(1)
	a, err := w.once(ctx, request{call: "POST /v1/workflows/work/run", body: fmt.Sprintf(`{"delay":%q,"input":{"n":%d}}`, checker.TimerPeriod, number)})
	if err == nil {
		w.observed.WithLock(func() { w.observed.Expect(checker.Firing{Number: number}, checker.PositionOf(a.Get("id").Str)) })
	}
	return err
}

// countPassedDates counts the dates that were long past when they were stored, and so have no run to wait for.
func (t *tenant) countPassedDates(ctx context.Context) (int, error) {
	if err := t.catchUp(ctx); err != nil {
		return 0, err
	}
	skips, err := t.succeed(ctx, request{call: "GET /v1/audit/export?type=activity.skipped&trigger=renewal", limit: waitTimeout})
	return strings.Count(skips.body, `"date_passed"`), err
}
