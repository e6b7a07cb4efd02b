package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

const (
	flowKeys       = 200 // for each trigger, so that some requests meet at a key
	longestBurst   = 3 * checker.ThrottleLimit
	keyOfTheRecord = `"key":"record.key"`
)

func (t *tenant) addFlowControl(ctx context.Context) error {
	return errors.Join(
		t.watch(ctx, checker.Serialized, "work", `"concurrency":{`+keyOfTheRecord+`,"limit":1}`),
		t.watch(ctx, checker.Throttled, "work", fmt.Sprintf(`"throttle":{%s,"limit":%d,"period":%q}`, keyOfTheRecord, checker.ThrottleLimit, checker.FlowPeriod)),
		t.watch(ctx, checker.Debounced, "work", `"input":{"mode":"once","expression":"record.n"}`,
			fmt.Sprintf(`"debounce":{%s,"period":%q,"max_wait":"1h","mode":"all"}`, keyOfTheRecord, checker.FlowPeriod)),
	)
}

// limited writes bursts for up to most keys, for each of the limits in turn.
func (w writer) limited(ctx context.Context, most int) error {
	return w.store(ctx, []string{checker.Serialized, checker.Throttled, checker.Debounced}[w.limitedWrites.Add(1)%3], w.bursts(most)...)
}

// bursts begins with a burst that is longer than any limit lets through.
func (w writer) bursts(most int) (changes []change) {
	for length, left := longestBurst, 1+w.random.IntN(most); left > 0; length, left = 1+w.random.IntN(longestBurst), left-1 {
		key := fmt.Sprint(`"key":`, w.random.IntN(flowKeys))
		for range length {
			changes = append(changes, w.change(key, 0))
		}
	}
	return changes
}
