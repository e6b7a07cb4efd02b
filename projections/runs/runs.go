// Package runs indexes the finished runs, and reads any run back from its events.
package runs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/queue"
)

// Ref says where a run's events are and how it stands.
type Ref struct {
	Position          domain.Position
	Last              domain.Position
	Workflow, Trigger string
	Status            domain.RunStatus
	Erased            bool
}

// IsFinished reports whether the run has ended.
func (r Ref) IsFinished() bool { return r.Status != domain.Queued && r.Status != domain.Running }

var finished = eventstore.NewTable[int64]("runs", "position",
	eventstore.Col("last", func(r *Ref) *int64 { return &r.Last }),
	eventstore.Col("workflow", func(r *Ref) *string { return &r.Workflow }),
	eventstore.Col("trigger", func(r *Ref) *string { return &r.Trigger }),
	eventstore.Col("status", func(r *Ref) *string { return (*string)(&r.Status) }),
	eventstore.Col("erased", func(r *Ref) *bool { return &r.Erased }),
)

type projection struct{ eventstore.Folding }

// Projection is a view.
var Projection = projection{eventstore.Folds("runs", 1, &finished.Shape)}

func (projection) Fold(s *eventstore.Session, e domain.Event) {
	if ref, ends := ending(e); ends {
		finished.In(s).Insert(ref.Position, ref)
		return
	}
	switch f := e.Fact.(type) {
	case *domain.RunResumed:
		finished.In(s).Delete(f.Run.Position())
	case *domain.RunErased:
		ref, _ := finished.In(s).Get(f.Run.Position())
		ref.Erased = true
		finished.In(s).Put(f.Run.Position(), ref)
	}
}

func ending(e domain.Event) (Ref, bool) {
	switch f := e.Fact.(type) {
	case *domain.RunOpened:
		return Ref{e.Position, e.Position, f.Workflow, f.Trigger, domain.Skipped, false}, f.Skip != ""
	case *domain.RunFinished:
		return Ref{f.Run.Position(), e.Position, f.Workflow, f.Trigger, f.Status, false}, true
	}
	return Ref{}, false
}

// Index finds runs in one snapshot. A run is in the queue, in the view, or in
// the stretch of the log that the view has yet to fold.
type Index struct {
	s      *eventstore.Session
	recent map[domain.Position]Ref
	erased map[domain.Position]bool
	queued map[string]domain.Position // by trigger, once Last has asked
}

// longestGap bounds that stretch. Callers wait for the view first, and say that
// they are stale when it is further behind.
const longestGap = 100_000

// In opens the index.
func In(s *eventstore.Session) *Index {
	x := &Index{s: s, recent: map[domain.Position]Ref{}, erased: map[domain.Position]bool{}}
	for _, e := range s.Range(max(s.Reached(Projection.Name()), s.Position-longestGap), s.Position) {
		if ref, ends := ending(e); ends {
			x.recent[ref.Position] = ref
		} else if f, ok := e.Fact.(*domain.RunErased); ok {
			x.erased[f.Run.Position()] = true
		}
	}
	return x
}

// Find locates runs by the events that opened them.
func (x *Index) Find(openings ...domain.Event) []Ref {
	for _, e := range openings {
		queue.Want(x.s, e.ID())
		finished.In(x.s).Want(e.Position)
	}
	refs := make([]Ref, len(openings))
	for i, e := range openings {
		refs[i] = x.find(e)
	}
	return refs
}

func (x *Index) find(opening domain.Event) Ref {
	if w, unfinished := queue.Get(x.s, opening.ID()); unfinished {
		return refOf(w)
	}
	ref, found := x.recent[opening.Position]
	if !found {
		ref, _ = finished.In(x.s).Get(opening.Position)
	}
	ref.Position, ref.Erased = opening.Position, ref.Erased || x.erased[opening.Position]
	ref.Last, ref.Status = max(ref.Last, ref.Position), cmp.Or(ref.Status, domain.Queued)
	return ref
}

// Get locates a run by its id, or refuses.
func (x *Index) Get(id domain.ID) (Ref, error) {
	e, found := x.s.Named(id)
	if _, opens := e.Fact.(*domain.RunOpened); !found || !opens {
		return Ref{}, domain.ErrUnknownRun.Because("there is no run %s", id)
	}
	return x.find(e), nil
}

