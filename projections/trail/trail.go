// Package trail finds every event that concerns a record or a run, or may hold
// its data. It has no table of its own.
package trail

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/copies"
	"github.com/onset-engine/onset/projections/runs"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/waits"
)

// Views must have caught up for a trail to be whole.
var Views = []string{timeline.Projection.Name(), runs.Projection.Name(), copies.Projection.Name()}

// Trail is all that a record or a run has left behind.
type Trail struct {
	Events     []domain.Position // sorted
	Payloads   []domain.Position // those of the events that still have one
	Unfinished []domain.ID
	Waits      []domain.Key

	s       *eventstore.Session
	index   *runs.Index
	visited map[domain.Position]bool // runs
	sources []domain.Key             // whose copies have yet to be looked for
}

// Follow finds the trail of a record or, if one is named, of a run.
func Follow(s *eventstore.Session, record domain.Key, run domain.ID) *Trail {
	t := &Trail{s: s, index: runs.In(s), visited: map[domain.Position]bool{}}
	if run.IsZero() {
		t.sources = []domain.Key{record}
		t.visit(timeline.Positions(s, record))
		for _, pair := range waits.Watching(s, []domain.Key{record}) {
			if wait, _ := waits.Get(s, pair.Owner); wait.Record == record {
				t.Waits = append(t.Waits, pair.Owner)
			}
		}
	} else {
		t.visitRuns([]domain.Position{run.Position()})
	}
	for len(t.sources) > 0 {
		sources := t.sources
		t.sources = nil
		t.visit(copies.Of(s, sources))
	}
	slices.Sort(t.Events)
	slices.Sort(t.Payloads)
	t.Events, t.Payloads = slices.Compact(t.Events), slices.Compact(t.Payloads)
	return t
}

// visit takes in events, and with any event of a run the whole run, since its
// later steps can repeat what an earlier one held.
func (t *Trail) visit(positions []domain.Position) {
	for some := range slices.Chunk(positions, 5000) {
		var opened []domain.Position
		for _, e := range t.s.Facts(some) {
			switch f := e.Fact.(type) {
			case *domain.RunOpened:
				for i := range f.Runs() {
					opened = append(opened, e.Position+int64(i))
				}
			case domain.RunFact:
				opened = append(opened, f.Ref().Run.Position())
			default:
				t.take(e)
			}
		}
		t.visitRuns(opened)
	}
}

func (t *Trail) visitRuns(opened []domain.Position) {
	opened = slices.DeleteFunc(opened, func(p domain.Position) bool {
		defer func() { t.visited[p] = true }()
		return t.visited[p]
	})
	for some := range slices.Chunk(opened, 200) {
		refs := t.index.Find(t.s.Events(some)...)
		for i, history := range runs.Histories(t.s, refs) {
			id, plan := history[0].ID(), history[0].Fact.(*domain.RunOpened).Plan
			if t.sources = append(t.sources, domain.Key(id)); !refs[i].IsFinished() {
				t.Unfinished = append(t.Unfinished, id)
			}
			if plan.Test && plan.Cause.Record.IsZero() {
				history = append(history, t.s.Event(plan.Cause.Activity.Position())) // its sample
			}
			for _, e := range history {
				t.take(e)
			}
		}
		t.s.Release()
	}
}

func (t *Trail) take(e domain.Event) {
	if t.Events = append(t.Events, e.Position); e.Size > 0 {
		t.Payloads = append(t.Payloads, e.Position)
	}
}
