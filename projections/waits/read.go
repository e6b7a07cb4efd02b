package waits

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/paging"
)

// Want asks for a wait to be read with the next.
func Want(s *eventstore.Session, key domain.Key) { waits.In(s).Want(key) }

// Get reads a wait.
func Get(s *eventstore.Session, key domain.Key) (domain.Wait, bool) {
	r, waiting := waits.In(s).Get(key)
	return r.Wait, waiting
}

// Watching gives each of the keys with the waits that watch it, and wants those.
func Watching(s *eventstore.Session, keys []domain.Key) []eventstore.Pair {
	pairs := watches.Pointing(s, keys)
	for _, pair := range pairs {
		Want(s, pair.Owner)
	}
	return pairs
}

// Due reads up to so many waits whose timers have run out.
func Due(s *eventstore.Session, limit int) (due []domain.Wait) {
	for _, found := range waits.In(s).Where(`NOT woken AND retry_at <= $2 ORDER BY retry_at LIMIT $3`, s.Now, limit) {
		due = append(due, found.Row.Wait)
	}
	return due
}

const nextTimers = `
SELECT workspace, next.retry_at FROM onset.heads h,
    LATERAL (SELECT retry_at FROM onset.waits WHERE workspace = h.workspace AND NOT woken ORDER BY retry_at LIMIT 1) next`

// Timers finds the first timer of each workspace that has any.
func Timers(ctx context.Context, db eventstore.Querier) ([]eventstore.Timer, error) {
	rows, _ := db.Query(ctx, nextTimers)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[eventstore.Timer])
}

// LastRequest is where a replay or a sweep last asked anything of a trigger.
func LastRequest(s *eventstore.Session, trigger string) domain.Position {
	position, _ := requests.In(s).Get(trigger)
	return position
}

// Wait is a wait as the API shows it.
type Wait struct {
	Activity  domain.ID      `json:"activity"`
	Record    data.Reference `json:"record"`
	Trigger   string         `json:"trigger"`
	Reason    string         `json:"reason" doc:"The clause of requeue_if that holds"`
	Replay    bool           `json:"replay"`
	Tries     int32          `json:"tries"`
	Since     time.Time      `json:"since"`
	RetryAt   time.Time      `json:"retry_at" doc:"Or sooner, when a record that it watches changes"`
	ExpiresAt time.Time      `json:"expires_at"`
}

type found = eventstore.Found[[16]byte, row]

// List pages through the waits, of one trigger if it is named.
func List(s *eventstore.Session, trigger string, q paging.Query) paging.List[Wait] {
	rows := waits.In(s).Where(`since > 0 AND since < $2 AND $3 IN ('', trigger) ORDER BY since DESC LIMIT $4`, q.Before, trigger, q.Fetch())
	return paging.Fill(s, q, rows, func(f found) domain.Position { return f.Row.Since }, func(some []found) (items []Wait, _ int) {
		for _, f := range some {
			s.WantEvent(f.Row.Activity.Position())
			s.WantEvent(f.Row.Since)
			s.WantEvent(f.Row.Last)
		}
		for _, f := range some {
			w := f.Row
			items = append(items, Wait{
				w.Activity, domain.RecordRef(s.Event(w.Activity.Position())), w.Trigger, s.Event(w.Last).Fact.(*domain.ActivityDecided).Clause,
				w.Replay, w.Tries, s.Event(w.Since).At, w.RetryAt.UTC(), w.Deadline.UTC(),
			})
		}
		return items, 0
	})
}