func refOf(w domain.Work) Ref {
	ref := Ref{w.Run.Position(), w.Last, w.Workflow, w.Trigger, domain.Queued, false}
	if w.Started() {
		ref.Status = domain.Running
	}
	return ref
}

// Filter picks runs. What is empty matches any.
type Filter struct {
	Workflow, Trigger string
	Status            domain.RunStatus
}

func (f Filter) matches(r Ref) bool {
	return cmp.Or(f.Workflow, r.Workflow) == r.Workflow && cmp.Or(f.Trigger, r.Trigger) == r.Trigger && cmp.Or(f.Status, r.Status) == r.Status
}

// Newest gives up to so many matching runs opened before a position.
func (x *Index) Newest(f Filter, before domain.Position, limit int) []Ref {
	refs := map[domain.Position]Ref{}
	if f.Status != domain.Queued && f.Status != domain.Running {
		maps.Copy(refs, x.newestFinished(f, before, limit))
	}
	if !(Ref{Status: f.Status}).IsFinished() || f.Status == "" {
		for _, w := range queue.Newest(x.s, f.Workflow, f.Trigger, f.Status, before, limit) {
			refs[w.Run.Position()] = refOf(w)
		}
	}
	newest := slices.SortedFunc(maps.Values(refs), func(a, b Ref) int { return cmp.Compare(b.Position, a.Position) })
	return newest[:min(len(newest), limit)]
}

func (x *Index) newestFinished(f Filter, before domain.Position, limit int) map[domain.Position]Ref {
	// Each filter repeats its partial index's condition, so that it can be used.
	rest, args := "position < $2", []any{before, limit}
	for _, c := range []struct{ column, value, unindexed string }{
		{"workflow", f.Workflow, ""}, {"trigger", f.Trigger, ""}, {"status", string(f.Status), string(domain.Succeeded)},
	} {
		if c.value == "" {
			continue
		}
		args = append(args, c.value)
		if rest += fmt.Sprintf(" AND %s = $%d", c.column, len(args)+1); c.value != c.unindexed {
			rest += fmt.Sprintf(" AND %s <> '%s'", c.column, c.unindexed)
		}
	}
	refs := map[domain.Position]Ref{}
	for _, found := range finished.In(x.s).Where(rest+" ORDER BY position DESC LIMIT $3", args...) {
		found.Row.Position = found.Key
		refs[found.Key] = found.Row
	}
	for position, ref := range x.recent {
		if position < before && f.matches(ref) {
			refs[position] = ref
		}
	}
	for position := range x.erased {
		if ref, listed := refs[position]; listed {
			ref.Erased = true
			refs[position] = ref
		}
	}
	return refs
}

const oldestFailed = `status = 'failed' AND status <> 'succeeded' AND position > $2 AND position <= $3
	AND $4 IN ('', workflow) AND $5 IN ('', trigger) ORDER BY status, position LIMIT $6`

// OldestFailed gives up to so many of the view's failed runs that were opened
// after one position and through another. An empty name matches any.
func OldestFailed(s *eventstore.Session, workflow, trigger string, after, through domain.Position, limit int) (refs []Ref) {
	for _, found := range finished.In(s).Where(oldestFailed, after, through, workflow, trigger, limit) {
		found.Row.Position = found.Key
		refs = append(refs, found.Row)
	}
	return refs
}

// Histories gives each run's events, oldest first, following their links back
// for all the runs at once. Lease extensions are not among them.
func Histories(s *eventstore.Session, refs []Ref) [][]domain.Event {
	histories, next := make([][]domain.Event, len(refs)), map[int]domain.Position{}
	for i, ref := range refs {
		next[i] = ref.Last
		s.WantEvent(ref.Position)
	}
	for len(next) > 0 {
		for _, position := range next {
			s.WantEvent(position)
		}
		for i, position := range next {
			e := s.Event(position)
			histories[i] = append(histories[i], e)
			if f, linked := e.Fact.(domain.RunFact); linked {
				next[i] = f.Ref().Prev
			} else {
				delete(next, i)
				slices.Reverse(histories[i])
			}
		}
	}
	return histories
}
