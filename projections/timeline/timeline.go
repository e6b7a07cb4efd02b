// Package timeline finds each record's own events, and what each trigger decided about them. A change that is
// evaluated only once needs no row of its own.
package timeline

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// One of every milestoneEvery events of a record gets a row, which bounds the walk along the record's chain to any
// point in its past.
const milestoneEvery = 16

type row struct {
	record     [16]byte
	position   event.Position
	own, shown bool
}

var rows = table.NewSeries("timeline", []string{"record", "own", "position"},
	table.Col("record", func(r *row) *[16]byte { return &r.record }),
	table.Col("own", func(r *row) *bool { return &r.own }),
	table.Col("position", func(r *row) *int64 { return &r.position }),
	table.Col("shown", func(r *row) *bool { return &r.shown }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a view.
var Projection = projection{eventstore.Describe("timeline", 1, &rows.Shape, &outcomes.Shape)}

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	if entry, ok := trigger.EntryOf(e.Data); ok {
		outcomes.In(s).Prefetch(blockOf(entry.Cause.Activity.Position()))
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	if f, own := e.Data.(record.Chained); own && (f.Link().Depth+1)%milestoneEvery == 0 {
		rows.Add(s, row{record: f.Link().Record, position: e.Position, own: true})
	} else if f := cancellation(e); f != nil {
		rows.Add(s, row{record: f.Record, position: e.Position, shown: true})
	}
	entry, ok := trigger.EntryOf(e.Data)
	if !ok {
		return
	}
	decided, _ := e.Data.(*trigger.ActivityDecided)
	live, shown := entry.IsFirst(e.Data) && !entry.Cause.Paged, decided == nil || !decided.StillWaiting()
	if !live {
		rows.Add(s, row{record: entry.Cause.Record, position: e.Position, shown: shown})
	}
	if shown {
		addDecision(s, Decision{entry.Cause.Activity.Position(), entry.Trigger, entry.Outcome, e.Position, trigger.RunsAdded(e.Data), live})
	}
}
