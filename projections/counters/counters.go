// Package counters keeps what the triggers that count have counted so far, and which activities have been part of a firing.
package counters

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

var counters = table.New[[16]byte]("counters", "counter",
	table.Col("members", func(packed *[]byte) *[]byte { return packed }),
).WithWeight(func(packed *[]byte) int { return len(*packed) })

// counted has the position of the count.reached event that took each activity.
var counted = table.New[[16]byte]("counted", "member",
	table.Col("position", func(p *int64) *int64 { return p }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("counters", 1, &counters.Shape, &counted.Shape)}

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *trigger.ActivityDecided:
		if f.Count != nil {
			Prefetch(s, f.Count.Counter)
		}
	case *count.Reached:
		Prefetch(s, f.Counter)
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *trigger.ActivityDecided:
		if f.Count != nil {
			put(s, f.Count.Counter, Get(s, f.Count.Counter).With(trigger.MemberOf(f.Cause, f.Count), f.Count.Expired))
		}
	case *count.Reached:
		put(s, f.Counter, Get(s, f.Counter).Without(f.Members))
		for _, member := range f.Members {
			counted.In(s).Put(memberKey(member, f.Trigger), e.Position)
		}
	}
}

// memberKey begins with the position, so that new rows go to the end of the index.
func memberKey(activity event.Position, trigger string) event.Key {
	key := event.PlainKey(trigger)
	binary.BigEndian.PutUint64(key[:], uint64(activity))
	return key
}

// A member is packed as its activity's position, its time in microseconds, its record's key and one byte for Replayed.
const memberSize = 8 + 8 + 16 + 1

func put(s *eventstore.Session, key event.Key, c count.Counter) {
	if len(c) == 0 {
		counters.In(s).Delete(key)
		return
	}
	packed := make([]byte, 0, len(c)*memberSize)
	for _, m := range c {
		packed = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(packed, uint64(m.Activity)), uint64(m.At.UnixMicro()))
		if packed = append(append(packed, m.Record[:]...), 0); m.Replayed {
			packed[len(packed)-1] = 1
		}
	}
	counters.In(s).Put(key, packed)
}

// Prefetch asks for a counter to be loaded with the next read.
func Prefetch(s *eventstore.Session, key event.Key) { counters.In(s).Prefetch(key) }

// Get reads a counter.
func Get(s *eventstore.Session, key event.Key) count.Counter {
	packed, _ := counters.In(s).Get(key)
	c := make(count.Counter, 0, len(packed)/memberSize)
	for m := range slices.Chunk(packed, memberSize) {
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
