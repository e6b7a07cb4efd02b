package analysis

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
)

// maxSimulated bounds the timers and the firings that a backtest holds in memory.
const maxSimulated = 2_000_000

// firingsAtOnce bounds the simulated firings that are evaluated together.
const firingsAtOnce = 2000

// timerBacktest simulates the clock. It goes through the writes in order, sets and moves timers as the engine would, and
// evaluates each timer when its time comes. The period is of the times when timers were due.
type timerBacktest struct {
	*backtest
	timers map[event.Key]*simulatedTimer // by record
	byTime timerHeap
	due    []*simulatedTimer // the timers that have fired, and are not evaluated yet

	// These are keyed by firingKey.
	fired  map[event.Key]bool
	actual map[event.Key]pastFiring
	runs   []simulatedFiring // the firings in the period that start runs
}

type simulatedTimer struct {
	timer.Step
	record event.Key
	asOf   event.Position // where the log stood when it fired
	index  int            // in the heap
}

type timerHeap []*simulatedTimer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(h[i].Due.Compare(h[j].Due), cmp.Compare(h[i].Anchor.Position(), h[j].Anchor.Position())) < 0
}

func (h timerHeap) Swap(i, j int) { h[i], h[j], h[i].index, h[j].index = h[j], h[i], j, i }

func (h *timerHeap) Push(t any) {
	t.(*simulatedTimer).index, *h = len(*h), append(*h, t.(*simulatedTimer))
}

func (h *timerHeap) Pop() (last any) {
	*h, last = (*h)[:len(*h)-1], (*h)[len(*h)-1]
	return last
}

func backtestTimers(c *call.Call, test *backtest) (BacktestReport, error) {
	b := &timerBacktest{backtest: test, timers: map[event.Key]*simulatedTimer{}, fired: map[event.Key]bool{}, actual: map[event.Key]pastFiring{}}
	b.watcher.Timers.Enabled = true
	read := func(f func(*eventstore.Session)) error {
		return c.Node.Store.Read(c.Context, c.Workspace, func(s *eventstore.Session) error {
			if f(s); len(b.timers)+len(b.fired)+len(b.actual) > maxSimulated {
				return refusal.ErrTooLarge.Because("a backtest can follow at most %d timers and firings", maxSimulated)
			}
			return nil
		})
	}
	var after, end event.Position
	var now time.Time
	err := read(func(s *eventstore.Session) {
		if end, now = s.Position, s.Now; b.watcher.Timers.Date == nil && !b.span().From.IsZero() {
			after = s.Before(b.From.Add(-b.watcher.Timers.For))
		}
	})
	for done := false; err == nil && !done; {
		err = read(func(s *eventstore.Session) {
			if after < end {
				after = b.page(s, after, end)
			} else {
				done = b.advance(s, now, end)
			}
			b.evaluateDue(s)
		})
	}
	b.compareFirings()
	return b.BacktestReport, err
}

// page follows a page of the writes, and returns the position that it reached.
func (b *timerBacktest) page(s *eventstore.Session, after, end event.Position) event.Position {
	writes, through := recordstate.Writes(s, b.watcher.RecordType, after, end)
	filled := recordstate.Fill(s, writes, func(record.Activity) bool { return b.watcher.ReadsPrior() })
	if len(filled) < len(writes) {
		through = writes[len(filled)].Position - 1
	}
	for i, write := range filled {
		if !b.advance(s, write.At, write.Position-1) {
			filled, through = filled[:i], write.Position-1
			break
		}
		b.follow(write)
	}
	b.addActual(s, filled, timeline.Decisions(s, after, through, b.watcher.Name))
	return through
}

// advance fires the timers that are due by a time. It reports false if it stopped early, because many are.
func (b *timerBacktest) advance(s *eventstore.Session, to time.Time, asOf event.Position) bool {
	for len(b.byTime) > 0 && !b.byTime[0].Due.After(to) {
		if len(b.due) == firingsAtOnce {
			return false
		}
		t := b.remove(b.byTime[0])
		if t.asOf, b.due = asOf, append(b.due, t); b.watcher.LooksUp() {
			t.asOf = max(s.Before(t.Due), t.Anchor.Position())
		}
		if b.watcher.Timers.Repeats() {
			anchor := s.Event(t.Anchor.Position())
			b.set(t.record, b.watcher.Timers.Arm(timer.Version{ID: t.Anchor, At: anchor.At, Created: anchor.At, Data: record.DataOf(anchor)}, t.Due.Add(time.Microsecond)))
		}
	}
	return true
}

func (b *timerBacktest) remove(t *simulatedTimer) *simulatedTimer {
	delete(b.timers, t.record)
	return heap.Remove(&b.byTime, t.index).(*simulatedTimer)
}

func (b *timerBacktest) set(key event.Key, step timer.Step) {
	if step.Sets() {
		b.timers[key] = &simulatedTimer{Step: step, record: key}
		heap.Push(&b.byTime, b.timers[key])
	}
}

func (b *timerBacktest) follow(write record.Activity) {
	w, old := b.watcher, b.timers[write.Record]
	if write.Payload == nil {
		if old != nil {
			b.remove(old)
		}
		b.Erased += b.inPeriod(write.At)
		return
	}
	if write.Silent && w.Timers.Date == nil && b.IncludeSilent {
		loud := *write.Changed
		loud.Silent, write.Changed = false, &loud
	} else if write.Silent && w.Timers.Date == nil && w.Fires(write) {
		b.Silent += b.inPeriod(write.At.Add(w.Timers.For))
	}
	step, matters := w.Follow(write)
	if date := w.Timers.Date; !matters && date != nil && !date.IsStamp() && write.Before == nil { // the earlier data has expired
		step, matters = w.Timers.Arm(timer.Version{ID: write.ID(), Data: write.After()}, write.At), true
	}
	if matters && old != nil {
		b.CalledOff += b.inPeriod(b.remove(old).Due)
	}
	if matters && step.Error != "" && b.Covers(write.At) {
		b.tally(trigger.Decision{Outcome: run.OutcomeErrored})
		b.addSample(BacktestSample{Activity: write.ID(), Record: record.RefOf(write.Event), At: write.At, Status: run.OutcomeErrored, Reason: step.Error, Actual: run.OutcomeNone})
	} else if matters {
		b.set(write.Record, step)
	}
}

