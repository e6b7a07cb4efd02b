package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
)

// pastFiring is what the saved trigger really did about an entity, a date or an activity.
type pastFiring struct {
	at       time.Time
	record   data.Reference
	activity event.ID
	summary  trigger.OutcomeSummary
}

type simulatedFiring struct {
	BacktestSample
	records []event.Key // the keys under which it may be among the real firings
}

// compareWithActual counts and lists what a simulation gains and loses. Simulated has its firings in the period, and fired
// has the keys of all its firings.
func (b *backtest) compareWithActual(simulated []simulatedFiring, happened map[event.Key]pastFiring, fired map[event.Key]bool) {
	for _, firing := range simulated {
		firing.Change = "gained"
		for _, key := range firing.records {
			if actual, found := happened[key]; found && firing.Change != "" {
				if firing.Activity, firing.Actual = actual.activity, actual.summary.Latest; actual.summary.Ran() {
					firing.Change = ""
				}
			}
		}
		if firing.Change != "" {
			b.Gained++
		}
		b.addSample(firing.BacktestSample)
	}
	byPosition := func(x, y event.Key) int {
		return cmp.Compare(happened[x].activity.Position(), happened[y].activity.Position())
	}
	for _, key := range slices.SortedFunc(maps.Keys(happened), byPosition) {
		if actual := happened[key]; actual.summary.Ran() && b.Covers(actual.at) && !fired[key] {
			b.Lost++
			b.addSample(BacktestSample{Activity: actual.activity, Record: actual.record, At: actual.at, Status: run.OutcomeNone, Actual: actual.summary.Latest, Change: "lost"})
		}
	}
	slices.SortStableFunc(b.Samples, func(x, y BacktestSample) int { return len(y.Change) - len(x.Change) })
}
