package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"
)

// Each tenant has so many schedules, each with a slot every minute, and has them
// backfilled so far, so that even a short run has slots.
const (
	schedules  = 3
	backfilled = 20 * time.Minute
)

// tenant is a workspace with every kind of load, and what its clients saw.
type tenant struct {
	client
	name      string
	record    *record
	outside   *outside
	hook      request
	firstSlot time.Time
	serial    atomic.Int64 // numbers its changes, calls and items
	changes   atomic.Int64 // that were answered
}

func newTenant(ctx context.Context, c *cluster, name string) (*tenant, error) {
	workspace, err := c.newWorkspace(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &tenant{client: workspace, name: name, record: newRecord(), firstSlot: time.Now().Add(-backfilled).Truncate(time.Minute)}
	t.outside = newOutside(t.record)
	return t, errors.Join(
		t.publish(ctx, "work", workerStep),
		t.publish(ctx, "call", httpStep(t.outside.URL+"/steps", "2s"), workerStep),
		t.watch(ctx, "sale", "work", `"discard_if":"record.total == 0"`),
		t.watch(ctx, "order", "work", `"input":{"mode":"fanout","expression":"record.lines.map(l, {'part': l})"}`),
		t.watch(ctx, "payment", "work", `"requeue_if":"blank(lookup('shop/client', record.client))"`),
		t.watch(ctx, "alert", "call"),
		t.addHook(ctx),
		t.addSchedules(ctx),
		t.addFeed(ctx),
	)
}

func (t *tenant) addHook(ctx context.Context) error {
	saved, err := t.do(ctx, "PUT /v1/triggers/hook", `{"kind":"api","workflow":"call"}`)
	if err != nil {
		return err
	}
	address, err := url.Parse(saved.Get("url").Str)
	if err == nil {
		t.hook = request{call: "POST " + address.Path, token: saved.Get("token").Str}
	}
	return err
}

// addFeed waits for the first poll, as what that finds does not fire.
func (t *tenant) addFeed(ctx context.Context) error {
	if _, err := t.do(ctx, "PUT /v1/triggers/feed", `{"kind":"event","workflow":"work","provider":"json_api","event":"new_item",
		"interval":"1s","settings":{"url":"`+t.outside.URL+`/feed"}}`); err != nil {
		return err
	}
	return until(ctx, "the feed has been polled", func() (bool, error) {
		polls, err := t.do(ctx, "GET /v1/audit/export?type=source.advanced", "")
		return polls.Exists(), err
	})
}

func scheduleName(i int) string { return fmt.Sprint("minutely-", i) }

func (t *tenant) addSchedules(ctx context.Context) error {
	_, err := t.do(ctx, "PATCH /v1/workspace", `{"min_schedule_interval":"1m"}`)
	for i := 0; i < schedules && err == nil; i++ {
		_, err = t.do(ctx, "PUT /v1/triggers/"+scheduleName(i), `{"kind":"schedule","workflow":"work","cron":"* * * * *","catch_up":"all"}`)
	}
	return err
}

// backfill may be asked for any number of times, and gives no slot a second run.
func (t *tenant) backfill(ctx context.Context, schedule int) error {
	_, err := t.do(ctx, "POST /v1/triggers/"+scheduleName(schedule)+"/backfill", `{"from":"`+t.firstSlot.Format(time.RFC3339)+`"}`)
	return err
}

// closeBooks says that each slot so far is owed its run.
func (t *tenant) closeBooks(ctx context.Context) error {
	for i := range schedules {
		if err := t.backfill(ctx, i); err != nil {
			return err
		}
	}
	t.record.note(func() {
		t.record.lastSlot = time.Now()
		for slot := t.firstSlot; !t.record.isLate(slot); slot = slot.Add(time.Minute) {
			for i := range schedules {
				t.record.owe(firing{trigger: scheduleName(i), number: slot.Unix()}, 0)
			}
		}
	})
	return nil
}

// drain returns once all that is owed has been worked off. If that stops getting
// nearer it returns too, and the checker says what is missing.
func (t *tenant) drain(ctx context.Context) error {
	for before, done := -1, false; !done && ctx.Err() == nil; {
		worked := 0
		_ = until(ctx, "more runs are worked", func() (bool, error) {
			t.record.note(func() { worked, done = len(t.record.worked), len(t.record.worked) >= t.record.runs })
			return done || worked > before, nil
		})
		done, before = done || worked == before, worked
	}
	for i := range schedules {
		if _, err := t.do(ctx, "POST /v1/triggers/"+scheduleName(i)+"/disable", ""); err != nil {
			return err
		}
	}
	return t.settle(ctx)
}

// settle gives the unfinished runs their time. The checker names any that remain.
func (t *tenant) settle(ctx context.Context) error {
	_ = until(ctx, "every run has finished", func() (bool, error) {
		queued, _ := t.do(ctx, "GET /v1/runs?limit=1&status=queued", "")
		running, _ := t.do(ctx, "GET /v1/runs?limit=1&status=running", "")
		return queued.Get("items.#").Int()+running.Get("items.#").Int() == 0, nil
	})
	return ctx.Err()
}
