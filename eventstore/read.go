package eventstore

import (
	"bytes"
	"context"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
)

// Scan streams the rows after one position and through another, in order, with their payloads, digests
// and hashes. No event can later appear among them. A row is valid only until each returns.
func (s *Session) Scan(after, through event.Position, each func(*block.Row) error) {
	s.openRange(after, through, bothColumns, func(o *block.Opened, first, last event.Position) error {
		rows, err := o.Chain()
		for position := first; err == nil && position <= last; position++ {
			err = each(&rows[position-o.First])
		}
		return err
	})
}

func (s *Session) openRange(after, through event.Position, read columns, each func(o *block.Opened, first, last event.Position) error) {
	if ctx, db := s.Direct(); s.Err() == nil {
		s.Fail(openRange(ctx, db, s.Workspace, after, through, read, each))
	}
}

// Range reads the events after one position and through another, in order. They may lack their payloads.
func (s *Session) Range(after, through event.Position) []event.Event {
	return s.RangeOfAtLeast(nil, after, through)
}

// RangeOfAtLeast is Range for a reader that needs only the events which pass a filter. It leaves out the others where that
// saves decoding them.
func (s *Session) RangeOfAtLeast(passes Filter, after, through event.Position) []event.Event {
	own := s.events.appended
	if len(own) > 0 {
		first := own[0].Position
		own = own[min(max(after+1-first, 0), int64(len(own))):min(max(through+1-first, after+1-first, 0), int64(len(own)))]
		through = min(through, first-1)
	}
	ctx, db := s.Direct()
	events, err := s.store.readRange(ctx, db, s.Head, after, through, passes, nil)
	if s.Fail(err); s.Err() != nil {
		return nil
	}
	return append(events, own...)
}

// readRange takes events from the tail for as long as that has them, and then from the database.
func (s *Store) readRange(ctx context.Context, db postgres.Querier, head Head, after, through event.Position, passes Filter, buffer []event.Event) ([]event.Event, error) {
	events := slices.Grow(buffer, int(max(through-after, 0)))
	for after < through {
		cached := s.tail.from(head, after+1)
		if len(cached) == 0 {
			break
		}
		cached = cached[:min(int64(len(cached)), through-after)]
		events, after = append(events, cached...), after+int64(len(cached))
	}
	err := openRange(ctx, db, head.Workspace, after, through, factsColumn, s.decodeInto(&events, passes))
	return events, err
}

// decodeInto returns a function that appends the events of a block which pass a filter. A nil filter passes all.
// The events have their payloads if the block has them.
func (s *Store) decodeInto(events *[]event.Event, passes Filter) func(o *block.Opened, first, last event.Position) error {
	var r block.Row
	return func(o *block.Opened, first, last event.Position) (err error) {
		for position := first; err == nil && position <= last; position++ {
			if o.Payloads == nil {
				o.Read(position, &r)
			} else if err := o.ReadWithPayload(position, &r); err != nil {
				return err
			}
			if passes == nil || passes(&r) {
				var e event.Event
				r.Payload = bytes.Clone(r.Payload)
				e, err = r.Event(s.Decode)
				*events = append(*events, e)
			}
		}
		return err
	}
}

// RangeWithPayloads is Range for stored events, with their payloads. Use Fitting to bound their size.
func (s *Session) RangeWithPayloads(after, through event.Position) (events []event.Event) {
	s.openRange(after, through, bothColumns, s.store.decodeInto(&events, nil))
	return events
}

// Filter chooses events before they are decoded, which saves decoding the rest.
type Filter func(*block.Row) bool

// OfTypes chooses the events of some types.
func OfTypes(types ...string) Filter {
	return func(r *block.Row) bool { return slices.Contains(types, r.Type) }
}

// HasPayload chooses the events that still have a payload.
func HasPayload(r *block.Row) bool { return r.Size > 0 }

// Select is Range for the stored events that pass a filter, without their payloads.
func (s *Session) Select(passes Filter, after, through event.Position) (events []event.Event) {
	if s.openRange(after, min(through, s.stored()), factsColumn, s.store.decodeInto(&events, passes)); s.Err() != nil {
		return nil
	}
	return events
}

// Find is Select for only the positions.
func (s *Session) Find(passes Filter, after, through event.Position) (positions []event.Position) {
	s.Select(func(r *block.Row) bool {
		if passes(r) {
			positions = append(positions, r.Position)
		}
		return false
	}, after, through)
	return positions
}

// Fitting shortens a range so that its payloads fit in about so many bytes. It keeps at least one event.
// It goes by whole blocks, so it can exceed the limit by one block.
func (s *Session) Fitting(after, through event.Position, bytes int) event.Position {
	fits := through
	s.readBlocks(spanOf(after, through), neitherColumn, func(b block.Block) error {
		if bytes -= int(b.PayloadBytes); bytes < 0 && b.First > after+1 {
			fits = min(fits, b.First-1)
		}
		return nil
	})
	return fits
}

// lastBlockBefore searches by halves for the end of the last block whose events are all early. Times fall along
// a log only where the clock jumped back, and every event before the last early jump counts as early. No event
// after the position $4 does.
const lastBlockBefore = `
WITH RECURSIVE jump AS (
    SELECT coalesce(max(position), 0) AS position FROM onset.clock_jumps WHERE workspace = $1 AND at < $3 AND position <= $4
), search (low, high) AS (
    SELECT 0::bigint, $2::bigint
  UNION ALL
    SELECT CASE WHEN early THEN last ELSE low END, CASE WHEN early THEN high ELSE least(first, middle) - 1 END
    FROM search,
        LATERAL (SELECT (low + high + 1) / 2 AS middle) half,
        LATERAL (SELECT first, last, last <= $4 AND (at < $3 OR last <= (SELECT position FROM jump)) AS early
                 FROM onset.blocks WHERE workspace = $1 AND last >= middle ORDER BY last LIMIT 1) probe
    WHERE low < high
)
SELECT greatest(max(low), (SELECT position FROM jump)) FROM search`

// Before returns the position of the last event that was stored before a time, or zero. What the clock has since
// jumped back from counts as before that time.
func (s *Session) Before(t time.Time) event.Position { return s.before(t, math.MaxInt64) }

const firstJumpPast = `SELECT coalesce(min(position) - 1, $3) FROM onset.clock_jumps WHERE workspace = $1 AND ahead >= $2`

// BeforeFirstReaching returns the position of the last event before the log's time first reached t, or zero. It
// differs from Before only if the clock has jumped back from t or later.
func (s *Session) BeforeFirstReaching(t time.Time) event.Position {
	return s.before(t, table.One(s, pgx.RowTo[int64], firstJumpPast, t, int64(math.MaxInt64)))
}

// before is Before for the log up to the position end.
func (s *Session) before(t time.Time, end event.Position) event.Position {
	t = t.Add(time.Microsecond - 1).Truncate(time.Microsecond)
	last := min(table.One(s, pgx.RowTo[int64], lastBlockBefore, min(s.stored(), end), t, end), s.Position)
	if last < min(s.stored(), end) {
		s.openAt([]event.Position{last + 1}, factsColumn, func(o *block.Opened, _ event.Position) error {
			for last < min(o.Last, end) && o.Time(last+1).Before(t) {
				last++
			}
			return nil
		})
	}
	if last >= s.stored() && s.At.Before(t) {
		return min(s.Position, end) // the transaction's own events all have the time of its head
	}
	return last
}