// inPeriod returns one for a time in the period, and otherwise zero.
func (b *timerBacktest) inPeriod(t time.Time) int {
	if b.Covers(t) {
		return 1
	}
	return 0
}

// firingKey identifies a firing whatever its due time is. That is by its date, or else by its activity.
func (b *timerBacktest) firingKey(record event.Key, anchor event.ID, date time.Time) event.Key {
	if b.watcher.Timers.Date == nil {
		return event.Key(anchor)
	}
	return timer.DateKey(record, b.watcher.Name, date)
}

// addActual notes what the saved trigger really did about some writes.
func (b *timerBacktest) addActual(s *eventstore.Session, writes []record.Activity, decisions []timeline.Decision) {
	var positions []event.Position
	for _, d := range decisions {
		if d.Outcome != run.OutcomeScheduled {
			positions = append(positions, d.Position)
		}
	}
	for _, e := range s.EventsAt(positions) {
		entry, _ := trigger.EntryOf(e.Data)
		i, found := slices.BinarySearchFunc(writes, entry.Cause.Activity.Position(), func(a record.Activity, p event.Position) int { return cmp.Compare(a.Position, p) })
		if !found {
			continue
		}
		key := b.firingKey(entry.Cause.Record, entry.Cause.Activity, entry.Cause.Date)
		summary := trigger.OutcomeSummary{Latest: entry.Outcome, Runs: b.actual[key].summary.Runs + trigger.RunsAdded(e.Data)}
		b.actual[key] = pastFiring{cmp.Or(entry.Cause.Slot, writes[i].At), record.RefOf(writes[i].Event), entry.Cause.Activity, summary}
	}
}

// evaluateDue evaluates the timers that have fired, with the records as they were then.
func (b *timerBacktest) evaluateDue(s *eventstore.Session) {
	for len(b.due) > 0 && s.Err() == nil {
		s.Release()
		anchors := make([]record.Activity, min(len(b.due), anchorsAtOnce))
		for _, t := range b.due[:len(anchors)] {
			s.PrefetchEvent(t.Anchor.Position())
		}
		for i := range anchors {
			anchors[i], _ = record.ActivityOf(s.Event(b.due[i].Anchor.Position()))
		}
		anchors = recordstate.Fill(s, anchors, func(record.Activity) bool { return b.watcher.ReadsPrior() })
		decisions, past := make([]trigger.Decision, len(anchors)), lookup.In(s)
		n := past.Batch(len(anchors), time.Second, func(i int) { decisions[i] = b.decide(anchors[i], b.due[i], past.AsOf(b.due[i].asOf)) })
		for i, decision := range decisions[:n] {
			b.record(anchors[i], b.due[i], decision)
		}
		b.due = b.due[n:]
	}
}

// anchorsAtOnce bounds the records that are read before their size is known.
const anchorsAtOnce = 250

func (b *timerBacktest) decide(anchor record.Activity, t *simulatedTimer, snapshot record.Snapshot) trigger.Decision {
	ev := trigger.Evaluation{Activity: anchor, Record: snapshot.Record(t.record), Due: t.Due, Now: t.Due, Lookups: &record.Lookups{Snapshot: snapshot, Hasher: b.hasher, Types: b.types}}
	switch {
	case b.Off:
		return trigger.Decision{Outcome: run.OutcomeNone}
	case ev.Record == nil || anchor.Payload == nil:
		return trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.DataErased}
	case !bytes.Equal(ev.Record, anchor.After()) && b.watcher.CancelsSince(ev):
		return trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.CancelIfHeld}
	}
	return b.watcher.Evaluate(ev).Summary()
}

func (b *timerBacktest) record(anchor record.Activity, t *simulatedTimer, decision trigger.Decision) {
	key := b.firingKey(t.record, t.Anchor, t.From)
	if b.fired[key] {
		decision = trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.AlreadyRan}
	}
	// A firing that would wait may well run later, so it is not lost.
	if decision = b.useKey(b.useCount(anchor, decision)); decision.Count > 0 || decision.Outcome == run.OutcomeRequeued {
		b.fired[key] = true
	}
	if !b.Covers(t.Due) {
		return
	}
	sample := BacktestSample{
		Activity: t.Anchor, Record: record.RefOf(anchor.Event), At: t.Due, Status: decision.Outcome,
		Reason: cmp.Or(decision.Message, decision.Clause, string(decision.Reason)), Runs: decision.Count, Actual: cmp.Or(b.actual[key].summary.Latest, run.OutcomeNone),
	}
	if b.tally(decision); decision.Count > 0 {
		b.runs = append(b.runs, simulatedFiring{sample, []event.Key{key}})
	} else {
		b.addSample(sample)
	}
}

// compareFirings compares the simulated firings with the real ones. A firing that would only come at another time, or is
// still to come, is neither gained nor lost.
func (b *timerBacktest) compareFirings() {
	for _, t := range b.timers {
		b.fired[b.firingKey(t.record, t.Anchor, t.From)] = true
	}
	b.compareWithActual(b.runs, b.actual, b.fired)
}
