// Package schedules keeps each schedule's cursor, which its ticks move. It is a
// decision table: the cursor moves in the commit of the tick, and that is what
// makes a slot fire once on any number of nodes.
package schedules

import (
	"context"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/projections/paging"
)

var cursors = table.New[string]("schedules", "trigger",
	table.Col("slot", func(c *trigger.Cursor) *time.Time { return &c.Slot }),
	table.Col("due", func(c *trigger.Cursor) *time.Time { return &c.Due }),
	table.Col("last", func(c *trigger.Cursor) *int64 { return &c.Last }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a decision table.
var Projection = projection{eventstore.Describe("schedules", 1, &cursors.Shape)}

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	if f, ok := e.Data.(trigger.Rescheduling); ok {
		cursors.In(s).Prefetch(f.Subject().Name)
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case trigger.CursorMove:
		cursors.In(s).Put(f.Moved(e))
	case trigger.Rescheduling:
		reschedule(s, f.Subject(), f.Rescheduled())
	}
}

func reschedule(s *eventstore.Session, of event.Subject, timing *trigger.Timing) {
	for _, r := range timing.Restart {
		cursors.In(s).Put(r.Cursor, trigger.Cursor{Upcoming: r.Upcoming, Last: Get(s, r.Cursor).Last})
	}
	if of.Kind != event.SubjectTrigger || timing.Timed {
		return
	}
	if c := Get(s, of.Name); !c.Due.IsZero() {
		cursors.In(s).Put(of.Name, trigger.Cursor{Last: c.Last})
	}
}

// Prefetch asks for the cursors of triggers that are about to be saved.
func Prefetch(s *eventstore.Session, triggers iter.Seq[string]) {
	for trigger := range triggers {
		cursors.In(s).Prefetch(trigger)
	}
}

// Get reads a schedule's cursor.
func Get(s *eventstore.Session, trigger string) trigger.Cursor {
	c, _ := cursors.In(s).Get(trigger)
	c.Slot, c.Due = c.Slot.UTC(), c.Due.UTC()
	return c
}

// Due returns the names of up to limit cursors whose ticks are due.
func Due(s *eventstore.Session, limit int) (triggers []string) {
	for _, found := range cursors.In(s).Where(`due > 'epoch' AND due <= $2 ORDER BY due LIMIT $3`, s.Now, limit) {
		triggers = append(triggers, found.Key)
	}
	return triggers
}

const upcoming = `due > 'epoch' AND due >= $2 AND (due > $2 OR $3::bigint = 0 AND trigger > $4) AND $5 IN ('', split_part(trigger, '/', 1)) ORDER BY due, trigger LIMIT $6`

// Upcoming returns, in order, the places of up to limit cursors that follow a place. It reads only those of one trigger, if
// that is named.
func Upcoming(s *eventstore.Session, trigger string, after paging.Place, limit int) (places []paging.Place) {
	for _, found := range cursors.In(s).Where(upcoming, after.Due, after.Position, after.Name, trigger, limit) {
		places = append(places, paging.Place{Due: found.Row.Due, Name: found.Key})
	}
	return places
}

// Named returns, in order, the names of up to limit cursors that sort after the given name.
func Named(s *eventstore.Session, after string, limit int) (names []string) {
	for _, found := range cursors.In(s).Where(`trigger > $2 ORDER BY trigger LIMIT $3`, after, limit) {
		names = append(names, found.Key)
	}
	return names
}

const nextDue = `SELECT due FROM onset.schedules WHERE workspace = $1 AND due > 'epoch' ORDER BY due LIMIT 1`

// NextDue returns when the workspace's next tick is due, or zero.
func NextDue(s *eventstore.Session) time.Time {
	return table.One(s, pgx.RowTo[time.Time], nextDue)
}

const nextTicks = `
SELECT workspace, next.due FROM onset.heads h,
    LATERAL (SELECT due FROM onset.schedules WHERE workspace = h.workspace AND due > 'epoch' ORDER BY due LIMIT 1) next`

// Timers finds the next tick of each workspace that has any.
func Timers(ctx context.Context, db postgres.Querier) ([]eventstore.Timer, error) {
	rows, _ := db.Query(ctx, nextTicks)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[eventstore.Timer])
}
