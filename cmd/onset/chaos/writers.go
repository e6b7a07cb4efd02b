package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/domain/event"
)

// change is one record's new data, which holds a unique number.
type change struct {
	number  int64
	id      string
	members string
	parts   []int64 // the firings that the change must cause
}

func (c change) json() string {
	return fmt.Sprintf(`{"id":%q,"n":%d,%s}`, c.id, c.number, c.members)
}

// writer is one client's stream of writes.
type writer struct {
	*tenant
	random *mathrand.Rand
}

// recordsEach is how many ids a type has, so that most changes are updates.
const recordsEach = 50_000

func (w writer) change(members string, parts ...int64) change {
	return change{w.serial.Add(1), fmt.Sprint(w.random.IntN(recordsEach)), members, parts}
}

func (w writer) sale() change {
	if w.random.IntN(10) == 0 {
		return w.change(`"total":0`, checker.NoRun)
	}
	return w.change(`"total":12.5`, 0)
}

// newSale creates a record, where sale mostly updates one.
func (w writer) newSale() change { return w.sale().ofNewRecord() }

func (c change) ofNewRecord() change {
	c.id = fmt.Sprint("new-", c.number)
	return c
}

func (w writer) order() change {
	parts := []int64{1, 2, 3, 4, 5}[:1+w.random.IntN(5)]
	return w.change(`"lines":`+strings.ReplaceAll(fmt.Sprint(parts), " ", ","), parts...)
}

func (w writer) alert() change { return w.change(`"urgent":true`, 0) }

func (w writer) some(most int, next func() change) []change {
	changes := make([]change, 1+w.random.IntN(most))
	for i := range changes {
		changes[i] = next()
	}
	return changes
}

// batch writes mostly sales, because the other types cost several times as much.
func (w writer) batch(ctx context.Context, most int) error {
	switch w.random.IntN(11) {
	case 0:
		return w.store(ctx, "order", w.some(most/5+1, w.order)...)
	case 1:
		return w.store(ctx, "alert", w.some(most/20+1, w.alert)...)
	case 2:
		return w.awaitClients(ctx, "payment", most/10+1)
	case 3, 4, 5:
		return w.feature(ctx, most/10+1)
	}
	return w.store(ctx, "sale", w.some(most, w.sale)...)
}

func (w writer) single(ctx context.Context) error {
	switch w.random.IntN(32) {
	case 0, 1:
		return w.store(ctx, "order", w.order())
	case 2, 3:
		return w.store(ctx, "alert", w.alert())
	case 4, 5:
		return w.awaitClients(ctx, "payment", 1)
	case 6, 7, 8:
		return w.call(ctx)
	case 9:
		return w.keepHead(ctx)
	case 10, 11:
		return w.store(ctx, "sale", w.some(100, w.newSale)...) // This causes a COPY even while the batch writers pause.
	case 12, 13:
		w.mockApp.publish(w.serial.Add(1))
		return nil
	case 14:
		return w.backfill(ctx, w.random.IntN(schedules))
	case 15, 16, 17, 18, 19:
		return w.store(ctx, "sale", w.sale())
	}
	return w.feature(ctx, 3)
}

const featureTurns = 8

// feature writes up to about most records for each of the features in turn.
func (w writer) feature(ctx context.Context, most int) error {
	switch turn := w.featureWrites.Add(1) % featureTurns; {
	case turn == 0:
		return w.erase(ctx)
	case turn%2 == 1 && w.hasLaterFeatures:
		return w.timed(ctx, most)
	case turn == 2 && w.hasLaterFeatures:
		return w.transact(ctx, most)
	}
	return w.limited(ctx, most/3+1)
}

// awaitClients writes records whose activities or runs wait for their clients, and then the clients.
func (w writer) awaitClients(ctx context.Context, of string, most int) error {
	records, clients := w.withClients(most)
	if err := w.store(ctx, of, records...); err != nil {
		return err
	}
	return w.store(ctx, "client", clients...)
}

// withClients returns some records, and the new client of each.
func (w writer) withClients(most int) (records, clients []change) {
	records = w.some(most, func() change {
		client := w.change(`"name":"someone"`)
		client.id = fmt.Sprint(client.number)
		clients = append(clients, client)
		record := w.change(`"client":"`+client.id+`"`, 0)
		record.id = client.id
		return record
	})
	return records, clients
}

func (w writer) store(ctx context.Context, of string, changes ...change) error {
	r := request{call: "PUT /v1/records/shop/" + of + "/" + changes[0].id, body: changes[0].json()}
	if len(changes) > 1 {
		lines := make([]string, len(changes))
		for i, c := range changes {
			lines[i] = c.json()
		}
		r = request{call: "POST /v1/records/shop/" + of, body: list(lines)}
	}
	a, err := w.once(ctx, r)
	if err == nil {
		w.acknowledged(of, changes, checker.PositionOf(a.Get("activity").Str))
	}
	return err
}

// acknowledged notes changes that the log must hold. The position is zero unless the reply named one.
func (w writer) acknowledged(of string, changes []change, position event.Position) {
	w.changes.Add(int64(len(changes)))
	w.observed.WithLock(func() {
		for _, c := range changes {
			w.observed.Changes[c.number] = position
			for _, part := range c.parts {
				w.observed.Expect(checker.Firing{Trigger: of, Number: c.number, Part: part}, 0)
			}
		}
	})
}

func (w writer) call(ctx context.Context) error {
	r, number := w.hook, w.serial.Add(1)
	r.body = fmt.Sprintf(`{"n":%d}`, number)
	a, err := w.once(ctx, r)
	if err == nil {
		w.observed.WithLock(func() {
			w.observed.Expect(checker.Firing{Trigger: "hook", Number: number}, checker.PositionOf(a.Get("id").Str))
		})
	}
	return err
}

// keepHead notes a hash that the log must still have at the end.
func (w writer) keepHead(ctx context.Context) error {
	head, err := w.do(ctx, "GET /v1/audit/head", "")
	if err == nil {
		w.observed.WithLock(func() { w.observed.Heads[head.Get("position").Int()] = head.Get("hash").Str })
	}
	return err
}

// once sends a write under one idempotency key until it is answered. Now and then it sends the write twice at the
// same time, like a client that timed out too early.
func (w writer) once(ctx context.Context, r request) (answer, error) {
	if r.once = rand.Text(); w.random.IntN(20) == 0 {
		return w.twice(ctx, r)
	}
	a, err := w.succeed(ctx, r)
	if err == nil && !a.maybeStored && a.header.Get("Idempotent-Replayed") != "" {
		w.observed.WithLock(func() {
			w.observed.Add(checker.WritesKept, "%s was stored by a try that was said to have stored nothing", r.call)
		})
	}
	return a, err
}

func (w writer) twice(ctx context.Context, r request) (answer, error) {
	var other errgroup.Group
	var second answer
	other.Go(func() (err error) {
		second, err = w.succeed(ctx, r)
		return err
	})
	first, err := w.succeed(ctx, r)
	if err = errors.Join(err, other.Wait()); err == nil && first.Raw != second.Raw {
		w.observed.WithLock(func() { w.observed.Add(checker.WritesKept, "one key got the answers %s and %s", first.Raw, second.Raw) })
	}
	return first, err
}
