// Package counters keeps what the triggers that count have counted so far, and which activities have been part of a firing.
package counters

import (
	"encoding/binary"
	"time"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

type row struct {
	trigger string
	added   time.Time // when the counter last gained a member
	members []byte
}

var counters = table.New[[16]byte]("counters", "counter",
	table.Col("trigger", func(r *row) *string { return &r.trigger }),
	table.Col("added", func(r *row) *time.Time { return &r.added }),
	table.Col("members", func(r *row) *[]byte { return &r.members }),
).WithWeight(func(r *row) int { return len(r.members) })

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
			put(s, f.Count.Counter, row{trigger: f.Trigger, added: e.At}, Get(s, f.Count.Counter).With(trigger.MemberOf(f.Cause, f.Count), f.Count.Expired))
		}
	case *count.Reached:
		r, _ := counters.In(s).Get(f.Counter)
		put(s, f.Counter, r, Get(s, f.Counter).Without(f.Members))
		for _, member := range f.Members {
			counted.In(s).Put(memberKey(member, f.Trigger), e.Position)
		}
	case *count.Pruned:
		for _, key := range f.Counters {
			counters.In(s).Delete(key)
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

func put(s *eventstore.Session, key event.Key, r row, c count.Counter) {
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
	r.members = packed
	counters.In(s).Put(key, r)
}
