package evaluator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/recordstate"
)

// evalBatch holds the evaluations of one page. They are evaluated in one snapshot, and then emitted under the head
// lock.
type evalBatch struct {
	hasher      event.Hasher
	from, to    eventstore.Mark                // a mark's Part names the last trigger that has evaluated the next activity
	events      []event.Event                  // the page's record changes and evaluation requests
	requested   map[event.Position]event.Event // the activities that the requests name
	epoch       int64
	mayWake     bool // there has been a requeue_if or a wait step, so a change may end a wait
	dropping    bool // the evaluator is overloaded, so it drops the backlog of triggers that were switched off
	evaluations []*evaluation
	size        size
	counts      *Counts
	paged       *pagedTransaction // set if the events are the writes of a transaction that took several commits
}

// size is how much a commit has to store.
type size struct{ runs, bytes int }

func (s size) plus(other size) size { return size{s.runs + other.runs, s.bytes + other.bytes} }

func (s size) fits() bool { return s.runs <= pageRuns && s.bytes <= pageBytes }

// evaluate evaluates the batch, and cuts it short where it is full. The cut may fall between two triggers of one
// activity. The catalog is that of a position.
func (b *evalBatch) evaluate(s *eventstore.Session, c *catalog.Catalog, position event.Position) {
	b.epoch, b.mayWake = s.Epoch, c.MayHaveWaits()
	reconfigured := s.Position > b.to.Through && len(configuration.Newest(s, position, s.Position, 1)) > 0
	if b.list(s, c, reconfigured); reconfigured {
		b.applyLaterEdits(s)
	}
	b.keep(b.evaluateListed(s, c))
}

// evaluateListed evaluates as many of the evaluations as fit in one commit, and returns their number.
func (b *evalBatch) evaluateListed(s *eventstore.Session, c *catalog.Catalog) int {
	// Each round of lookups may fill a commit. If the rounds shared that limit, a full first round would end the next
	// at its first evaluation, and a backlog would move by a few activities in each commit.
	var round size
	snapshot, last := lookup.In(s), -1
	n := snapshot.Batch(len(b.evaluations), pageTime, func(i int) {
		if i <= last {
			round = size{}
		}
		eval := b.evaluations[i]
		eval.evaluate(c, s, snapshot, b.hasher)
		if round, last = round.plus(eval.size), i; !round.plus(size{runs: 1}).fits() {
			snapshot.Enough()
		}
	})
	b.size = size{}
	for i, eval := range b.evaluations[:n] {
		if i > 0 && !b.size.plus(eval.size).fits() {
			n = i
			break
		}
		b.size = b.size.plus(eval.size)
	}
	return b.counts.count(s, c, b.evaluations[:n])
}

// keep cuts the batch after n evaluations. The number n must be at least one.
func (b *evalBatch) keep(n int) {
	if n >= len(b.evaluations) {
		return
	}
	last, next := b.evaluations[n-1], b.evaluations[n]
	if b.to = (eventstore.Mark{Through: next.basis - 1}); last.basis == next.basis {
		b.to.Part = last.watcher.Name
	}
	clear(b.evaluations[n:])
	b.evaluations = b.evaluations[:n]
}

// list creates the evaluations. It pairs each activity with the triggers that select it, and each request with the
// trigger that it names.
func (b *evalBatch) list(s *eventstore.Session, c *catalog.Catalog, reconfigured bool) {
	causes, activities := b.toEvaluate(s, c)
	activities = recordstate.Fill(s, activities, func(a record.Activity) bool {
		return reconfigured || b.requested[a.Position].Data != nil || c.Watchers(a.Of()).ReadsPrior
	})
	deadline, asked := time.Now().Add(pageTime), map[event.Key]bool{}
	for i, e := range causes {
		request, _ := e.Data.(*trigger.EvaluationRequested)
		// A duplicate is evaluated against the stored outcomes, so no outcome for it may be pending in the same
		// batch.
		if i == len(activities) || len(b.evaluations) >= pageRuns || i%256 == 255 && time.Now().After(deadline) ||
			request != nil && request.Standby != nil && asked[trigger.WaitKey(request.Activity, request.Trigger)] {
			b.to = eventstore.Mark{Through: e.Position - 1}
			return
		}
		if s.GiveWay(); request != nil {
			asked[trigger.WaitKey(request.Activity, request.Trigger)] = true
			b.evaluations = append(b.evaluations, requestedEvaluation(s, c, e, activities[i]))
		} else if a := activities[i]; a.Payload != nil {
			b.listLive(a, c.Watchers(a.Of()))
		}
	}
}

