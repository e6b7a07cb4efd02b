// Package stats keeps the counts that a workspace's overview shows. A page of events changes the rows in memory, and
// then writes one row for each minute, hour, trigger and type.
package stats

import (
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/testruns"
)

// openTests recognizes the ends of test runs, which are never counted.
var openTests = testruns.NewSet("stats_tests")

type projection struct{ eventstore.ProjectionInfo }

// Projection is a view.
var Projection = projection{eventstore.Describe("stats", 4, &slots.Shape, &triggers.Shape, &types.Shape, openTests.Shape())}

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	openTests.Prefetch(s, e)
	if name := triggerOf(e.Data); name != "" {
		triggers.In(s).Prefetch(name)
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	if a, ok := record.ActivityOf(e); ok {
		count(s, e.At, activities)
		noteType(s, a)
		return
	}
	if openTests.Fold(s, e) {
		return
	}
	countOutcome(s, e)
	countEnding(s, e)
	noteTrigger(s, e)
}

// countOutcome counts what timelines show, and times an activity's first outcomes.
func countOutcome(s *eventstore.Session, e event.Event) {
	entry, shown := trigger.EntryOf(e.Data)
	if decided, ok := e.Data.(*trigger.ActivityDecided); !shown || ok && decided.StillWaiting() {
		return
	}
	if outcome := executed + slices.Index(run.Outcomes, entry.Outcome); !entry.IsFirst(e.Data) {
		count(s, e.At, outcome)
	} else {
		count(s, e.At, outcome, decisionTimes+stepOf(e.At.Sub(entry.Cause.Activity.Time())))
	}
}

func countEnding(s *eventstore.Session, e event.Event) {
	if f, ok := e.Data.(*run.Finished); ok {
		if ending, counted := endings[f.Status]; counted {
			count(s, e.At, ending, runTimes+stepOf(e.At.Sub(f.Run.Time())))
		}
	}
}
