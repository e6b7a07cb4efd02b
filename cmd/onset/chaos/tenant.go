package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/domain/event"
)

// Each tenant has this many schedules, each with a slot every minute. They are backfilled this far, so that even a
// short test has slots.
const (
	schedules  = 3
	backfilled = 20 * time.Minute
)

// tenant is a workspace with every kind of load, and what its clients saw.
type tenant struct {
	client
	name             string
	observed         *checker.Observations
	mockApp          *mockApp
	hook             request
	webhook          request
	firstSlot        time.Time
	serial           atomic.Int64 // numbers the tenant's changes, calls and items
	changes          atomic.Int64 // how many changes were acknowledged
	hasLaterFeatures bool

	// Each of these counts some kinds of write, so that those kinds take turns.
	featureWrites, timedWrites, limitedWrites, transactions atomic.Int64

	// The lock of observed guards these.
	people   []person
	erasures []string // the ids of their tasks
}

func newTenant(ctx context.Context, c *cluster, name string) (*tenant, error) {
	workspace, err := c.newWorkspace(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &tenant{client: workspace, name: name, observed: checker.NewObservations(), firstSlot: time.Now().Add(-backfilled).Truncate(time.Minute)}
	t.mockApp = newMockApp(t.observed)
	return t, errors.Join(
		t.publish(ctx, "work", workerStep),
		t.publish(ctx, "call", httpStep(t.mockApp.URL+"/steps", "2s"), workerStep),
		t.watch(ctx, "sale", "work", `"discard_if":"record.total == 0"`),
		t.watch(ctx, "order", "work", `"input":{"mode":"fanout","expression":"record.lines.map(l, {'part': l})"}`),
		t.watch(ctx, "payment", "work", `"requeue_if":"blank(lookup('shop/client', record.client))"`),
		t.watch(ctx, "alert", "call"),
		writer{tenant: t}.keepHead(ctx), // Only small commits are near this head, so its block must get merged.
		t.addFlowControl(ctx),
		t.addErasable(ctx),
		t.addHook(ctx),
		t.addSchedules(ctx),
		t.addFeed(ctx),
	)
}

// addLaterFeatures adds the features that came with storage format 2. No client may be running.
func (t *tenant) addLaterFeatures(ctx context.Context) error {
	t.hasLaterFeatures = true
	return errors.Join(t.addTimeRules(ctx), t.addTransactions(ctx))
}

func (t *tenant) addHook(ctx context.Context) error {
	saved, err := t.do(ctx, "PUT /v1/triggers/hook", `{"kind":"api","workflow":"call"}`)
	if err == nil {
		t.hook, err = callOf(saved)
	}
	return err
}

// callOf returns the request that calls a saved API trigger or webhook.
func callOf(saved answer) (request, error) {
	address, err := url.Parse(saved.Get("url").Str)
	if err != nil {
		return request{}, err
	}
	return request{call: "POST " + address.Path, token: saved.Get("token").Str}, nil
}

// addFeed saves an event trigger, and waits for its first poll, because the items of the first poll do not fire.
func (t *tenant) addFeed(ctx context.Context) error {
	if _, err := t.do(ctx, "PUT /v1/triggers/feed", `{"kind":"event","workflow":"work","provider":"json_api","event":"new_item",
		"interval":"1s","settings":{"url":"`+t.mockApp.URL+`/feed"}}`); err != nil {
		return err
	}
	return until(ctx, "the feed has been polled", func() (bool, error) {
		polls, err := t.do(ctx, "GET /v1/audit/export?type=source.advanced", "")
		return polls.Exists(), err
	})
}

func scheduleName(i int) string { return fmt.Sprint(checker.SchedulePrefix, i) }

func (t *tenant) addSchedules(ctx context.Context) error {
	_, err := t.do(ctx, "PATCH /v1/workspace", `{"min_schedule_interval":"1m"}`)
	for i := 0; i < schedules && err == nil; i++ {
		_, err = t.do(ctx, "PUT /v1/triggers/"+scheduleName(i), `{"kind":"schedule","workflow":"work","cron":"* * * * *","catch_up":"all"}`)
	}
	return err
}

// backfill backfills a schedule. It may be repeated any number of times, and never gives a slot a second run.
func (t *tenant) backfill(ctx context.Context, schedule int) error {
	_, err := t.do(ctx, "POST /v1/triggers/"+scheduleName(schedule)+"/backfill", `{"from":"`+t.firstSlot.Format(time.RFC3339)+`"}`)
	return err
}

// expectSlots backfills every schedule, and notes that each slot until now must have a run.
func (t *tenant) expectSlots(ctx context.Context) error {
	for i := range schedules {
		if err := t.backfill(ctx, i); err != nil {
			return err
		}
	}
	t.observed.WithLock(func() {
		t.observed.LastSlot = time.Now()
		maps.DeleteFunc(t.observed.Worked, func(_ event.Position, slot int64) bool { return t.observed.IsLate(time.Unix(slot, 0)) })
		for slot := t.firstSlot; !t.observed.IsLate(slot); slot = slot.Add(time.Minute) {
			for i := range schedules {
				t.observed.Expect(checker.Firing{Trigger: scheduleName(i), Number: slot.Unix()}, 0)
			}
		}
	})
	return nil
}

// drain returns when every expected run has reached a worker. It also returns if there is no more progress, and
// the checker then reports what is missing.
func (t *tenant) drain(ctx context.Context) error {
	passed, err := t.countPassedDates(ctx)
	if err != nil {
		return err
	}
	for before, done := -1, false; !done && ctx.Err() == nil; {
		worked := 0
		_ = until(ctx, "more runs are worked", func() (bool, error) {
			t.observed.WithLock(func() { worked, done = len(t.observed.Worked), len(t.observed.Worked)+passed >= t.observed.Runs })
			return done || worked > before, nil
		})
		if !done && worked == before {
			fmt.Printf("%s waits no longer for its runs: %d have reached a worker, of %d.\n", t.name, worked, t.observed.Runs-passed)
			break
		}
		before = worked
	}
	for i := range schedules {
		if _, err := t.do(ctx, "POST /v1/triggers/"+scheduleName(i)+"/disable", ""); err != nil {
			return err
		}
	}
	return t.awaitRunsFinished(ctx)
}

// awaitRunsFinished waits a limited time for the unfinished runs. The checker reports any that remain.
func (t *tenant) awaitRunsFinished(ctx context.Context) error {
	_ = until(ctx, "every run has finished", func() (bool, error) {
		queued, _ := t.do(ctx, "GET /v1/runs?limit=1&status=queued", "")
		running, _ := t.do(ctx, "GET /v1/runs?limit=1&status=running", "")
		return queued.Get("items.#").Int()+running.Get("items.#").Int() == 0, nil
	})
	return ctx.Err()
}
