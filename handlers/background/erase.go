package background

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/copies"
	"github.com/onset-engine/onset/projections/runs"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/waits"
)

const blankPage = 5000

// erase blanks all that it can find, and is done when it looks again and finds
// nothing. Each blanking raises the epoch, so work that read the data before it
// has either committed, and is found, or is done again without the data.
func erase(j *Job, order domain.Erasure) error {
	if _, err := j.awaitOutcomes(timeline.Projection.Name(), runs.Projection.Name(), copies.Projection.Name()); err != nil {
		return err
	}
	var t *trail
	if err := j.Read(func(s *eventstore.Session) error {
		t = follow(s, order)
		return nil
	}); err != nil {
		return err
	}
	if j.Examined = int64(t.examined); order.DryRun {
		j.Affected = int64(len(t.payloads))
	}
	if order.DryRun || len(t.payloads)+len(t.unfinished)+len(t.waits) == 0 {
		return j.Done()
	}
	for done := 0; done == 0 || done < len(t.payloads); done += blankPage {
		page := t.payloads[done:min(done+blankPage, len(t.payloads))]
		if err := j.Commit(func(tx *eventstore.Tx) (domain.Draft, error) {
			if done == 0 {
				t.stop(tx)
			}
			tx.Blank(j.ID, page)
			return j.Advance(j.Progress(int64(done+len(page)), 0, int64(len(t.payloads)), 0, len(page)), tx.Now), nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// trail is all that holds a record's or a run's data.
type trail struct {
	s          *eventstore.Session
	index      *runs.Index
	visited    map[domain.Position]bool // runs
	sources    []domain.Key             // whose copies have yet to be looked for
	examined   int
	payloads   []domain.Position
	unfinished []domain.ID
	waits      []domain.Key
}

func follow(s *eventstore.Session, order domain.Erasure) *trail {
	t := &trail{s: s, index: runs.In(s), visited: map[domain.Position]bool{}}
	if order.Run.IsZero() {
		t.sources = []domain.Key{order.Record}
		t.visit(timeline.Positions(s, order.Record))
		for _, pair := range waits.Watching(s, []domain.Key{order.Record}) {
			if wait, _ := waits.Get(s, pair.Owner); wait.Record == order.Record {
				t.waits = append(t.waits, pair.Owner)
			}
		}
	} else {
		t.visitRuns([]domain.Position{order.Run.Position()})
	}
	for len(t.sources) > 0 {
		sources := t.sources
		t.sources = nil
		t.visit(copies.Of(s, sources))
	}
	slices.Sort(t.payloads)
	t.payloads = slices.Compact(t.payloads)
	return t
}

// visit takes in events, and with any event of a run the whole run, since its
// later steps can repeat what an earlier one held.
func (t *trail) visit(positions []domain.Position) {
	for some := range slices.Chunk(positions, blankPage) {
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

func (t *trail) visitRuns(opened []domain.Position) {
	opened = slices.DeleteFunc(opened, func(p domain.Position) bool {
		defer func() { t.visited[p] = true }()
		return t.visited[p]
	})
	for some := range slices.Chunk(opened, 200) {
		refs := t.index.Find(t.s.Events(some)...)
		for i, history := range runs.Histories(t.s, refs) {
			id, plan := history[0].ID(), history[0].Fact.(*domain.RunOpened).Plan
			if t.sources = append(t.sources, domain.Key(id)); !refs[i].IsFinished() {
				t.unfinished = append(t.unfinished, id)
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

func (t *trail) take(e domain.Event) {
	if t.examined++; e.Size > 0 {
		t.payloads = append(t.payloads, e.Position)
	}
}

func (t *trail) stop(tx *eventstore.Tx) {
	ledger.Expect(tx.Session, t.unfinished)
	for _, run := range t.unfinished {
		ledger.Cancel(tx, run, domain.DataErased)
	}
	for _, key := range t.waits {
		if wait, waiting := waits.Get(tx.Session, key); waiting {
			tx.Emit(wait.End(domain.DataErased))
		}
	}
}
