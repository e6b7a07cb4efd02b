// Package lookup answers the lookups of expressions from one snapshot, with the records as they are now or as they
// were at a position. It has no table of its own.
package lookup

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
)

// Now asks for the records as the snapshot has them.
const Now event.Position = math.MaxInt64

// batchedRounds is how many levels of dependent lookups are read in bulk. Each deeper lookup queries the database as
// it is made.
const batchedRounds = 4

// Records are read readTogether at a time. Bulk reading stops once the Reader holds as many bytes as one evaluation
// may look up. After that, each evaluation's own limit applies.
const (
	readTogether  = 128
	eventOverhead = 256
)

// Reader reads records in bulk for code that asks for them one by one. The code runs, gets nothing for each record
// that is not loaded yet, and runs again once those records are loaded.
type Reader struct {
	s         *eventstore.Session
	histories map[event.Key]history
	versions  map[event.Position]event.Event    // the zero event where the record had no data
	paged     map[event.Position]event.Position // the transaction of each version that was written in pages
	links     map[event.Key][]event.Key
	requests  []request
	linked    []event.Key
	eager     bool
	enough    bool
	bytes     int
}

type request struct {
	record event.Key
	asOf   event.Position
}

// history lists consecutive events of one record, oldest first. It answers lookups as of any position from its first
// event up to through.
type history struct {
	positions []event.Position
	through   event.Position
}

func (h history) at(asOf event.Position) (_ event.Position, known bool) {
	if len(h.positions) == 0 || asOf < h.positions[0] || asOf > h.through {
		return 0, false
	}
	i, exact := slices.BinarySearch(h.positions, asOf)
	if !exact {
		i--
	}
	return h.positions[i], true
}

// In makes a Reader for the session's snapshot. Outside Batch, the Reader loads each record at once.
func In(s *eventstore.Session) *Reader {
	return &Reader{
		s: s, histories: map[event.Key]history{}, versions: map[event.Position]event.Event{0: {}},
		paged: map[event.Position]event.Position{}, links: map[event.Key][]event.Key{}, eager: true,
	}
}

// Batch calls try for each index below n, and repeats a call until it has had every record that it asked for. Only
// the last call for an index counts. When a round has spent the time budget, Batch drops the later indexes. Each round
// has a budget of its own, or a slow read would be thrown away before it is used. Batch returns the number of indexes that it
// completed, which is at least one.
func (r *Reader) Batch(n int, budget time.Duration, try func(i int)) int {
	defer func() { r.eager = true }()
	pending := make([]int, n)
	for i := range pending {
		pending[i] = i
	}
	for round := 0; len(pending) > 0; round++ {
		var again []int
		deadline := time.Now().Add(budget)
		r.eager, r.enough = round == batchedRounds || r.bytes > record.MaxLookupBytes, false
		for _, i := range pending {
			r.s.GiveWay()
			open := len(r.requests) + len(r.linked)
			if try(i); len(r.requests)+len(r.linked) > open {
				again = append(again, i)
			}
			if r.enough || time.Now().After(deadline) {
				n = i + 1
				break
			}
		}
		r.load()
		pending = again
	}
	return n
}

// Enough makes Batch drop the indexes after the current one.
func (r *Reader) Enough() { r.enough = true }

// AsOf shows the records as of a position, or Now. An erased record is never shown.
func (r *Reader) AsOf(position event.Position) record.Snapshot { return snapshot{r, position} }

// Horizon returns the position as of which the rules of a write see the records.
func (r *Reader) Horizon(write record.Activity) event.Position {
	return recordstate.Horizon(r.s, write)
}

type snapshot struct {
	*Reader
	asOf event.Position
}

func (m snapshot) Record(key event.Key) data.JSON { return record.DataOf(m.latest(key)) }

func (m snapshot) Linked(link event.Key) (events []event.Event) {
	if _, loaded := m.links[link]; !loaded {
		if m.linked = append(m.linked, link); m.eager {
			m.load()
		}
	}
	for keys, size := m.links[link], 0; len(keys) > 0 && len(events) <= record.MaxLookups && size <= record.MaxLookupBytes; keys = keys[1:] {
		if e := m.latest(keys[0]); e.Payload != nil {
			events, size = append(events, e), size+len(e.Payload)
		}
	}
	slices.SortFunc(events, func(a, b event.Event) int { return cmp.Compare(record.RefOf(a).ID, record.RefOf(b).ID) })
	return events
}

