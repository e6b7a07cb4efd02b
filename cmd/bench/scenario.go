package main

import (
	"context"
	"strings"
)

// A scenario is one kind of work. prepare generates it once, before any timing.
type scenario struct {
	name      string
	changes   int
	prepare   func(changes int) trial
	onsetOnly bool
}

// A trial puts prepared work through one round and returns what it measured.
type trial func(ctx context.Context, r *round) ([]figure, error)

var scenarios = []scenario{
	{name: "batch-new", changes: 100_000, prepare: batchNew},
	{name: "batch-update", changes: 100_000, prepare: batchUpdate},
	{name: "single", changes: 30_000, prepare: single},
	{name: "latency", changes: 500, prepare: latency},
	{name: "history", changes: 50_000, prepare: history, onsetOnly: true},
	{name: "schedules", changes: 100_000, prepare: schedules, onsetOnly: true},
}

func scenarioNames() string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
