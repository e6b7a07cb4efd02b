package queue

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/block"
)

// buffer holds the unfinished runs that were opened after the head's Flushed position, and the gates that began after it.
// Most runs finish while they are buffered, and never get a row in the table.
type buffer struct {
	runs    map[event.Position]*run.State
	gates   map[event.Key]run.Gate
	queues  map[workflow.Queue]*dueList
	flushed event.Position
	through event.Position // how far the log has been folded
	fresh   bool
}

// dueList orders the buffered runs of one queue by due time. An entry goes stale when its run moves on. Most entries
// go stale before they fall due, so entries are sorted only once they are due.
type dueList struct {
	ready, later []dueEntry
	soonest      time.Time // the earliest due time in later
}

type dueEntry struct {
	due time.Time
	run event.Position
}

func (entry dueEntry) compare(other dueEntry) int {
	return cmp.Or(entry.due.Compare(other.due), cmp.Compare(entry.run, other.run))
}

func dueEntryOf(state *run.State) dueEntry { return dueEntry{state.Due, state.Run.Position()} }

// Outdate empties the buffer if an append may have been rolled back.
func (b *buffer) Outdate(trusted event.Position) {
	if b.fresh = false; b.through > trusted {
		*b = buffer{}
	}
}

// reusedFrom is how many events a buffer must span for the next snapshot to take it over.
const reusedFrom = 1000

// Worth implements eventstore.Reusable.
func (b *buffer) Worth() bool { return b.through-b.flushed >= reusedFrom }

func bufferOf(s *eventstore.Session) *buffer { return bufferBefore(s, s.Position+1) }

// bufferBefore returns the session's buffer, after folding the events before a position that the buffer has not seen.
func bufferBefore(s *eventstore.Session, position event.Position) *buffer {
	b := eventstore.Recall[buffer](s)
	if b.fresh {
		return b
	}
	if b.runs == nil || b.flushed > s.Flushed {
		*b = buffer{runs: map[event.Position]*run.State{}, gates: map[event.Key]run.Gate{}}
	}
	b.forget(s.Flushed)
	for _, e := range s.RangeOfAtLeast(mayConcernRun, max(b.through, s.Flushed), position-1) {
		if run, concerned := runOf(e); concerned && run > s.Flushed {
			foldRun(b, run, e)
		}
		if f, changes := e.Data.(run.GateChanging); changes {
			for _, g := range f.Changed() {
				b.takeGate(g, s.Flushed)
			}
		}
	}
	b.through, b.fresh = position-1, true
	return b
}

// mayConcernRun passes over the most frequent events that are about no run. An idle worker's every look at its queue folds
// a buffer, and writes that start no run would otherwise be decoded again each time.
func mayConcernRun(r *block.Row) bool {
	return !strings.HasPrefix(r.Type, "record.") && !strings.HasPrefix(r.Type, "activity.") && !strings.HasPrefix(r.Type, "evaluation.")
}

func (projection) FlushRows(s *eventstore.Session, through event.Position) {
	b := bufferOf(s)
	runs := slices.DeleteFunc(slices.Sorted(maps.Keys(b.runs)), func(run event.Position) bool { return run > through })
	for _, run := range runs {
		prefetchCounts(s, b.runs[run])
	}
	for _, run := range runs {
		flushedIn(s).Insert(run, *b.runs[run])
	}
	for key, g := range b.gates {
		if g.Began <= through {
			gates.In(s).Insert(key, g)
		}
	}
	b.forget(through)
}

// forget drops the runs and gates that have been flushed, and all stale entries.
func (b *buffer) forget(through event.Position) {
	if b.queues != nil && through == b.flushed {
		return
	}
	maps.DeleteFunc(b.runs, func(run event.Position, _ *run.State) bool { return run <= through })
	maps.DeleteFunc(b.gates, func(_ event.Key, g run.Gate) bool { return g.Began <= through })
	b.flushed, b.queues = through, map[workflow.Queue]*dueList{}
	for _, state := range b.runs {
		b.dueList(state.Queue).add(dueEntryOf(state))
	}
}

func (b *buffer) Get(position event.Position) (run.State, bool) {
	if state := b.runs[position]; state != nil {
		return *state, true
	}
	return run.State{}, false
}

func (b *buffer) Insert(run event.Position, state run.State) {
	b.runs[run] = &state
	b.dueList(state.Queue).add(dueEntryOf(&state))
}

func (b *buffer) Put(run event.Position, state run.State) {
	*b.runs[run] = state
	b.dueList(state.Queue).add(dueEntryOf(&state))
}

func (b *buffer) Delete(run event.Position) { delete(b.runs, run) }

func (b *buffer) dueList(queueName workflow.Queue) *dueList {
	if b.queues[queueName] == nil {
		b.queues[queueName] = &dueList{}
	}
	return b.queues[queueName]
}

func (l *dueList) add(entry dueEntry) {
	if l.later = append(l.later, entry); len(l.later) == 1 || entry.due.Before(l.soonest) {
		l.soonest = entry.due
	}
}

// at returns the run of an entry, or nil if the entry is stale.
func (b *buffer) at(queueName workflow.Queue, entry dueEntry) *run.State {
	if state := b.runs[entry.run]; state != nil && state.Queue == queueName && state.Due.Equal(entry.due) {
		return state
	}
	return nil
}

// due returns up to limit runs of a queue that are due by now, in order.
func (b *buffer) due(queueName workflow.Queue, now time.Time, limit int) (due []run.State) {
	l := b.queues[queueName]
	if l == nil {
		return nil
	}
	if len(l.later) > 0 && !l.soonest.After(now) {
		b.promoteDue(queueName, l, now)
	}
	for len(l.ready) > 0 && b.at(queueName, l.ready[0]) == nil {
		l.ready = l.ready[1:]
	}
	due = make([]run.State, 0, min(limit, len(l.ready)))
	for i := 0; i < len(l.ready) && len(due) < limit && !l.ready[i].due.After(now); i++ {
		if state := b.at(queueName, l.ready[i]); state != nil && (i == 0 || l.ready[i].compare(l.ready[i-1]) != 0) {
			due = append(due, *state)
		}
	}
	return due
}

func (b *buffer) promoteDue(queueName workflow.Queue, l *dueList, now time.Time) {
	later := l.later
	l.later = later[:0]
	for _, entry := range later {
		switch {
		case b.at(queueName, entry) == nil:
		case entry.due.After(now):
			l.add(entry)
		default:
			l.ready = append(l.ready, entry)
		}
	}
	slices.SortFunc(l.ready, dueEntry.compare)
}

// next returns when a queue's first run is due, or zero if the queue is empty.
func (b *buffer) next(queueName workflow.Queue, now time.Time) time.Time {
	if due := b.due(queueName, now, 1); len(due) > 0 {
		return due[0].Due
	} else if l := b.queues[queueName]; l != nil && len(l.later) > 0 {
		return l.soonest
	}
	return time.Time{}
}
