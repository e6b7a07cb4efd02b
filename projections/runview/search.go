package runview

import (
	"math"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/runlinks"
	"github.com/onset-engine/onset/projections/timeline"
)

// A filter that needs the runs' events looks at candidatesAtOnce runs at a time, and gives up for this page after searchTime.
const (
	candidatesAtOnce = 1000
	searchTime       = time.Second
	quickSearchTime  = 30 * time.Millisecond
)

// Found is a page of matching runs.
type Found struct {
	Refs []Ref
	// Through is how far the span has been searched, or zero if nothing is left of it.
	Through event.Position
}

// Search returns up to limit matching runs that were opened in a span, in the span's order. A page can be short, or
// empty, although more of the span is left.
func (x *Index) Search(f Filter, span queue.Span, limit int) (Found, error) {
	return x.search(f, span, limit, searchTime)
}

// search looks at candidatesAtOnce runs at least, however little patience it has. So a small workspace is searched in one page.
func (x *Index) search(f Filter, span queue.Span, limit int, patience time.Duration) (found Found, err error) {
	if f, err = f.resolved(x.s); err != nil {
		return found, err
	}
	if span.Before = min(span.Before, x.s.Position+1); !f.From.IsZero() {
		span.After = max(span.After, x.s.Before(f.From))
	}
	if !f.To.IsZero() {
		span.Before = min(span.Before, x.s.Before(f.To)+1)
	}
	for deadline, some := time.Now().Add(patience), limit; span.Before-span.After > 1 && x.s.Err() == nil; some = max(limit, candidatesAtOnce) {
		refs, through := x.candidates(f, span, some)
		if found.Refs, found.Through = append(found.Refs, f.narrow(x.s, refs)...), through; len(found.Refs) >= limit {
			found.Refs, found.Through = found.Refs[:limit], found.Refs[limit-1].Position
			return found, nil
		} else if through == 0 || some >= candidatesAtOnce && time.Now().After(deadline) {
			return found, nil
		}
		span = span.Rest(through)
	}
	found.Through = 0
	return found, nil
}

// candidates returns runs that may match, from the most selective index. It has found every match from the start of the span
// through a position, which is zero if that is the whole span.
func (x *Index) candidates(f Filter, span queue.Span, limit int) (refs []Ref, through event.Position) {
	switch {
	case !f.Record.IsZero():
		positions, through := x.ofRecord(f.Record, span, limit)
		return x.at(positions), through
	case f.linked != nil:
		refs = x.at(runlinks.Of(x.s, f.linked[0], span, limit))
	default:
		if f.statusBits() != 0 {
			refs = x.finishedIn(f, span, limit)
		}
		if f.takes(run.Queued) || f.takes(run.Running) {
			for _, state := range queue.Matching(x.s, f.Owners, f.Status, span, limit) {
				refs = append(refs, refOf(state))
			}
		}
		slices.SortFunc(refs, func(a, b Ref) int { return span.Compare(a.Position, b.Position) })
	}
	if len(refs) < limit {
		return refs, 0
	}
	return refs[:limit], refs[limit-1].Position
}

// at locates the runs that were opened at some positions, and keeps their order.
func (x *Index) at(positions []event.Position) []Ref {
	openings := x.s.EventsAt(positions)
	if len(positions) > 1 && positions[0] > positions[1] {
		slices.Reverse(openings)
	}
	return x.Find(openings...)
}

// ofRecord returns the positions of a record's runs, as candidates does. The timeline can only be read newest first, so the
// other order reads all of it.
func (x *Index) ofRecord(record event.Key, span queue.Span, limit int) (runs []event.Position, through event.Position) {
	if !span.NewestFirst {
		limit = math.MaxInt32
	}
	shown := timeline.ShownBefore(x.s, []event.Key{record}, span.Before, limit)
	runs = runlinks.Of(x.s, runlinks.OfRecord(record), span, limit)
	for _, list := range [][]event.Position{shown, runs} {
		if len(list) == limit && list[limit-1] > span.After {
			through = max(through, list[limit-1])
		}
	}
	for _, e := range x.s.EventsAt(shown) {
		if f, opens := e.Data.(*run.Opened); opens {
			for i := range event.Position(f.Runs()) {
				runs = append(runs, e.Position+i)
			}
		}
	}
	runs = slices.DeleteFunc(runs, func(run event.Position) bool { return !span.Has(run) || run < through })
	slices.SortFunc(runs, span.Compare)
	if runs = slices.Compact(runs); len(runs) > candidatesAtOnce {
		return runs[:candidatesAtOnce], runs[candidatesAtOnce-1]
	}
	return runs, through
}

// finishedIn returns finished runs in a span that pass f.matches, in no order. They include at least the span's first limit such runs.
func (x *Index) finishedIn(f Filter, span queue.Span, limit int) (refs []Ref) {
	keep := func(ref Ref) {
		if ref.Erased = ref.Erased || x.erased[ref.Position]; span.Has(ref.Position) && f.matches(ref) {
			refs = append(refs, ref)
		}
	}
	from, d := firstKey(span.After), oldestFirst
	if span.NewestFirst {
		from, d = firstKey(span.Before+blockSize), newestFirst
	}
	for some := range f.blocks(x.s, from, d) {
		for _, ref := range some {
			if _, superseded := x.recent[ref.Position]; !superseded {
				keep(ref)
			}
		}
		if len(refs) >= limit || len(some) > 0 && (some[0].Position < span.After-blockSize || some[0].Position > span.Before+blockSize) {
			break
		}
	}
	for _, ref := range x.recent {
		ref.Test = f.NoTests && x.tests()[ref.Position]
		keep(ref)
	}
	return refs
}
