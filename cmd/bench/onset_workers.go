package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/onset-engine/onset/cmd/bench/progress"
)

const pullWorkers = 3

var claimRequest = post("/v1/runs/claim", []byte(`{"queue":"invoice","max":2000,"wait":"1s","lease":"60s"}`))

// workers pull Onset's runs and complete them at once.
type workers struct {
	client client
	group  *errgroup.Group
	// alive ends, with the cause, when a worker fails.
	alive     context.Context
	stopping  atomic.Bool
	countOnly atomic.Bool // the claims are not kept, which saves memory
	pickup    progress.Pickup
	completed progress.Tally
	claims    [pullWorkers][]claim
}

// A claim keeps its fields as raw JSON, ready to be sent back.
type claim struct {
	item, run, lease, input string
	at                      time.Time // when the worker got it
	completed               time.Time // when its result was accepted
}

func startWorkers(ctx context.Context, c client) *workers {
	w := &workers{client: c, pickup: progress.NewPickup()}
	w.group, w.alive = errgroup.WithContext(ctx)
	for i := range w.claims {
		w.group.Go(func() error {
			for w.alive.Err() == nil && !w.stopping.Load() {
				claims, err := w.work()
				if err != nil {
					return err
				}
				if !w.countOnly.Load() {
					w.claims[i] = append(w.claims[i], claims...)
				}
			}
			return nil
		})
	}
	return w
}

func (w *workers) work() ([]claim, error) {
	reply, err := w.client.do(claimRequest)
	if err != nil {
		return nil, err
	}
	claims := parseClaims(reply, time.Now())
	if len(claims) == 0 {
		return nil, nil
	}
	w.pickup.Note()
	return claims, w.complete(claims)
}

func (w *workers) complete(claims []claim) error {
	reply, err := w.client.do(post("/v1/runs/complete", successes(claims)))
	if err != nil {
		return err
	}
	if int(gjson.Get(reply, "accepted").Int()) != len(claims) {
		return fmt.Errorf("completing %d runs answered %.500s", len(claims), reply)
	}
	now := time.Now()
	for i := range claims {
		claims[i].completed = now
	}
	w.completed.Add(len(claims))
	return nil
}

// stop waits for the claims in flight.
func (w *workers) stop() error {
	w.stopping.Store(true)
	return w.group.Wait()
}

// claimed may be called only after stop.
func (w *workers) claimed() []claim { return slices.Concat(w.claims[:]...) }

func parseClaims(reply string, at time.Time) (claims []claim) {
	gjson.Get(reply, "items").ForEach(func(_, item gjson.Result) bool {
		claims = append(claims, claim{item: item.Raw, run: item.Get("run").Raw, lease: item.Get("lease").Raw, input: item.Get("input").Raw, at: at})
		return true
	})
	return claims
}

func successes(claims []claim) []byte {
	results := make([]string, len(claims))
	for i, c := range claims {
		results[i] = `{"run":` + c.run + `,"lease":` + c.lease + `,"status":"succeeded"}`
	}
	return []byte(`{"results":[` + strings.Join(results, ",") + `]}`)
}

// exactlyOnce fails unless there are n claims, of n different runs, for n different records.
func exactlyOnce(claims []claim, n int) error {
	runs, records := make(map[string]bool, n), make(map[string]bool, n)
	for _, c := range claims {
		runs[c.run], records[gjson.Get(c.input, "input_object.id").String()] = true, true
	}
	if len(claims) != n || len(runs) != n || len(records) != n {
		return fmt.Errorf("%d changes gave %d claims of %d runs for %d records", n, len(claims), len(runs), len(records))
	}
	return nil
}
