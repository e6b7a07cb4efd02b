package background

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/sources"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// A retention task has two parts. It first searches the stretch of the log that has expired since the last
// search, and notes the payloads that may go (expiry.go). It then goes through the noted payloads in the order
// of the log, so that it rewrites each block once, and erases those that nothing needs. The others stay noted.

// expiredPayload is a payload whose retention period has passed. Its record or its runs may still need it.
type expiredPayload struct {
	position event.Position
	record   event.Key  // set if the event belongs to a record
	runs     []event.ID // the runs that the payload belongs to, or is the sample or call of
}

// expire takes one step of a retention task.
func expire(j *Job, order task.Retention) error {
	if _, err := j.AwaitOutcomes(runview.Projection.Name()); err != nil {
		return err
	}
	var step func(*eventstore.Tx) event.Pending
	if err := j.Read(func(s *eventstore.Session) error {
		if j.Cursor == 0 {
			step = planSearch(s, j, order)
		}
		if step == nil {
			step = planErasure(s, j, order)
		}
		return nil
	}); err != nil {
		return err
	}
	return j.Commit(func(tx *eventstore.Tx) (event.Pending, error) {
		if !order.Equal(configuration.Current(tx.Session).Retention()) {
			return j.Finish(task.IsDone, j.Progress, ""), nil
		}
		return step(tx), nil
	})
}

// planErasure works out the step that erases a page of the noted payloads, or that ends the task.
func planErasure(s *eventstore.Session, j *Job, order task.Retention) func(*eventstore.Tx) event.Pending {
	page := notedAfter(s, j.Cursor, maxErasedPayloads)
	if page = page[:s.Erasable(page)]; len(page) == 0 {
		return func(*eventstore.Tx) event.Pending { return j.Finish(task.IsDone, j.Progress, "") }
	}
	var gone []event.Position
	events := slices.DeleteFunc(s.EventsAt(page), func(e event.Event) bool {
		if e.Size == 0 {
			gone = append(gone, e.Position)
		}
		return e.Size == 0
	})
	old := withoutGathered(s, expired(s, order, events))
	return func(tx *eventstore.Tx) event.Pending {
		unneeded := unneeded(tx.Session, old)
		if len(unneeded) > 0 {
			keepVersions(tx, old, unneeded)
			tx.ErasePayloads(j.ID, unneeded)
		}
		dropNotes(tx, slices.Concat(gone, unneeded))
		return j.Advance(j.After(page[len(page)-1], 0, j.ID.Position(), len(events), len(unneeded)), tx.Now)
	}
}

// expired returns the events whose payloads have expired. A run's age counts from its end.
func expired(s *eventstore.Session, r task.Retention, events []event.Event) (old []expiredPayload) {
	opened, types := causesOf(s, events)
	var ends []event.Position
	last := map[event.Position]event.Position{}
	for _, ref := range runview.In(s).Find(slices.Collect(maps.Values(opened))...) {
		last[ref.Position], ends = ref.Last, append(ends, ref.Last)
	}
	ended := byPosition(s, ends)
	for i, e := range events {
		since := e.At
		if id := run.Of(e); !id.IsZero() {
			since = ended[last[id.Position()]].At
		}
		if !sources.Needs(s, e) && !connectionstate.Needs(s, e) && r.Expired(types[i], since, s.Now) {
			old = append(old, withReaders(s, e))
		}
	}
	return old
}

// causesOf returns the events that opened the runs of some events, and the record type whose retention period applies to each
// event. For the event of a run, that is the type of the record that caused the run.
func causesOf(s *eventstore.Session, events []event.Event) (opened map[event.Position]event.Event, types []string) {
	var openings, activities []event.Position
	for _, e := range events {
		openings = append(openings, run.Of(e).Position())
	}
	opened = byPosition(s, openings)
	for _, e := range events {
		if position := activityOf(e, opened); position != e.Position {
			activities = append(activities, position)
		}
	}
	causes := byPosition(s, activities)
	for _, e := range events {
		if position := activityOf(e, opened); position != e.Position {
			e = causes[position]
		}
		types = append(types, typeOf(e))
	}
	return opened, types
}

// typeOf returns the record type of an event that holds a record or a sample, and otherwise "".
func typeOf(e event.Event) string {
	if f, ok := e.Data.(record.Typed); ok {
		return f.Of().String()
	}
	return ""
}

// withReaders describes an expired payload, with the record or the runs that may still need it.
func withReaders(s *eventstore.Session, e event.Event) expiredPayload {
	a := expiredPayload{position: e.Position}
	switch f := e.Data.(type) {
	case record.Chained:
		a.record = f.Link().Record
	case *run.Opened, run.EventData:
		a.runs = []event.ID{run.Of(e)}
	case *trigger.Tested, *trigger.CallDescribed, *trigger.CallReceived:
		a.runs = runsAfter(s, e)
	}
	return a
}

