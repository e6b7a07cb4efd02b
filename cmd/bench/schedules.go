package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

const schedulesPerApply = 1000

// A schedule is a trigger whose payload has the trigger's name where a sale's run has the record's id. So
// exactlyOnce can check both kinds of run.
type schedule struct {
	Workflow string          `json:"workflow"`
	Kind     string          `json:"kind"`
	Cron     string          `json:"cron"`
	Payload  json.RawMessage `json:"payload"`
}

// schedules saves n schedules that share a slot, waits for the slot in real time, and completes their runs.
func schedules(n int) trial {
	return func(ctx context.Context, r *round) ([]figure, error) {
		if r.name == riverName {
			return bareJobs(ctx, r, n)
		}
		slot := slotAfterLoading(n, time.Now())
		applications := dailyAt(slot, n)
		loading, err := r.timed(ctx, func() error { return r.server().sendAll(ctx, applications, 1) })
		if err != nil {
			return nil, err
		}
		if err := awaitSlot(ctx, r, slot); err != nil {
			return nil, err
		}
		figures, err := watchSlot(ctx, r, slot, n)
		figures = slices.Insert(figures, 0, seconds("load", loading))
		return append(figures, r.peakMemory()...), err
	}
}

// bareJobs is River's side of the comparison: n jobs as small as a schedule's payload, inserted in bulk and
// completed.
func bareJobs(ctx context.Context, r *round, n int) ([]figure, error) {
	l := load{changes: n, requests: linesInBatches(recordsPath, n, func(i int) string { return fmt.Sprintf(`{"id":"daily-%d"}`, i) }), senders: batchSenders}
	took, err := r.timed(ctx, func() error { return l.deliver(ctx, r) })
	if err != nil {
		return nil, err
	}
	return []figure{seconds("last run finished", took)}, r.verify(ctx, n)
}

// slotAfterLoading returns the first whole minute that leaves ample time to save n schedules.
func slotAfterLoading(n int, now time.Time) time.Time {
	allowance := 5*time.Second + time.Duration(n)*time.Millisecond
	return now.UTC().Add(allowance + time.Minute).Truncate(time.Minute)
}

// dailyAt returns the requests that save n daily schedules at the slot's time of day.
func dailyAt(slot time.Time, n int) (applications []request) {
	cron := fmt.Sprintf("%d %d * * *", slot.Minute(), slot.Hour())
	for from := 0; from < n; from += schedulesPerApply {
		triggers := map[string]schedule{}
		for i := from; i < min(from+schedulesPerApply, n); i++ {
			name := fmt.Sprintf("daily-%d", i)
			triggers[name] = schedule{"invoice", "schedule", cron, fmt.Appendf(nil, `{"input_object":{"id":%q}}`, name)}
		}
		encoded, _ := json.Marshal(triggers) // Encoding these types cannot fail.
		applications = append(applications, post("/v1/apply", fmt.Appendf(nil, `{"triggers":%s}`, encoded)))
	}
	return applications
}

// awaitSlot waits until the slot. It runs a checkpoint first, so that the ticks do not pay for the loading.
func awaitSlot(ctx context.Context, r *round, slot time.Time) error {
	if err := r.db.checkpoint(ctx); err != nil {
		return err
	}
	if late := time.Since(slot); late > 0 {
		return fmt.Errorf("the work was loaded only %s after it was due", late.Round(time.Second))
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(slot)):
		return nil
	}
}
