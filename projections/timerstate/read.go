package timerstate

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/projections/paging"
)

// Prefetch asks for a timer to be loaded with the next read.
func Prefetch(s *eventstore.Session, record event.Key, trigger string) {
	timers.In(s).Prefetch(timer.KeyOf(record, trigger))
}

// Get reads a trigger's timer for a record. The timer is zero if there is none.
func Get(s *eventstore.Session, record event.Key, trigger string) (timer.Timer, bool) {
	return timers.In(s).Get(timer.KeyOf(record, trigger))
}

// PrefetchDate asks for what DateOutcome will read.
func PrefetchDate(s *eventstore.Session, date event.Key) { dates.In(s).Prefetch(date) }

// DateOutcome sums up what a trigger has decided about a date, which has a timer.DateKey.
func DateOutcome(s *eventstore.Session, date event.Key) trigger.OutcomeSummary {
	d, _ := dates.In(s).Get(date)
	return trigger.OutcomeSummary{Latest: cmp.Or(run.Outcome(d.outcome), run.OutcomeNone), At: d.position, Runs: int(d.runs)}
}

func rowsOf(found []table.Found[[16]byte, timer.Timer]) []timer.Timer {
	rows := make([]timer.Timer, len(found))
	for i, f := range found {
		rows[i] = f.Row
	}
	return rows
}

const (
	following       = `position > 0 AND (due, position) > ($2, $3) AND due <= $4 ORDER BY due, position LIMIT $5`
	followingOfRule = `trigger <> '' AND rule = $2 AND (due, position) > ($3, $4) ORDER BY due, position LIMIT $5`
)

// After reads, in order, up to limit timers that follow a place and are due by a time.
func After(s *eventstore.Session, place paging.Place, by time.Time, limit int) []timer.Timer {
	return rowsOf(timers.In(s).Where(following, place.Due, place.Position, by, limit))
}

// OfRule reads, in order, up to limit of the timers that a rule has set and that follow a place.
func OfRule(s *eventstore.Session, rule event.Key, place paging.Place, limit int) []timer.Timer {
	return rowsOf(timers.In(s).Where(followingOfRule, [16]byte(rule), place.Due, place.Position, limit))
}

// ofRecord finds the keys that begin like a record's key. Those keys end in six bytes of the trigger's name.
const ofRecord = `timer BETWEEN (left(wanted::text, 24) || '000000000000')::uuid AND (left(wanted::text, 24) || 'ffffffffffff')::uuid AND record = wanted`

// Of reads the timers of some records, in no order.
func Of(s *eventstore.Session, records ...event.Key) []timer.Timer {
	return rowsOf(timers.In(s).WhereEach("uuid", ofRecord, table.UUIDs(records)))
}

const nextDue = `SELECT due FROM onset.timers WHERE workspace = $1 AND position > 0 AND due >= $2 ORDER BY due LIMIT 1`

// NextDue returns when the first timer from a time on is due, or zero. It does not see the session's own changes.
func NextDue(s *eventstore.Session, from time.Time) time.Time {
	return table.One(s, pgx.RowTo[time.Time], nextDue, from)
}

const firstDue = `
SELECT workspace, first.due FROM onset.heads h,
    LATERAL (SELECT due FROM onset.timers WHERE workspace = h.workspace AND position > 0 ORDER BY due LIMIT 1) first`

// FirstDue finds the first timer of each workspace that has any.
func FirstDue(ctx context.Context, db postgres.Querier) ([]eventstore.Timer, error) {
	rows, _ := db.Query(ctx, firstDue)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[eventstore.Timer])
}

const countOfRule = `SELECT count(*) FROM onset.timers WHERE workspace = $1 AND trigger <> '' AND rule = $2`

// Count counts the timers that a rule has set.
func Count(s *eventstore.Session, rule event.Key) int64 {
	return table.One(s, pgx.RowTo[int64], countOfRule, [16]byte(rule))
}
