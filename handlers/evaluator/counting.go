package evaluator

import (
	"slices"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/counters"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
)

// counting is the part of an evaluation that belongs to a trigger with a count. At most one field is set.
type counting struct {
	added   *count.Added
	reached *count.Reached
}

// Counts holds what evaluations have counted and the log does not have yet. Only the evaluator changes counters, and its
// commits take turns, so it can count in a snapshot.
type Counts struct {
	changed map[event.Key]count.Counter
	takers  map[counted]*count.Reached
}

type counted struct {
	activity event.Position
	trigger  string
}

// maxRehearsedCounts bounds the memory of a dry run.
const maxRehearsedCounts = 1_000_000

// Check refuses a dry run that has grown too large to go on.
func (cs *Counts) Check() error {
	if len(cs.changed)+len(cs.takers) > maxRehearsedCounts {
		return refusal.ErrTooLarge.Because("a dry run can follow at most %d counted activities; take the period in parts", maxRehearsedCounts)
	}
	return nil
}

// count settles, in order, the evaluations whose activities have passed the rules of a trigger that counts. It returns how
// many of the evaluations fit in one commit with their lists of counted records.
func (cs *Counts) count(s *eventstore.Session, c *catalog.Catalog, evaluations []*evaluation) int {
	arriving := cs.prefetch(s, evaluations)
	for i, bytes := 0, 0; len(arriving) > 0 && i < len(evaluations); i++ {
		if eval := evaluations[i]; eval.counts() {
			cs.add(s, eval)
			eval.plan(c)
			if bytes += eval.size.bytes; bytes > pageBytes {
				return i + 1
			}
		}
	}
	return len(evaluations)
}

func (eval *evaluation) counts() bool {
	return !eval.decision.Counter.IsZero() && (eval.redo == nil || !eval.redo.superseded)
}

// prefetch reads the counters, and the records of those that may be reached. It returns how many activities each gets.
func (cs *Counts) prefetch(s *eventstore.Session, evaluations []*evaluation) (arriving map[event.Key]int) {
	for _, eval := range evaluations {
		if !eval.counts() {
			continue
		} else if arriving == nil {
			arriving = map[event.Key]int{}
		}
		arriving[eval.decision.Counter]++
		counters.Prefetch(s, eval.decision.Counter)
		recordstate.Prefetch(s, eval.activity.Record)
		counters.PrefetchTaker(s, eval.activity.Position, eval.watcher.Name)
	}
	if arriving != nil && cs.changed == nil {
		cs.changed, cs.takers = map[event.Key]count.Counter{}, map[counted]*count.Reached{}
	}
	for _, eval := range evaluations {
		if key := eval.decision.Counter; arriving[key] > 0 {
			if members := cs.counter(s, key); len(members)+arriving[key] >= eval.watcher.Count.AtLeast {
				for _, m := range members {
					recordstate.Prefetch(s, m.Record)
					counters.PrefetchTaker(s, m.Activity, eval.watcher.Name)
				}
			}
			arriving[key] = 0
		}
	}
	return arriving
}

func (cs *Counts) counter(s *eventstore.Session, key event.Key) count.Counter {
	if members, changed := cs.changed[key]; changed {
		return members
	}
	return counters.Get(s, key)
}

// taker returns the count that has already taken an activity, or nil.
func (cs *Counts) taker(s *eventstore.Session, activity event.Position, triggerName string) *count.Reached {
	if taker := cs.takers[counted{activity, triggerName}]; taker != nil {
		return taker
	}
	return counters.Taker(s, activity, triggerName)
}

