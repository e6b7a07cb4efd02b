package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
)

// The scenarios of this file wait, in real time, for timers to fire.

// reminders stores n records, each with a timer for the time that due gives it, and waits until the first is due. River gets
// a scheduled job for each.
func reminders(ctx context.Context, r *round, n int, due func(i int) time.Time) error {
	batches := linesInBatches(typePath("reminder"), n, func(i int) string { return fmt.Sprintf(`{"id":%d,"due":%d}`, i, due(i).UnixMilli()) })
	var err error
	if r.name == riverName {
		for i := range batches {
			batches[i].path += "?scheduled_at=due"
		}
		err = r.server().sendAll(ctx, batches, batchSenders)
	} else {
		err = store(ctx, r, []request{dateTrigger("reminder", `"field":"due"`)}, batches)
	}
	if err != nil {
		return err
	}
	return awaitSlot(ctx, r, due(0))
}

// afterStoring returns a whole second that leaves ample time to store n reminders.
func afterStoring(n int) time.Time {
	return time.Now().Add(5*time.Second + time.Duration(n)*60*time.Microsecond).Truncate(time.Second)
}

// dueAtOnce times n timers from their common due time until their runs are completed.
func dueAtOnce(n int) trial {
	return func(ctx context.Context, r *round) ([]figure, error) {
		slot := afterStoring(n)
		if err := reminders(ctx, r, n, func(int) time.Time { return slot }); err != nil {
			return nil, err
		}
		if err := r.awaitDone(ctx, n); err != nil {
			return nil, err
		}
		return append([]figure{seconds("last run finished", time.Since(slot))}, r.peakMemory()...), r.verify(ctx, n)
	}
}

// lateness has a timer come due each millisecond, and times each from then until a worker has its run.
func lateness(n int) trial {
	return func(ctx context.Context, r *round) ([]figure, error) {
		first := afterStoring(n)
		due := func(i int) time.Time { return first.Add(time.Duration(i) * time.Millisecond) }
		if err := reminders(ctx, r, n, due); err != nil {
			return nil, err
		}
		if err := cmp.Or(r.awaitDone(ctx, n), r.verify(ctx, n)); err != nil {
			return nil, err
		}
		var millis []float64
		for _, c := range r.system.(*onsetSystem).workers.claimed() {
			millis = append(millis, c.at.Sub(due(int(gjson.Get(c.input, "input_object.id").Int()))).Seconds()*1000)
		}
		if least := quantile(millis, 0); least < 0 {
			return nil, fmt.Errorf("a timer fired %.1f ms early", -least)
		}
		return []figure{
			{name: "p50", unit: "ms", value: quantile(millis, 0.50)},
			{name: "p99", unit: "ms", value: quantile(millis, 0.99)},
			{name: "longest", unit: "ms", value: quantile(millis, 1)},
		}, nil
	}
}
