package background

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/runs"
	"github.com/onset-engine/onset/projections/sources"
	"github.com/onset-engine/onset/projections/waits"
)

const retentionPage = 20_000

// aged is a payload that is past keeping, unless its record or run still needs it.
type aged struct {
	position domain.Position
	record   domain.Key  // for a record's own event
	runs     []domain.ID // that it belongs to, or whose sample or call it is
	passing  bool        // an app event, which is no state to keep
}

// expire blanks a page of old payloads. It starts from the beginning each time,
// as what was spared as current may have been replaced since.
func expire(j *Job, order domain.Retention) error {
	if _, err := j.awaitOutcomes(runs.Projection.Name()); err != nil {
		return err
	}
	var old []aged
	var examined int
	var through, end domain.Position
	if err := j.Read(func(s *eventstore.Session) error {
		end = min(j.ID.Position(), s.Before(s.Now.Add(-order.Shortest())))
		through = min(j.Cursor+retentionPage, end)
		events := s.Select(eventstore.WithPayloads, j.Cursor, through)
		old, examined = withoutGathered(s, expired(s, order, events)), len(events)
		return nil
	}); err != nil {
		return err
	}
	return j.Commit(func(tx *eventstore.Tx) (domain.Draft, error) {
		if j.Cursor >= end || !order.Equal(configuration.Current(tx.Session).Retention()) {
			return j.Finish(domain.TaskIsDone, j.TaskProgress, ""), nil
		}
		unneeded := unneeded(tx.Session, old)
		if len(unneeded) > 0 {
			tx.Blank(j.ID, unneeded)
		}
		return j.Advance(j.Progress(through, 0, end, examined, len(unneeded)), tx.Now), nil
	})
}

// expired ages a run from its end, and by the type of the record that caused it.
func expired(s *eventstore.Session, r domain.Retention, events []domain.Event) (old []aged) {
	var openings []domain.Position
	for _, e := range events {
		openings = append(openings, runOf(e).Position())
	}
	opened := byPosition(s, openings)
	var related []domain.Position
	last := map[domain.Position]domain.Position{}
	for _, ref := range runs.In(s).Find(slices.Collect(maps.Values(opened))...) {
		last[ref.Position], related = ref.Last, append(related, ref.Last)
	}
	for _, e := range events {
		related = append(related, activityOf(e, opened))
	}
	facts := byPosition(s, related)
	for _, e := range events {
		since := e.At
		if run := runOf(e); !run.IsZero() {
			since = facts[last[run.Position()]].At
		}
		if _, configures := e.Fact.(domain.Configuration); !configures && !sources.Needs(s, e) && r.Expired(typeOf(facts[activityOf(e, opened)]), since, s.Now) {
			old = append(old, withReaders(s, e))
		}
	}
	return old
}

// typeOf is empty unless the event holds a record or a sample of one.
func typeOf(e domain.Event) string {
	if f, ok := e.Fact.(interface{ Of() data.RecordType }); ok {
		return f.Of().String()
	}
	return ""
}

// withReaders names the record or the runs that may still need a payload.
func withReaders(s *eventstore.Session, e domain.Event) aged {
	a := aged{position: e.Position}
	switch f := e.Fact.(type) {
	case *domain.RecordChanged:
		a.record, a.passing = f.Record, f.Arrival != nil
	case *domain.RunOpened, domain.RunFact:
		a.runs = []domain.ID{runOf(e)}
	case *domain.TriggerTested, *domain.CallReceived:
		a.runs = runsAfter(s, e)
	}
	return a
}

// runsAfter were opened just after their call, or their sample, which follows its prior.
func runsAfter(s *eventstore.Session, sample domain.Event) (ids []domain.ID) {
	next := s.Event(sample.Position + 1)
	switch f := next.Fact.(type) {
	case *domain.TriggerTested:
		return runsAfter(s, next)
	case *domain.RunOpened:
		for i := range int64(f.Runs()) {
			ids = append(ids, domain.NewID(next.Workspace, next.At, next.Position+i))
		}
	}
	return ids
}

// withoutGathered spares the inputs in open debounce windows. Their runs have
// ended as debounced, but the window's last run has yet to gather them.
func withoutGathered(s *eventstore.Session, old []aged) []aged {
	if len(old) == 0 {
		return nil
	}
	needed := map[domain.Position]bool{}
	for held := range slices.Chunk(queue.Debouncing(s), 1000) {
		for _, w := range held {
			s.WantEvent(w.Run.Position())
		}
		for _, w := range held {
			noteWindow(s, w, needed)
		}
		s.Release()
	}
	return slices.DeleteFunc(old, func(a aged) bool { return needed[a.position] })
}

func noteWindow(s *eventstore.Session, w domain.Work, needed map[domain.Position]bool) {
	opened := func(run domain.ID) *domain.RunOpened { return s.Event(run.Position()).Fact.(*domain.RunOpened) }
	if !opened(w.Run).Flow.Gathers() {
		return
	}
	for run, entered := w.Run, w.Last; entered != 0; {
		needed[run.Position()], needed[opened(run).Cause.Activity.Position()] = true, true
		admission := s.Event(entered).Fact.(interface{ Admitted() *domain.Admission }).Admitted()
		run, entered = admission.Follows, admission.Earlier
	}
}

func runOf(e domain.Event) domain.ID {
	switch f := e.Fact.(type) {
	case *domain.RunOpened:
		return e.ID()
	case domain.RunFact:
		return f.Ref().Run
	}
	return domain.ID{}
}

func activityOf(e domain.Event, opened map[domain.Position]domain.Event) domain.Position {
	if f, ok := opened[runOf(e).Position()].Fact.(*domain.RunOpened); ok {
		return f.Cause.Activity.Position()
	}
	if f, ok := e.Fact.(*domain.ActivityDecided); ok {
		return f.Cause.Activity.Position()
	}
	return e.Position
}

func byPosition(s *eventstore.Session, positions []domain.Position) map[domain.Position]domain.Event {
	events := map[domain.Position]domain.Event{}
	for _, e := range s.Facts(positions) {
		events[e.Position] = e
	}
	return events
}

// unneeded spares a record's current data, and all of a record that has a change
// yet to be evaluated, a wait or an unfinished run.
func unneeded(s *eventstore.Session, old []aged) (positions []domain.Position) {
	var keys []domain.Key
	for _, a := range old {
		records.Want(s, a.record)
		for _, run := range a.runs {
			queue.Want(s, run)
		}
		if !a.record.IsZero() {
			keys = append(keys, a.record)
		}
	}
	busy, evaluated := map[domain.Key]bool{}, s.Reached(evaluator.Name)
	for _, key := range queue.Busy(s, keys) {
		busy[key] = true
	}
	for _, pair := range waits.Watching(s, keys) {
		busy[pair.Target] = true
	}
	isUnfinished := func(run domain.ID) bool {
		_, unfinished := queue.Get(s, run)
		return unfinished
	}
	for _, a := range old {
		record := records.Get(s, a.record)
		current := record.State == domain.RecordLive && record.Position == a.position && !a.passing
		if !slices.ContainsFunc(a.runs, isUnfinished) && !current && (a.record.IsZero() || !busy[a.record]) && record.Position <= evaluated {
			positions = append(positions, a.position)
		}
	}
	return positions
}
