package waits

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/projections/paging"
)

// Prefetch asks for a wait to be loaded with the next read.
func Prefetch(s *eventstore.Session, key event.Key) { waits.In(s).Prefetch(key) }

// Get reads a wait.
func Get(s *eventstore.Session, key event.Key) (trigger.Wait, bool) {
	r, waiting := waits.In(s).Get(key)
	return r.Wait, waiting
}

// Watch is a wait that watches a record or a link.
type Watch struct {
	Target, Wait [16]byte
	Since        event.Position
	Run          bool // Wait is the id of a run at a wait step
}

var watching = table.ForEach("uuid", `
SELECT target, wait, since, run FROM onset.watches
WHERE workspace = $1 AND workspace > 0 AND target = wanted AND since > CASE wanted WHEN $3 THEN $4::bigint ELSE 0 END ORDER BY since LIMIT $5`) + ` LIMIT $5`

// Watching returns up to limit watches on some keys, ordered by key and then oldest first, and prefetches their
// waits. The keys must be sorted. For the first key, it returns only the waits that began after a position.
func Watching(s *eventstore.Session, keys []event.Key, after event.Position, limit int) []Watch {
	found := table.Collect(s, pgx.RowToStructByPos[Watch], watching, table.UUIDs(keys), [16]byte(keys[0]), after, limit)
	for _, watch := range found {
		if watch.Run {
			PrefetchStep(s, watch.Wait)
		} else {
			Prefetch(s, watch.Wait)
		}
	}
	return found
}

var watched = table.ForEach("uuid", `SELECT target FROM onset.watches WHERE workspace = $1 AND workspace > 0 AND target = wanted AND NOT run LIMIT 1`)

// Watched returns the keys, among those given, that any requeued activity watches.
func Watched(s *eventstore.Session, keys []event.Key) [][16]byte {
	return table.Collect(s, pgx.RowTo[[16]byte], watched, table.UUIDs(keys))
}

const ownWaits = `
SELECT wait FROM onset.watches w WHERE workspace = $1 AND workspace > 0 AND target = $2
    AND (SELECT record FROM onset.waits WHERE workspace = $1 AND wait = w.wait) = $2 ORDER BY since`

// Of returns the waits of a record's own activities.
func Of(s *eventstore.Session, record event.Key) [][16]byte {
	return table.Collect(s, pgx.RowTo[[16]byte], ownWaits, [16]byte(record))
}

// Ahead reads up to limit waits whose timers were set before a position and are not yet due.
func Ahead(s *eventstore.Session, before event.Position, limit int) (ahead []trigger.Wait) {
	for _, found := range waits.In(s).Where(`NOT woken AND retry_at > $2 AND last < $3 ORDER BY retry_at LIMIT $4`, s.Now, before, limit) {
		ahead = append(ahead, found.Row.Wait)
	}
	return ahead
}

// Due reads up to limit waits whose timers are due.
func Due(s *eventstore.Session, limit int) (due []trigger.Wait) {
	for _, found := range waits.In(s).Where(`NOT woken AND retry_at <= $2 ORDER BY retry_at LIMIT $3`, s.Now, limit) {
		due = append(due, found.Row.Wait)
	}
	return due
}

const nextTimers = `
SELECT workspace, next.retry_at FROM onset.heads h,
    LATERAL (SELECT retry_at FROM onset.waits WHERE workspace = h.workspace AND NOT woken ORDER BY retry_at LIMIT 1) next`

// Timers finds the first timer of each workspace that has any.
func Timers(ctx context.Context, db postgres.Querier) ([]eventstore.Timer, error) {
	rows, _ := db.Query(ctx, nextTimers)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[eventstore.Timer])
}

// LastRequest returns the position at which a replay or a sweep last requested an evaluation by a trigger.
func LastRequest(s *eventstore.Session, trigger string) event.Position {
	position, _ := requests.In(s).Get(trigger)
	return position
}

// Wait is a wait as the API shows it.
type Wait struct {
	Activity  event.ID       `json:"activity"`
	Record    data.Reference `json:"record"`
	Trigger   string         `json:"trigger" names:"trigger"`
	Reason    string         `json:"reason" doc:"The clause of requeue_if that is true"`
	Replay    bool           `json:"replay"`
	Tries     int32          `json:"tries"`
	Since     time.Time      `json:"since"`
	RetryAt   time.Time      `json:"retry_at" doc:"When the activity is next evaluated, unless a record that it waits for changes sooner"`
	ExpiresAt time.Time      `json:"expires_at"`
}

type found = table.Found[[16]byte, row]

// List pages through the waits, of one trigger if it is named.
func List(s *eventstore.Session, triggerName string, q paging.Query) paging.List[Wait] {
	rows := waits.In(s).Where(`since > 0 AND since < $2 AND $3 IN ('', trigger) ORDER BY since DESC LIMIT $4`, q.Before, triggerName, q.Fetch())
	return paging.Fill(s, q, rows, func(f found) event.Position { return f.Row.Since }, func(some []found) (items []Wait, _ int) {
		for _, f := range some {
			s.PrefetchEvent(f.Row.Activity.Position())
			s.PrefetchEvent(f.Row.Since)
			s.PrefetchEvent(f.Row.Last)
		}
		for _, f := range some {
			w := f.Row
			items = append(items, Wait{
				w.Activity, record.RefOf(s.Event(w.Activity.Position())), w.Trigger, s.Event(w.Last).Data.(*trigger.ActivityDecided).Clause,
				w.Replay, w.Tries, s.Event(w.Since).At, w.RetryAt.UTC(), w.Deadline.UTC(),
			})
		}
		return items, 0
	})
}
