package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A small heap may grow to three times what is live, which makes collections rare.
// Near heapBudget it may grow less, down to half of it.
const (
	heapBudget  = 200 << 20
	mostGrowth  = 200
	leastGrowth = 50
)

// tuneCollector sets the heap's growth after each collection, unless the operator has chosen it.
func tuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(heapGrowth(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), func(struct{}) { tuneCollector() }, struct{}{})
}

func heapGrowth(live uint64) (percent int) {
	return min(max(int(100*heapBudget/max(live, 1<<20))-100, leastGrowth), mostGrowth)
}
