package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

const claimWork = `{"queue":"work","max":1000,"wait":"2s","lease":"5s"}`

// worker claims and completes runs. Now and then it abandons what it has claimed, or extends its leases.
type worker struct {
	*tenant
	random *rand.Rand
	takes  time.Duration // how long the worker takes for each claim
}

// claim claims some runs, and notes their leases.
func (w worker) claim(ctx context.Context, body string) ([]gjson.Result, error) {
	claimed, err := w.succeed(ctx, request{call: "POST /v1/runs/claim", body: body})
	items := claimed.Get("items").Array()
	w.observed.WithLock(func() {
		for _, item := range items {
			run, trigger := checker.PositionOf(item.Get("run").Str), item.Get("trigger").Str
			w.observed.Handed(checker.PositionOf(item.Get("lease").Str), run, item.Get("attempt").Int(), trigger, checker.SlotOf(trigger, item))
		}
	})
	return items, err
}

func (w worker) work(ctx context.Context) error {
	items, err := w.claim(ctx, claimWork)
	if err != nil || len(items) == 0 {
		return err
	}
	switch wakeup.Sleep(ctx, w.takes); w.random.IntN(100) {
	case 0:
		return nil
	case 1, 2:
		if _, err := w.sendForLeases(ctx, "POST /v1/runs/extend", `{"lease":"5s","leases":`+leaseList(items, "")+`}`); err != nil {
			return err
		}
	}
	return w.complete(ctx, items)
}

func (w worker) complete(ctx context.Context, items []gjson.Result) error {
	receipt, err := w.sendForLeases(ctx, "POST /v1/runs/complete", `{"results":`+leaseList(items, `,"status":"succeeded"`)+`}`)
	if err != nil || receipt.status == http.StatusConflict {
		return err
	}
	refused := map[event.Position]bool{}
	for _, lease := range receipt.Get("refused.#.lease").Array() {
		refused[checker.PositionOf(lease.Str)] = true
	}
	w.observed.WithLock(func() {
		for _, item := range items {
			if lease := checker.PositionOf(item.Get("lease").Str); !refused[lease] {
				w.observed.Accepted[lease] = true
			}
		}
	})
	return nil
}

// sendForLeases sends a request about leases. It is not an error if all the leases have gone to other workers.
func (w worker) sendForLeases(ctx context.Context, call, body string) (answer, error) {
	a, err := w.retry(ctx, request{call: call, body: body})
	if err == nil && a.status != http.StatusOK && a.Get("code").Str != "stale_lease" {
		err = fmt.Errorf("%s was answered with %d %.300s", call, a.status, a.Raw)
	}
	return a, err
}

func leaseList(items []gjson.Result, members string) string {
	entries := make([]string, len(items))
	for i, item := range items {
		entries[i] = `{"run":` + item.Get("run").Raw + `,"lease":` + item.Get("lease").Raw + members + "}"
	}
	return list(entries)
}
