package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tidwall/gjson"
)

// orderedSpread is the largest number of other sales between a sale's creation and its update. So many updates arrive
// while the first run of their sale is unfinished, and many do not.
const orderedSpread = 10_000

// createdAndShipped returns n changes, in which each sale is created and then updated.
func createdAndShipped(n int) []sale {
	type change struct {
		sale
		place int
	}
	random := rand.New(rand.NewPCG(4, 4))
	var changes []change
	for i, s := range newSales(max(n/2, 1)) {
		later := s
		later.Status = "shipped"
		changes = append(changes, change{s, i}, change{later, i + 1 + random.IntN(orderedSpread)})
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.place, b.place) })
	sales := make([]sale, len(changes))
	for i, c := range changes {
		sales[i] = c.sale
	}
	return sales
}

// ordered times changes whose runs have a concurrency of 1 by record. The baseline has no limit.
func ordered(n int) trial {
	l := batchLoad(createdAndShipped(n))
	const limited = `{"workflow":"invoice","kind":"activity","connection":"shop","type":"sale",
		"discard_if":"record.total == 0 || record.status == 'cancelled'","concurrency":{"key":"activity.ref.id","limit":1}}`
	return func(ctx context.Context, r *round) ([]figure, error) {
		if r.name == onsetName {
			if err := store(ctx, r, []request{put("/v1/triggers/sales", []byte(limited))}, nil); err != nil {
				return nil, err
			}
		}
		took, err := r.timed(ctx, func() error { return l.deliver(ctx, r) })
		workers := r.system.(*onsetSystem).workers
		if err = cmp.Or(err, workers.stop()); err == nil && r.name == onsetName {
			err = inOrder(workers.claimed(), l.changes)
		}
		return append([]figure{{unit: "changes/s", value: float64(l.changes) / took.Seconds()}}, r.peakMemory()...), err
	}
}

// inOrder fails unless there are n claims, and each record's creation was claimed before its update.
func inOrder(claims []claim, n int) error {
	if len(claims) != n {
		return fmt.Errorf("%d changes gave %d claims", n, len(claims))
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return a.at.Compare(b.at) })
	created := map[string]claim{}
	for _, c := range claims {
		id := gjson.Get(c.input, "input_object.id").String()
		if first, seen := created[id]; gjson.Get(c.item, "activity.change").Str == "created" {
			created[id] = c
		} else if !seen || !first.at.Before(c.at) {
			return fmt.Errorf("the update of the record %s did not wait for its creation", id)
		}
	}
	return nil
}
