package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/domain/event"
)

// person is a record that may be erased.
type person struct {
	id       string
	versions map[event.Position]int64 // the number of each change
}

func (t *tenant) addErasable(ctx context.Context) error {
	return t.watch(ctx, checker.Erasable, "work", `"input":{"mode":"once","expression":"{'name': record.name}"}`)
}

// addPerson writes two versions of a new record. They go in separate requests, whose replies have their positions.
func (w writer) addPerson(ctx context.Context) error {
	p := person{fmt.Sprint(w.serial.Add(1)), map[event.Position]int64{}}
	for range 2 {
		c := w.change(`"name":"someone"`, 0)
		c.id = p.id
		if err := w.store(ctx, checker.Erasable, c); err != nil {
			return err
		}
		w.observed.WithLock(func() { p.versions[w.observed.Changes[c.number]] = c.number })
	}
	w.observed.WithLock(func() { w.people = append(w.people, p) })
	return nil
}

// erase adds two people, and erases one. That is either the newest, whose runs may be under way, or any other, whose
// blocks may have been merged.
func (w writer) erase(ctx context.Context) error {
	for range 2 {
		if err := w.addPerson(ctx); err != nil {
			return err
		}
	}
	var p person
	w.observed.WithLock(func() {
		i := max(w.random.IntN(len(w.people)), w.random.IntN(2)*(len(w.people)-1))
		p = w.people[i]
		w.people = slices.Delete(w.people, i, i+1)
	})
	record := "/v1/records/shop/" + checker.Erasable + "/" + p.id
	started, err := w.once(ctx, request{call: "POST " + record + "/erase"})
	if err != nil {
		return err
	}
	again, err := w.once(ctx, request{call: "PUT " + record, body: w.change(`"name":"someone"`).json()})
	w.observed.WithLock(func() {
		w.erasures = append(w.erasures, started.Get("task").Str)
		for position, number := range p.versions {
			w.observed.Erased[position] = number
		}
		if err == nil && again.Get("change").Str != "suppressed" {
			w.observed.Add(checker.ErasedGone, "a write to the erased %s was answered with %s", record, again.Raw)
		}
	})
	return err
}

// awaitErasures waits until the task of each erasure is done.
func (t *tenant) awaitErasures(ctx context.Context) error {
	for _, id := range t.erasures {
		if err := until(ctx, "the erasure "+id+" is done", func() (bool, error) {
			task, err := t.do(ctx, "GET /v1/tasks/"+id, "")
			return task.Get("status").Str == "done", err
		}); err != nil {
			return err
		}
	}
	return nil
}