// listLive adds the evaluations of a write, in the order of the triggers' names.
func (b *evalBatch) listLive(a record.Activity, watchers *trigger.Watchers) {
	first := len(b.evaluations)
	isLeft := func(w trigger.Watcher) bool { return a.Position > b.from.Through+1 || w.Name > b.from.Part }
	if isLoud(a) {
		for w := range watchers.Selecting(a) {
			if isLeft(w) {
				b.evaluations = append(b.evaluations, liveEvaluation(a, w, b.visibleAt(a)))
			}
		}
	}
	for _, w := range watchers.Followers {
		f := followerOf(a, w)
		if f == nil || !isLeft(w) {
			continue
		}
		i, selected := slices.BinarySearchFunc(b.evaluations[first:], w.Name, func(e *evaluation, name string) int { return cmp.Compare(e.watcher.Name, name) })
		if f.only = !selected; f.only {
			b.evaluations = slices.Insert(b.evaluations, first+i, liveEvaluation(a, w, b.visibleAt(a)))
		}
		b.evaluations[first+i].follower = f
	}
}

// isLoud reports whether a write is an activity that may fire triggers.
func isLoud(write record.Activity) bool { return !write.Silent && write.Change != record.Touched }

// toEvaluate returns each event that calls for an evaluation, and the activity to evaluate, without its data.
func (b *evalBatch) toEvaluate(s *eventstore.Session, c *catalog.Catalog) (causes []event.Event, activities []record.Activity) {
	b.readRequested(s)
	causes, activities = make([]event.Event, 0, len(b.events)), make([]record.Activity, 0, len(b.events))
	for _, e := range b.events {
		if request, ok := e.Data.(*trigger.EvaluationRequested); ok {
			a, _ := record.ActivityOf(b.requested[request.Activity.Position()])
			causes, activities = append(causes, e), append(activities, a)
		} else if a, _ := record.ActivityOf(e); a.Changed == nil {
			continue
		} else if watchers := c.Watchers(a.Of()); watchers != nil && (isLoud(a) || watchers.Followers != nil) {
			causes, activities = append(causes, e), append(activities, a)
		}
	}
	return causes, activities
}

func (b *evalBatch) readRequested(s *eventstore.Session) {
	var positions []event.Position
	for _, e := range b.events {
		if request, ok := e.Data.(*trigger.EvaluationRequested); ok {
			if positions = append(positions, request.Activity.Position()); request.Origin != run.Requeue || !request.Slot.IsZero() {
				recordstate.Prefetch(s, request.Record)
			}
		}
	}
	b.requested = map[event.Position]event.Event{}
	if positions != nil {
		for _, e := range s.EventsAt(positions) {
			b.requested[e.Position] = e
		}
	}
}

// applyLaterEdits applies the changes made to the triggers after the page. Their runs come under the current flow
// control, and an overloaded evaluator drops the evaluations of triggers that were switched off.
func (b *evalBatch) applyLaterEdits(s *eventstore.Session) {
	subjects := map[event.Subject]bool{}
	for _, eval := range b.evaluations {
		if eval.skip == "" {
			subjects[event.Subject{Kind: event.SubjectTrigger, Name: eval.watcher.Name}] = true
		}
	}
	latest := configuration.Of(s, s.Position, slices.Collect(maps.Keys(subjects))...)
	for _, eval := range b.evaluations {
		if eval.skip != "" {
			continue
		}
		t := latest.Triggers[eval.watcher.Name]
		if eval.watcher = eval.watcher.WithFlowOf(t); b.dropping && (eval.redo == nil || eval.redo.skippedOnly) && t.SwitchedOffSince(eval.basis) {
			eval.skip = reason.BacklogDropped
		}
	}
}
