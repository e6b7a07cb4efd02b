package evaluator

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
)

// redo describes what an evaluation makes up for. That is a duplicate whose key has become free, or runs that an
// erasure cancelled before they did anything, or the skipped runs of a fan-out.
type redo struct {
	runs        []event.Event // the Opened events of those runs
	ownRecord   bool          // the rules saw the record as the activity left it
	skippedOnly bool          // a bulk replay asks for the skipped runs, with the current rules and data
	once        bool
	forced      bool
	superseded  bool // the duplicate has been evaluated again meanwhile
}

// repeat sets the evaluation up like the evaluation that it repeats. It uses the same version of the trigger, the
// same time, and the same records except those that were erased.
func (eval *evaluation) repeat(s *eventstore.Session, c *catalog.Catalog) (err error) {
	events := s.Events(eval.request.Redo)
	first := events[0]
	eval.redo = &redo{}
	var version int
	var origin run.Origin
	switch f := first.Data.(type) {
	case *run.Opened:
		version, origin, eval.asOf = f.TriggerVersion, f.Cause.Origin, f.Snapshot
		eval.redo.runs, eval.redo.once, eval.redo.forced = events, f.Once, f.Forced
	case *trigger.ActivityDecided:
		version, origin, eval.asOf = f.TriggerVersion, f.Cause.Origin, f.Snapshot
		eval.redo.once, eval.redo.superseded = f.Standby.Once, isEvaluatedAfter(s, eval.activity.Position, f.Trigger, first.Position)
	}
	eval.now, eval.asOf = first.At, cmp.Or(eval.asOf, recordstate.Horizon(s, eval.activity))
	if eval.redo.ownRecord = origin == run.Live || eval.asOf == eval.activity.Position; eval.redo.ownRecord {
		eval.now = eval.activity.At
	}
	if origin == run.Timer {
		eval.now = eval.request.Slot
	}
	if keep := c.Retention().Shortest(); keep > 0 && s.Now.Sub(eval.now) >= keep {
		eval.asOf = lookup.Now // the records that were looked up may have expired
	}
	t := c.Decider(eval.request.Trigger, version, first.Position)
	if t == nil {
		return trigger.ErrUnknown
	}
	if eval.watcher, err = t.Watcher(); err == nil {
		eval.watcher = eval.watcher.WithFlowOf(c.Triggers[t.Name])
	}
	return err
}

// isEvaluatedAfter reports whether a trigger has evaluated an activity after a position.
func isEvaluatedAfter(s *eventstore.Session, activity event.Position, triggerName string, after event.Position) bool {
	return slices.ContainsFunc(timeline.Decisions(s, activity-1, activity, triggerName), func(d timeline.Decision) (evaluates bool) {
		if d.Position > after {
			_, _, evaluates = trigger.DecidedBy(s.Event(d.Position).Data)
		}
		return evaluates
	})
}

// isPartial reports whether other runs of the firing have continued, or have ended in another way.
func (r *redo) isPartial() bool {
	if r.runs == nil {
		return false
	}
	first := r.runs[0].Data.(*run.Opened)
	return r.skippedOnly || first.Later || len(r.runs) < max(first.Parts, first.Of)
}

// narrow keeps only those runs of a fan-out that replace missing runs. If only an erasure has changed the list, and
// the list's length is the same, it keeps the runs at the same indexes. Otherwise it keeps the runs with the same
// inputs.
func (r *redo) narrow(decision trigger.Decision) trigger.Decision {
	if !r.isPartial() {
		return decision
	}
	type identity struct{ member, input string }
	unmatched := map[identity][]run.Planned{}
	for _, run := range decision.Runs {
		id := identity{run.Member, string(run.Input)}
		unmatched[id] = append(unmatched[id], run)
	}
	var runs []run.Planned
	for _, opening := range r.runs {
		old := run.PlanIn(opening)
		var planned run.Planned
		if id := (identity{old.Member, string(opening.Payload)}); !r.skippedOnly && old.Parts > 0 && len(decision.Runs) == old.Parts {
			planned = decision.Runs[old.Part]
		} else if same := unmatched[id]; len(same) > 0 {
			planned, unmatched[id] = same[0], same[1:]
		} else {
			continue
		}
		// Format 1 did not store a run's index. Any number of parts that no list can have will do.
		planned.Part, planned.Parts = old.Part, cmp.Or(old.Parts, run.MaxFanOut+1)
		runs = append(runs, planned)
	}
	if decision.Runs = runs; runs == nil && (decision.Outcome == run.OutcomeExecuted || decision.Outcome == run.OutcomeRequeued) {
		// A wait would later start the whole fan-out again.
		return trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.NothingLeft}
	}
	return decision
}
