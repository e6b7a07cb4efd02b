// Package timeline indexes, for each record, its own events and what each
// trigger made of them.
package timeline

import (
	"cmp"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
)

type row struct {
	record             [16]byte
	position, activity domain.Position
	trigger, outcome   string
	shown              bool
}

var rows = eventstore.NewSeries("timeline", []string{"record", "position"},
	eventstore.Col("record", func(r *row) *[16]byte { return &r.record }),
	eventstore.Col("position", func(r *row) *int64 { return &r.position }),
	eventstore.Col("activity", func(r *row) *int64 { return &r.activity }),
	eventstore.Col("trigger", func(r *row) *string { return &r.trigger }),
	eventstore.Col("outcome", func(r *row) *string { return &r.outcome }),
	eventstore.Col("shown", func(r *row) *bool { return &r.shown }),
)

type projection struct{ eventstore.Folding }

// Projection is a view.
var Projection = projection{eventstore.Folds("timeline", 1, &rows.Shape)}

func (projection) Fold(s *eventstore.Session, e domain.Event) {
	switch f := e.Fact.(type) {
	case *domain.RecordChanged:
		rows.Add(s, row{record: f.Record, position: e.Position, shown: f.Change != domain.Touched})
	case *domain.RecordErased:
		rows.Add(s, row{record: f.Record, position: e.Position})
	case *domain.RecordReadmitted:
		rows.Add(s, row{record: f.Record, position: e.Position})
	default:
		if entry, ok := domain.EntryOf(f); ok {
			decided, _ := f.(*domain.ActivityDecided)
			shown := decided == nil || !decided.StillWaiting()
			rows.Add(s, row{entry.Cause.Record, e.Position, entry.Cause.Activity.Position(), entry.Trigger, string(entry.Outcome), shown})
		}
	}
}

const everything = `SELECT position FROM onset.timeline WHERE workspace = $1 AND record = $2 ORDER BY position`

// Positions gives all the events of a record and of its outcomes, in order.
func Positions(s *eventstore.Session, record domain.Key) []domain.Position {
	return eventstore.Collect(s, pgx.RowTo[int64], everything, [16]byte(record))
}

const asOf = `
SELECT coalesce((SELECT position FROM onset.timeline
                 WHERE workspace = $1 AND record = asked.record AND position <= asked.position AND activity = 0
                 ORDER BY position DESC LIMIT 1), 0)
FROM unnest($2::uuid[], $3::bigint[]) WITH ORDINALITY asked (record, position, n) ORDER BY n`

// AsOf gives each record's latest own event as of its position, or zero.
func AsOf(s *eventstore.Session, records []domain.Key, positions []domain.Position) []domain.Position {
	return eventstore.Collect(s, pgx.RowTo[int64], asOf, eventstore.UUIDs(records), positions)
}

// Decision is one outcome of an activity for a trigger.
type Decision struct {
	Activity domain.Position
	Trigger  string
	Outcome  domain.Outcome
	Position domain.Position
}

const decisions = `
SELECT activity, trigger, outcome, position FROM onset.timeline
WHERE workspace = $1 AND activity > 0 AND activity > $2 AND activity <= $3 AND $4 IN ('', trigger) ORDER BY position`

// Decisions gives, in order, the outcomes of the activities after one position
// and through another, for one trigger or, if none is named, for all.
func Decisions(s *eventstore.Session, after, through domain.Position, trigger string) []Decision {
	return eventstore.Collect(s, pgx.RowToStructByPos[Decision], decisions, after, through, trigger)
}

// Latest holds the last outcome of some activities for each trigger.
type Latest map[domain.Position]map[string]domain.Outcome

// LatestOf keeps the last of each activity's decisions.
func LatestOf(decisions []Decision) Latest {
	latest := Latest{}
	for _, d := range decisions {
		if latest[d.Activity] == nil {
			latest[d.Activity] = map[string]domain.Outcome{}
		}
		latest[d.Activity][d.Trigger] = d.Outcome
	}
	return latest
}

// Of gives an outcome, which is OutcomeNone where nothing was stored.
func (l Latest) Of(activity domain.Position, trigger string) domain.Outcome {
	return cmp.Or(l[activity][trigger], domain.OutcomeNone)
}

// With gives the triggers whose last outcome for an activity is the one named.
func (l Latest) With(activity domain.Position, outcome domain.Outcome) (triggers []string) {
	for trigger, last := range l[activity] {
		if last == outcome {
			triggers = append(triggers, trigger)
		}
	}
	return triggers
}
