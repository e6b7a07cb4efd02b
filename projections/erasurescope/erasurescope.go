// Package erasurescope finds every event that concerns a record or a run, or may hold
// its data. It has no table of its own.
package erasurescope

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/lineage"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// Views names the views that must have caught up for a Trail to be complete.
var Views = []string{timeline.Projection.Name(), runview.Projection.Name(), lineage.Projection.Name()}

// Trail lists everything that a record or a run has left in the log.
type Trail struct {
	Events     []event.Position // sorted
	Payloads   []Payload        // the payloads that those events still have, sorted
	Unfinished []event.ID       // sorted
	Gatherers  []event.ID       // runs that have not started, and hold the data only in a list that they gathered
	Failed     []event.ID       // failed runs with another cause, which cannot be retried after the erasure
	Waits      [][16]byte
	Timers     []timer.Timer
	Messages   []event.Position // the events that hold messages which are still set aside

	s       *eventstore.Session
	record  event.Key
	index   *runview.Index
	visited map[event.Position]bool // the positions of the runs that have been visited
	sources []event.Key             // the records and runs whose copies have not been searched for yet
	lists   []event.Event           // the gathered lists that have been found but not visited yet
}

// Payload identifies a payload that an erasure removes.
type Payload struct {
	Position event.Position
	Size     int32
}

// Includes reports whether all the events of a run are on the trail.
func (t *Trail) Includes(run event.ID) bool { return t.visited[run.Position()] }

// Follow finds the trail of the record or the run that an erasure names.
func Follow(s *eventstore.Session, of task.Erasure) *Trail {
	record, run := of.Record, of.Run
	t := &Trail{s: s, record: record, index: runview.In(s), visited: map[event.Position]bool{}}
	switch {
	case run.IsZero():
		t.visit(timeline.Positions(s, record))
		t.visit(copiesOf(s, record))
		t.Waits, t.Timers = waits.Of(s, record), timerstate.Of(s, record)
	case of.Wrote:
		t.visitWriters([]event.Position{run.Position()})
	default:
		t.visitRuns([]event.Position{run.Position()})
	}
	for len(t.sources) > 0 {
		sources := t.sources
		t.sources = nil
		t.visit(lineage.Of(s, sources))
		t.visitLists()
	}
	slices.Sort(t.Events)
	slices.SortFunc(t.Payloads, func(a, b Payload) int { return cmp.Compare(a.Position, b.Position) })
	slices.SortFunc(t.Unfinished, func(a, b event.ID) int { return cmp.Compare(a.Position(), b.Position()) })
	t.Events, t.Payloads, t.Gatherers = slices.Compact(t.Events), slices.Compact(t.Payloads), slices.DeleteFunc(t.Gatherers, t.Includes)
	return t
}

// visitLists adds the gathered lists to the trail. It adds a list's whole run only if the run has started with that
// list. Otherwise only the list holds the data, and the run can continue without it.
func (t *Trail) visitLists() {
	lists := t.lists
	t.lists = nil
	for _, list := range lists {
		runID := list.Data.(*run.Gathered).Run
		state, unfinished := queue.Get(t.s, runID)
		if !unfinished {
			state.Input = t.s.Event(t.index.Find(t.s.Event(runID.Position()))[0].Last).Data.(*run.Finished).Input
		}
		switch t.add(list); {
		case state.Input != list.Position:
		case !unfinished || state.Started():
			t.visitRuns([]event.Position{runID.Position()})
		case !slices.Contains(t.Gatherers, runID):
			t.Gatherers = append(t.Gatherers, runID)
		}
	}
}

// copiesOf returns the events that copied from a record. It leaves out the lookups made after the record was
// suppressed, because they found nothing and may go on for ever. After the suppression, only a test run can still
// hold the record's data.
func copiesOf(s *eventstore.Session, key event.Key) []event.Position {
	positions, rec := lineage.Of(s, []event.Key{key}), recordstate.Get(s, key)
	if rec.State != record.Tombstone {
		return positions
	}
	n, _ := slices.BinarySearch(positions, suppressedAt(s, rec))
	found := slices.Clone(positions[:n])
	for some := range slices.Chunk(positions[n:], 5000) {
		for _, e := range s.EventsAt(some) {
			if opened, ok := e.Data.(*run.Opened); ok && opened.Test && opened.Cause.Record == key {
				found = append(found, e.Position)
			}
		}
	}
	return found
}

// suppressedAt returns the position at which a record was suppressed. A record can be erased several times in a row,
// and the first of those erasures counts.
func suppressedAt(s *eventstore.Session, rec record.Record) (first event.Position) {
	for position := rec.Position; ; {
		erased, ok := s.Event(position).Data.(*record.Erased)
		if !ok {
			return first
		}
		first, position = position, erased.Prev
	}
}

