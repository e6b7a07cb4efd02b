package counters

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/projections/recordstate"
)

// Prefetch asks for a counter to be loaded with the next read.
func Prefetch(s *eventstore.Session, key event.Key) { counters.In(s).Prefetch(key) }

// Get reads a counter.
func Get(s *eventstore.Session, key event.Key) count.Counter {
	r, _ := counters.In(s).Get(key)
	c := make(count.Counter, 0, len(r.members)/memberSize)
	for m := range slices.Chunk(r.members, memberSize) {
		c = append(c, count.Member{
			Activity: int64(binary.BigEndian.Uint64(m)), At: time.UnixMicro(int64(binary.BigEndian.Uint64(m[8:]))), Record: event.Key(m[16:32]), Replayed: m[32] == 1,
		})
	}
	return c
}

// PrefetchTaker asks for what Taker will read.
func PrefetchTaker(s *eventstore.Session, activity event.Position, trigger string) {
	counted.In(s).Prefetch(memberKey(activity, trigger))
}

// Taker returns the count that an activity was part of when that was reached, or nil.
func Taker(s *eventstore.Session, activity event.Position, trigger string) *count.Reached {
	position, _ := counted.In(s).Get(memberKey(activity, trigger))
	reached, _ := s.Event(position).Data.(*count.Reached)
	return reached
}

// Left returns the members of a count that was reached, without those whose records have been erased since.
func Left(s *eventstore.Session, reached *count.Reached) (members count.Counter) {
	for _, e := range s.EventsAt(reached.Members) {
		members = append(members, count.Member{Activity: e.Position, Record: e.Data.(*record.Changed).Record, At: e.At})
		recordstate.Prefetch(s, members[len(members)-1].Record)
	}
	return slices.DeleteFunc(members, func(m count.Member) bool { return recordstate.ErasedSince(s, m.Record, m.Activity) })
}

// Idle says since when a counter has gained no member.
type Idle struct {
	Counter [16]byte
	Trigger string
	Since   time.Time
}

const idleBefore = `SELECT counter, trigger, added FROM onset.counters WHERE workspace = $1 AND counter > $2 AND added < $3 ORDER BY counter LIMIT $4`

// IdleBefore returns, in order, up to limit counters after a key that have gained no member since a time. It may scan all of
// the workspace's counters, so it must not be called under the head lock.
func IdleBefore(s *eventstore.Session, before time.Time, after event.Key, limit int) []Idle {
	return table.Collect(s, pgx.RowToStructByPos[Idle], idleBefore, [16]byte(after), before, limit)
}

// IdleOf reads since when a counter has gained no member, if the counter exists.
func IdleOf(s *eventstore.Session, key event.Key) (_ Idle, exists bool) {
	r, exists := counters.In(s).Get(key)
	return Idle{key, r.trigger, r.added}, exists
}