// runsAfter returns the runs of a call or a sample. The runs were opened directly after that event. A sample's prior
// version is a separate event, directly before the sample, and so are a call's details.
func runsAfter(s *eventstore.Session, sample event.Event) (ids []event.ID) {
	next := s.Event(sample.Position + 1)
	switch f := next.Data.(type) {
	case *trigger.Tested, *trigger.CallReceived:
		return runsAfter(s, next)
	case *run.Opened:
		for i := range int64(f.Runs()) {
			ids = append(ids, event.NewID(next.Workspace, next.At, next.Position+i))
		}
	}
	return ids
}

// keepVersions saves the version field of each deleted record whose last data is about to be erased.
func keepVersions(tx *eventstore.Tx, old []expiredPayload, going []event.Position) {
	types := configuration.Current(tx.Session).RecordTypes
	var deletions []expiredPayload
	for _, a := range old {
		rec := recordstate.Get(tx.Session, a.record)
		of, _ := data.ParseRecordType(rec.Type)
		if _, goes := slices.BinarySearch(going, a.position); goes && rec.State == record.Gone && rec.Position == a.position && types[of].Declared().VersionField != "" {
			deletions = append(deletions, a)
			tx.PrefetchEvent(a.position)
		}
	}
	for _, a := range deletions {
		deletion := tx.Event(a.position)
		declared := types[deletion.Data.(*record.Changed).Of()]
		_ = tx.EmitAll(declared.Trim(a.record, recordstate.Get(tx.Session, a.record), record.DataOf(deletion)), nil)
	}
}

// withoutGathered leaves out the inputs in debounce windows whose run has not started. The runs of these inputs have
// ended as debounced, but the window's run may still gather the inputs, or be replaced by one of them.
func withoutGathered(s *eventstore.Session, old []expiredPayload) []expiredPayload {
	if len(old) == 0 {
		return nil
	}
	needed := map[event.Position]bool{}
	for held := range slices.Chunk(queue.InWindows(s), 1000) {
		for _, state := range held {
			s.PrefetchEvent(state.Entered)
		}
		for _, state := range held {
			for opening := range runops.Served(s, state) {
				needed[opening.Position], needed[run.PlanIn(opening).Cause.Activity.Position()] = true, true
			}
		}
		s.Release()
	}
	return slices.DeleteFunc(old, func(a expiredPayload) bool { return needed[a.position] })
}

func activityOf(e event.Event, opened map[event.Position]event.Event) event.Position {
	if f, ok := opened[run.Of(e).Position()].Data.(*run.Opened); ok {
		return f.Cause.Activity.Position()
	}
	if f, ok := e.Data.(*trigger.ActivityDecided); ok {
		return f.Cause.Activity.Position()
	}
	return e.Position
}

func byPosition(s *eventstore.Session, positions []event.Position) map[event.Position]event.Event {
	events := map[event.Position]event.Event{}
	for _, e := range s.EventsAt(positions) {
		events[e.Position] = e
	}
	return events
}

// unneeded returns the positions of the payloads that nothing needs. It keeps the payloads of unfinished runs, and
// every payload of a record that has an unevaluated change or request, a wait or an unfinished run.
func unneeded(s *eventstore.Session, old []expiredPayload) (positions []event.Position) {
	var keys []event.Key
	for _, a := range old {
		recordstate.Prefetch(s, a.record)
		for _, id := range a.runs {
			queue.Prefetch(s, id)
		}
		if !a.record.IsZero() {
			keys = append(keys, a.record)
		}
	}
	busy, evaluated := map[event.Key]bool{}, s.Reached(evaluator.Name)
	for _, key := range queue.Busy(s, keys) {
		busy[key] = true
	}
	for _, key := range waits.Watched(s, keys) {
		busy[key] = true
	}
	for _, e := range s.Select(eventstore.OfTypes("evaluation.requested"), evaluated, s.Position) {
		busy[e.Data.(*trigger.EvaluationRequested).Record] = true
	}
	anchors := anchorsOf(s, keys)
	isEvaluated := func(r record.Record) bool { return max(r.Position, recordstate.Committed(s, r.Paged)) <= evaluated }
	isUnfinished := func(id event.ID) bool {
		_, unfinished := queue.Get(s, id)
		return unfinished
	}
	for _, a := range old {
		if !anchors[a.position] && !slices.ContainsFunc(a.runs, isUnfinished) && (a.record.IsZero() || !busy[a.record]) && isEvaluated(recordstate.Get(s, a.record)) {
			positions = append(positions, a.position)
		}
	}
	return positions
}

// anchorsOf returns the positions of the writes that set some records' timers, and of the data that those replaced. The
// rules read both when a timer fires.
func anchorsOf(s *eventstore.Session, records []event.Key) map[event.Position]bool {
	var positions []event.Position
	for _, t := range timerstate.Of(s, records...) {
		positions = append(positions, t.Anchor.Position())
	}
	anchors := map[event.Position]bool{}
	for _, e := range s.EventsAt(positions) {
		anchors[e.Position], anchors[e.Data.(*record.Changed).Prior()] = true, true
	}
	return anchors
}
