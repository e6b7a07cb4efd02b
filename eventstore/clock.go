package eventstore

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/table"
)

// JumpTolerance is how far the database's clock may fall behind a log's latest time before that counts as a jump.
// Within the tolerance, the log's time stands still.
const JumpTolerance = 10 * time.Second

// Jump is a point at which the log's time went back.
type Jump struct{ From, To time.Time }

var jumps = table.New[int64]("clock_jumps", "position",
	table.Col("ahead", func(j *Jump) *time.Time { return &j.From }),
	table.Col("at", func(j *Jump) *time.Time { return &j.To }),
)

type jumpProjection struct{ ProjectionInfo }

var jumpsProjection = jumpProjection{Describe("clock_jumps", 1, &jumps.Shape)}

func (jumpProjection) Fold(s *Session, e event.Event) {
	if f, ok := e.Data.(*event.ClockJumped); ok {
		jumps.In(s).Insert(e.Position, Jump{f.From, e.At})
	}
}

const headsAhead = `SELECT workspace FROM onset.heads WHERE at > $1`

// AheadOfClock lists the workspaces whose logs hold a time that has not come yet.
func (s *Store) AheadOfClock(ctx context.Context) ([]event.WorkspaceID, error) {
	now, err := s.Now(ctx)
	if err != nil {
		return nil, err
	}
	rows, _ := s.Pool.Query(ctx, headsAhead, now.Add(JumpTolerance))
	return pgx.CollectRows(rows, pgx.RowTo[event.WorkspaceID])
}

// FollowClock sets the log's time back to the database's time if the database's clock has jumped back, and returns
// the event that records the jump. This is the only way that time decreases along a log.
func (tx *Tx) FollowClock() (_ event.Event, jumped bool) {
	ahead := tx.At
	if ahead.Sub(tx.clock) <= JumpTolerance {
		return event.Event{}, false
	}
	tx.Now = tx.clock
	return tx.Emit(event.Pending{Data: &event.ClockJumped{From: ahead}}), true
}

// Jumps lists the jumps of one log, oldest first. Most logs have none.
type Jumps []Jump

const allJumps = `SELECT ahead, at FROM onset.clock_jumps WHERE workspace = $1 ORDER BY position`

// Jumps reads every jump of the session's log.
func (s *Session) Jumps() Jumps {
	return table.Collect(s, func(row pgx.CollectableRow) (Jump, error) {
		var j Jump
		err := row.Scan(&j.From, &j.To)
		return Jump{j.From.UTC(), j.To.UTC()}, err
	}, allJumps)
}

// Last returns the latest jump, if there is one.
func (js Jumps) Last() (_ Jump, found bool) {
	if len(js) == 0 {
		return Jump{}, false
	}
	return js[len(js)-1], true
}

// Passed reports whether a jump happened after the log's time had reached t.
func (js Jumps) Passed(t time.Time) bool {
	return slices.ContainsFunc(js, func(j Jump) bool { return !j.From.Before(t) })
}