// visit adds events to the trail. With any event of a run it adds the whole run, because later steps can repeat what
// an earlier step held. It also adds each run that wrote the record, because that run had the record's id and data.
func (t *Trail) visit(positions []event.Position) {
	for some := range slices.Chunk(positions, 5000) {
		var opened, writers []event.Position
		for _, e := range t.s.EventsAt(some) {
			switch f := e.Data.(type) {
			case *run.Opened:
				for i := range f.Runs() {
					opened = append(opened, e.Position+int64(i))
				}
			case *run.Gathered:
				t.lists = append(t.lists, e)
			case *run.Wrote:
				writers = append(writers, f.Run.Position())
			case run.EventData:
				opened = append(opened, f.RunOf().Run.Position())
			case *record.Changed:
				if t.add(e); f.By != nil {
					writers = append(writers, f.By.Run.Position())
				}
			case connection.Follower:
				t.addMessage(e)
			default:
				t.add(e)
			}
		}
		t.visitWriters(writers)
		t.visitRuns(opened)
	}
}

// visitWriters adds the runs that wrote the record. It also adds the runs that received the same data from outside
// but never wrote it: the runs that the writers are reruns of, and the runs that a debounce skipped in favour of the
// writers.
func (t *Trail) visitWriters(writers []event.Position) {
	for len(writers) > 0 {
		var repeated, replaced []event.Position
		slices.Sort(writers)
		writers = slices.Compact(writers)
		for some := range slices.Chunk(writers, 200) {
			for _, history := range runview.Histories(t.s, t.index.Find(t.s.Events(some)...)) {
				if cause := run.PlanIn(history[0]).Cause; !cause.Repeated().IsZero() {
					repeated = append(repeated, cause.Run.Position())
				} else if cause.Record.IsZero() {
					replaced = append(replaced, debouncedFor(t.s, history)...)
				}
			}
			t.s.Release()
		}
		t.visitRuns(append(writers, replaced...))
		writers = repeated
	}
}

// debouncedFor returns the runs that a debounce skipped in favour of the run with the given history.
func debouncedFor(s *eventstore.Session, history []event.Event) (skipped []event.Position) {
	for _, e := range history {
		switch f := e.Data.(type) {
		case *run.Gathered:
			for _, run := range f.Copies {
				skipped = append(skipped, event.ID(run).Position())
			}
		case *run.Opened, *run.Admitted, *run.Resumed:
			for entry := run.AdmissionIn(e); entry.Earlier != 0; entry = run.AdmissionIn(s.Event(entry.Earlier)) {
				skipped = append(skipped, entry.Follows.Position())
			}
		}
	}
	return skipped
}

func (t *Trail) visitRuns(opened []event.Position) {
	opened = slices.DeleteFunc(opened, func(p event.Position) bool {
		defer func() { t.visited[p] = true }()
		return t.visited[p]
	})
	for some := range slices.Chunk(opened, 200) {
		refs := t.index.Find(t.s.Events(some)...)
		for i, history := range runview.Histories(t.s, refs) {
			id, plan := history[0].ID(), history[0].Data.(*run.Opened).Plan
			if t.sources = append(t.sources, event.Key(id)); !refs[i].IsFinished() {
				t.Unfinished = append(t.Unfinished, id)
			} else if refs[i].Status == run.Failed && plan.Cause.Record != t.record && !plan.Test {
				t.Failed = append(t.Failed, id)
			}
			if plan.Cause.Call != 0 {
				t.addCall(plan.Cause.Call)
			}
			for _, e := range append(history, sampleOf(t.s, plan)...) {
				t.add(e)
			}
		}
		t.s.Release()
	}
}

// sampleOf returns the events of the sample record that a test run was given, and of the sample's prior version.
func sampleOf(s *eventstore.Session, plan run.Plan) []event.Event {
	if !plan.Test {
		return nil
	}
	sample := s.Event(plan.Cause.Activity.Position())
	if f, ok := sample.Data.(*trigger.Tested); !ok {
		return nil
	} else if f.Prior() != 0 {
		return []event.Event{s.Event(f.Prior()), sample}
	}
	return []event.Event{sample}
}

func (t *Trail) add(e event.Event) {
	if t.Events = append(t.Events, e.Position); e.Size > 0 {
		t.Payloads = append(t.Payloads, Payload{e.Position, e.Size})
	}
}

// addMessage adds an event of a message that was set aside, with the events that held the message before.
func (t *Trail) addMessage(e event.Event) {
	if _, current := connectionstate.MessageIn(t.s, e); current {
		t.Messages = append(t.Messages, e.Position)
	}
	for _, holder := range connectionstate.Holders(t.s, e) {
		t.add(holder)
	}
	t.s.Release()
}

func (t *Trail) addCall(received event.Position) {
	t.s.PrefetchEvent(received - 1)
	t.add(t.s.Event(received))
	if _, described := t.s.Event(received - 1).Data.(*trigger.CallDescribed); described {
		t.add(t.s.Event(received - 1))
	}
}