// latest returns a record's latest event. If that is in a transaction which is not committed yet, it returns the one from before
// the transaction.
func (m snapshot) latest(key event.Key) event.Event {
	position := m.locateVersion(request{key, m.asOf})
	if opened := m.paged[position]; recordstate.Committed(m.s, opened) > min(m.asOf, m.s.Position) {
		position = m.locateVersion(request{key, opened})
	}
	return m.versions[position]
}

// locateVersion returns the position of the event that answers a request, or zero if that event is not loaded yet.
func (r *Reader) locateVersion(q request) event.Position {
	position, known := r.answer(q)
	if !known {
		if r.requests = append(r.requests, q); r.eager {
			r.load()
			position, _ = r.answer(q)
		}
	}
	return position
}

func (r *Reader) answer(q request) (_ event.Position, known bool) {
	position, known := r.histories[q.record].at(q.asOf)
	if _, loaded := r.versions[position]; !known || !loaded {
		return 0, false
	}
	return position, true
}

func (r *Reader) load() {
	if len(r.linked) > 0 {
		for _, link := range r.linked {
			r.links[link] = nil
		}
		for _, pair := range recordstate.Linked(r.s, r.linked) {
			r.links[pair.Target] = append(r.links[pair.Target], pair.Owner)
		}
	}
	r.locate()
	var positions []event.Position
	for _, q := range r.requests {
		position, _ := r.histories[q.record].at(q.asOf)
		if _, loaded := r.versions[position]; loaded {
			continue
		} else if row := recordstate.Get(r.s, q.record); row.Position == position && row.Payload != nil {
			r.keep(position, recordstate.Latest(r.s, q.record, row))
		} else {
			positions = append(positions, position)
		}
	}
	for from := 0; from < len(positions) && (r.eager || r.bytes <= record.MaxLookupBytes); from += readTogether {
		for i, e := range r.s.Events(positions[from:min(from+readTogether, len(positions))]) {
			r.keep(positions[from+i], e)
		}
	}
	r.requests, r.linked = nil, nil
}

func (r *Reader) keep(position event.Position, e event.Event) {
	f, changes := e.Data.(*record.Changed)
	if changes && f.Paged != 0 {
		r.paged[position] = f.Paged
	}
	if !changes || f.Change == record.Deleted {
		e = event.Event{}
	}
	if _, known := r.versions[position]; !known {
		r.versions[position], r.bytes = e, r.bytes+eventOverhead+len(e.Payload)
	}
}

// span is the earliest and the latest position at which a record is looked up.
type span struct{ from, through event.Position }

// locate reads as much of each record's history as the pending lookups need. Most records have not changed since the
// position asked for, and then the record's pointer is enough.
func (r *Reader) locate() {
	for _, q := range r.requests {
		recordstate.Prefetch(r.s, q.record)
	}
	spans, missing := map[event.Key]span{}, map[event.Key]span{}
	for _, q := range r.requests {
		h, seen := r.histories[q.record]
		if !seen {
			h = currentHistory(recordstate.Get(r.s, q.record))
			r.histories[q.record] = h
		}
		wanted, widened := spans[q.record]
		if !widened {
			wanted = span{q.asOf, q.asOf}
		}
		spans[q.record] = span{min(wanted.from, q.asOf), max(wanted.through, q.asOf)}
		if _, known := h.at(q.asOf); !known {
			missing[q.record] = span{}
		}
	}
	for key := range missing {
		missing[key] = spans[key]
		if h := r.histories[key]; !r.eager && h.through != Now { // the next round also repeats the lookups that were already answered
			missing[key] = span{min(spans[key].from, h.positions[0]), max(spans[key].through, h.through)}
		}
	}
	r.readSpans(missing)
}

func currentHistory(rec record.Record) history {
	switch {
	case rec.State == record.Tombstone:
		return history{[]event.Position{0}, Now}
	case rec.Length == 1:
		return history{[]event.Position{0, rec.Position}, Now}
	}
	return history{[]event.Position{rec.Position}, Now}
}

func (r *Reader) readSpans(spans map[event.Key]span) {
	if len(spans) == 0 {
		return
	}
	keys := slices.Collect(maps.Keys(spans))
	from, through := make([]event.Position, len(keys)), make([]event.Position, len(keys))
	for i, key := range keys {
		from[i], through[i] = spans[key].from, spans[key].through
	}
	for i, positions := range timeline.Between(r.s, keys, from, through) {
		r.histories[keys[i]] = history{positions, through[i]}
	}
}
