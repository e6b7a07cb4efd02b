// Package world answers expressions' lookups from one snapshot, as the records
// are or as they were. It has no table of its own.
package world

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/timeline"
)

// Now asks for the records as the snapshot has them.
const Now domain.Position = 0

// batchedRounds is how deep a chain of lookups is read in bulk. Beyond it each
// lookup goes to the database as it is made.
const batchedRounds = 4

// Records are read so many at a time, and in bulk only until the world holds what
// one evaluation may look up. After that each evaluation's own limit holds.
const (
	readTogether  = 128
	eventOverhead = 256
)

// World reads records in bulk for code that asks for them one by one: that code
// runs, gets nothing for what is not loaded yet, and runs again once it is.
type World struct {
	s       *eventstore.Session
	records map[question]domain.Event
	links   map[domain.Key][]domain.Key
	asked   []question
	linked  []domain.Key
	eager   bool
	bytes   int
}

type question struct {
	record domain.Key
	asOf   domain.Position
}

// In makes a world of the session's snapshot. Outside Settle it reads at once.
func In(s *eventstore.Session) *World {
	return &World{s: s, records: map[question]domain.Event{}, links: map[domain.Key][]domain.Key{}, eager: true}
}

// Settle calls try for each index below n until that call had all it asked
// for, so only its last call counts. Once the budget is spent it drops the later
// indexes, and gives the number that it saw through, which is at least one.
func (w *World) Settle(n int, budget time.Duration, try func(i int)) int {
	defer func() { w.eager = true }()
	deadline, pending := time.Now().Add(budget), make([]int, n)
	for i := range pending {
		pending[i] = i
	}
	for round := 0; len(pending) > 0; round++ {
		var again []int
		w.eager = round == batchedRounds || w.bytes > domain.MaxLookupBytes
		for _, i := range pending {
			w.s.GiveWay()
			open := len(w.asked) + len(w.linked)
			if try(i); len(w.asked)+len(w.linked) > open {
				again = append(again, i)
			}
			if time.Now().After(deadline) {
				n = i + 1
				break
			}
		}
		w.load()
		pending = again
	}
	return n
}

// AsOf shows the records as of a position, or Now.
func (w *World) AsOf(position domain.Position) domain.World { return moment{w, position} }

type moment struct {
	*World
	asOf domain.Position
}

func (m moment) Record(key domain.Key) data.JSON { return domain.RecordData(m.latest(key)) }

func (m moment) Linked(link domain.Key) (events []domain.Event) {
	if _, loaded := m.links[link]; !loaded {
		if m.linked = append(m.linked, link); m.eager {
			m.load()
		}
	}
	for keys, size := m.links[link], 0; len(keys) > 0 && len(events) <= domain.MaxLookups && size <= domain.MaxLookupBytes; keys = keys[1:] {
		if e := m.latest(keys[0]); e.Payload != nil {
			events, size = append(events, e), size+len(e.Payload)
		}
	}
	slices.SortFunc(events, func(a, b domain.Event) int { return cmp.Compare(domain.RecordRef(a).ID, domain.RecordRef(b).ID) })
	return events
}

func (m moment) latest(key domain.Key) domain.Event {
	q := question{key, m.asOf}
	if _, loaded := m.records[q]; !loaded {
		if m.asked = append(m.asked, q); m.eager {
			m.load()
		}
	}
	return m.records[q]
}

func (w *World) load() {
	if len(w.linked) > 0 {
		for _, link := range w.linked {
			w.links[link] = nil
		}
		for _, pair := range records.Linked(w.s, w.linked) {
			w.links[pair.Target] = append(w.links[pair.Target], pair.Owner)
		}
	}
	positions := w.locate()
	for from := 0; from < len(positions) && (w.eager || w.bytes <= domain.MaxLookupBytes); from += readTogether {
		for i, e := range w.s.Events(positions[from:min(from+readTogether, len(positions))]) {
			w.keep(w.asked[from+i], e)
		}
	}
	w.asked, w.linked = nil, nil
}

func (w *World) keep(q question, e domain.Event) {
	if f, ok := e.Fact.(*domain.RecordChanged); !ok || f.Change == domain.Deleted {
		e = domain.Event{}
	}
	if _, known := w.records[q]; !known {
		w.records[q], w.bytes = e, w.bytes+eventOverhead+len(e.Payload)
	}
}

// locate finds the event that answers each question. One world is asked either
// about now or about the past.
func (w *World) locate() []domain.Position {
	keys, positions := make([]domain.Key, len(w.asked)), make([]domain.Position, len(w.asked))
	for i, q := range w.asked {
		keys[i], positions[i] = q.record, q.asOf
	}
	if len(keys) > 0 && positions[0] != Now {
		return timeline.AsOf(w.s, keys, positions)
	}
	for _, key := range keys {
		records.Want(w.s, key)
	}
	for i, key := range keys {
		positions[i] = records.Get(w.s, key).Position
	}
	return positions
}
