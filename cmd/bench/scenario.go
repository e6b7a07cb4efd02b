package main

import (
	"context"
	"slices"
	"strings"
)

// A scenario is one kind of work. prepare generates it once, before any timing.
type scenario struct {
	name    string
	changes int
	prepare func(changes int) trial
	// store takes the place of prepare in a scenario that measures sizes. Such a scenario can use any records, and has
	// one round, because sizes hardly vary.
	store func([]record) trial
	// note is printed under the figures.
	note      string
	onsetOnly bool
	// baseline, if set, names a second Onset that takes River's place. The trial gives that Onset the lighter
	// case.
	baseline string
}

// A trial puts prepared work through one round and returns what it measured.
type trial func(ctx context.Context, r *round) ([]figure, error)

var scenarios = []scenario{
	{name: "batch-new", changes: 100_000, prepare: batchNew},
	{name: "batch-update", changes: 100_000, prepare: batchUpdate},
	{name: "single", changes: 30_000, prepare: single},
	{name: "latency", changes: 500, prepare: latency},
	{name: "source-new", changes: 100_000, prepare: sourceInserts(batchSize)},
	{name: "source-small", changes: 100_000, prepare: sourceInserts(1)},
	{name: "source-update", changes: 100_000, prepare: sourceUpdates},
	{name: "source-latency", changes: 10_000, prepare: sourceLatency},
	{name: "source-snapshot", changes: 1_000_000, prepare: sourceSnapshot, baseline: "a tenth"},
	{name: "source-transaction", changes: 700_000, prepare: sourceTransaction, baseline: "a tenth"},
	{name: "history", changes: 50_000, prepare: history, onsetOnly: true, note: historyNote},
	{name: "storage", changes: 20_000, store: storageInBatches, onsetOnly: true, note: storageNote},
	{name: "storage", changes: 20_000, store: storageSingly, onsetOnly: true}, // This part needs an empty database too.
	{name: "schedules", changes: 100_000, prepare: schedules},
	{name: "http", changes: 50_000, prepare: deliveries},
	{name: clientsScenario, changes: 50_000, prepare: clients, baseline: "a tenth"},
	{name: "mix", changes: 50_000, prepare: mix, baseline: "plain"},
	{name: "ordered", changes: 100_000, prepare: ordered, baseline: "no limit"},
	{name: "triggers", changes: 100_000, prepare: withBackground(manyTriggers), baseline: "one trigger"},
	{name: "waits", changes: 100_000, prepare: withBackground(manyWaits), baseline: "no waits"},
	{name: "workspaces", changes: 100_000, prepare: withBackground(manyWorkspaces), baseline: "one workspace"},
	{name: "armed", changes: 100_000, prepare: armed, baseline: "no timers"},
	{name: "arming", changes: 100_000, prepare: arming, baseline: "plain"},
	{name: "due", changes: 100_000, prepare: dueAtOnce},
	{name: "lateness", changes: 10_000, prepare: lateness, onsetOnly: true},
	{name: "new-date-trigger", changes: 1_000_000, prepare: newDateTrigger, onsetOnly: true},
	{name: "waiting", changes: 100_000, prepare: waiting, baseline: "no others"},
	{name: "growth", changes: 100_000, prepare: growth, onsetOnly: true},
	{name: "backups", changes: 200_000, prepare: backups, baseline: "a tenth"},
	{name: "search", changes: 1_000_000, prepare: search, onsetOnly: true},
	{name: "console", changes: 1_000_000, prepare: consolePages, onsetOnly: true},
	{name: "tenfold", changes: 250_000, prepare: tenfold, baseline: "a tenth"},
}

func (s scenario) contenders(all []contender) []contender {
	switch {
	case !s.onsetOnly && s.baseline == "":
		return slices.Clone(all)
	case all[0].name != onsetName:
		return nil
	case s.onsetOnly:
		return all[:1:1]
	}
	return []contender{all[0], {name: s.baseline, start: all[0].start}}
}

func scenarioNames() string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return strings.Join(slices.Compact(names), ", ")
}