// add counts an activity once.
func (cs *Counts) add(s *eventstore.Session, eval *evaluation) {
	key, rule, position := eval.decision.Counter, eval.watcher.Count, eval.activity.Position
	eval.decision.Counter = event.Key{}
	if taker := cs.taker(s, position, eval.watcher.Name); taker != nil && eval.request != nil {
		cs.addAgain(s, eval, taker)
		return
	}
	added, before := eval.watcher.Adding(eval.activity, eval.cause, key), cs.counter(s, key)
	cs.changed[key] = before.With(trigger.MemberOf(eval.cause, added), added.Expired)
	window := rule.Window(cs.changed[key], position)
	if len(window) == rule.AtLeast {
		window = rule.Window(cs.usable(s, cs.changed[key], eval.watcher.Name), position)
	}
	if added.Has = len(window); added.Has < rule.AtLeast {
		eval.decision, eval.counting.added = trigger.Decision{Outcome: run.OutcomeCounted}, added
		return
	}
	cs.reach(eval, key, window)
	cs.changed[key] = before.Without(eval.counting.reached.Members)
	eval.listCounted(s, window)
}

// usable leaves out the members whose records were erased, and those that have been part of a firing. A replay may have
// counted an activity under another key too.
func (cs *Counts) usable(s *eventstore.Session, members count.Counter, triggerName string) count.Counter {
	return slices.DeleteFunc(slices.Clone(members), func(m count.Member) bool {
		return recordstate.ErasedSince(s, m.Record, m.Activity) || cs.taker(s, m.Activity, triggerName) != nil
	})
}

// reach takes some members for the firing of an evaluation.
func (cs *Counts) reach(eval *evaluation, key event.Key, members count.Counter) {
	reached := &count.Reached{Trigger: eval.watcher.Name, Counter: key, Activity: eval.activity.Position}
	for _, m := range members {
		reached.Members, cs.takers[counted{m.Activity, reached.Trigger}] = append(reached.Members, m.Activity), reached
	}
	eval.counting.reached = reached
}

// addAgain settles an activity that a count has taken. The one that completed the count stands for its firing, and fires again
// with the same members. If that one's record was erased before a run did anything, its heir takes its place.
func (cs *Counts) addAgain(s *eventstore.Session, eval *evaluation, taker *count.Reached) {
	position := eval.activity.Position
	if taker.Activity == position && !eval.isHandedOver() {
		eval.listCounted(s, counters.Left(s, taker))
		return
	}
	if completed := s.Event(taker.Activity).Data.(*record.Changed); recordstate.ErasedSince(s, completed.Record, taker.Activity) {
		left := counters.Left(s, taker)
		if heir, found := taker.Heir(left); found && heir.Activity == position && (eval.isHandedOver() || eval.request.Bulk && hadNoRun(s, taker)) {
			cs.reach(eval, taker.Counter, left)
			eval.listCounted(s, left)
			return
		}
	}
	eval.decision = trigger.Decision{Outcome: run.OutcomeCounted, Reason: reason.AlreadyCounted}
}

// isHandedOver reports whether the evaluation makes up for the runs of another activity.
func (eval *evaluation) isHandedOver() bool {
	return eval.redo != nil && eval.redo.runs != nil && run.PlanIn(eval.redo.runs[0]).Cause.Activity != eval.activity.ID()
}

// hadNoRun reports whether the timeline shows that a count's firing has come to nothing.
func hadNoRun(s *eventstore.Session, reached *count.Reached) bool {
	summary := timeline.LatestOf(timeline.Decisions(s, reached.Activity-1, reached.Activity, reached.Trigger)).Of(reached.Activity, reached.Trigger)
	return summary.Latest != run.OutcomeNone && !summary.Ran()
}

// listCounted adds the members' records to the inputs of a decision to execute.
func (eval *evaluation) listCounted(s *eventstore.Session, members count.Counter) {
	if eval.decision.Outcome != run.OutcomeExecuted {
		return
	}
	var refs []data.Reference
	var keys []event.Key
	for _, m := range members {
		recordstate.PrefetchLatest(s, recordstate.Get(s, m.Record))
	}
	for _, m := range members {
		if ref := recordstate.Reference(s, m.Record); ref != nil {
			refs, keys = append(refs, *ref), append(keys, m.Record)
		}
	}
	eval.decision = eval.decision.WithCounted(record.RefOf(eval.activity.Event), refs, keys)
}
