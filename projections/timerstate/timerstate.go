// Package timerstate keeps the timers that triggers have set, and what became of the dates that they have fired for.
package timerstate

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

var timers = table.New[[16]byte]("timers", "timer",
	table.Col("record", func(t *timer.Timer) *[16]byte { return (*[16]byte)(&t.Record) }),
	table.Col("trigger", func(t *timer.Timer) *string { return &t.Trigger }),
	table.Col("rule", func(t *timer.Timer) *[16]byte { return (*[16]byte)(&t.Rule) }),
	table.Col("anchor", func(t *timer.Timer) *[16]byte { return (*[16]byte)(&t.Anchor) }),
	table.Col("since", func(t *timer.Timer) *time.Time { return &t.From }),
	table.Col("due", func(t *timer.Timer) *time.Time { return &t.Due }),
	table.Col("position", func(t *timer.Timer) *int64 { return &t.Set }),
)

type dateRow struct {
	runs     int32
	outcome  string
	position event.Position
}

var dates = table.New[[16]byte]("dates", "date",
	table.Col("runs", func(d *dateRow) *int32 { return &d.runs }),
	table.Col("outcome", func(d *dateRow) *string { return &d.outcome }),
	table.Col("position", func(d *dateRow) *int64 { return &d.position }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("timers", 1, &timers.Shape, &dates.Shape)}

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	if key, _, decides := dateIn(e.Data); decides {
		PrefetchDate(s, key)
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *trigger.EvaluationRequested:
		if f.Origin == run.Timer {
			timers.In(s).Delete(timer.KeyOf(f.Record, f.Trigger))
		}
	case *trigger.ActivityDecided:
		if f.Outcome == run.OutcomeScheduled {
			timers.In(s).Put(timer.KeyOf(f.Cause.Record, f.Trigger), trigger.TimerIn(f, e))
		} else if f.Timer != nil && !f.Timer.Was.IsZero() {
			timers.In(s).Delete(timer.KeyOf(f.Cause.Record, f.Trigger))
		}
	}
	if key, outcome, decides := dateIn(e.Data); decides {
		d, _ := dates.In(s).Get(key)
		dates.In(s).Put(key, dateRow{d.runs + int32(trigger.RunsAdded(e.Data)), string(outcome), e.Position})
	}
}

// dateIn returns the date whose evaluation an event gives an outcome to.
func dateIn(eventData event.Data) (_ event.Key, _ run.Outcome, decides bool) {
	entry, shown := trigger.EntryOf(eventData)
	if decided, _ := eventData.(*trigger.ActivityDecided); !shown || entry.Cause.Date.IsZero() || decided != nil && decided.Timer != nil {
		return event.Key{}, "", false
	}
	return timer.DateKey(entry.Cause.Record, entry.Trigger, entry.Cause.Date), entry.Outcome, true
}
