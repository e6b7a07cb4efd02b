package analysis

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/calls"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/queue"
)

// pageOfCalls backtests a page of a trigger's stored calls, with the records as they were at each call.
func (b *backtest) pageOfCalls(s *eventstore.Session, after, end event.Position) event.Position {
	page, through := calls.Page(s, b.called, b.Period, queue.Span{After: after, Before: end + 1})
	past := lookup.In(s)
	for _, c := range calls.WithData(s, page) {
		e := c.Evaluate(s, b.called, c.First.At, &record.Lookups{Snapshot: past.AsOf(c.First.Position), Hasher: b.hasher, Types: b.types}, nil)
		if e.IsUnavailable() {
			b.Erased++
			continue
		}
		decision := trigger.Decision{Outcome: e.Outcome, Unique: e.Key}
		if b.Off {
			decision = trigger.Decision{Outcome: run.OutcomeNone}
		} else if e.Outcome == run.OutcomeExecuted {
			decision.Count = len(e.Runs)
		}
		decision = b.useKey(decision)
		b.tally(decision)
		if change := b.compare(backtested{decision: decision, actual: c.Summary}); b.lists(change, decision.Outcome) {
			b.Samples = append(b.Samples, BacktestSample{
				Activity: c.First.ID(), At: c.First.At, Status: decision.Outcome, Reason: cmp.Or(string(decision.Reason), e.Message, string(e.Reason)),
				Runs: decision.Count, Actual: c.Summary.Latest, Change: change,
			})
		}
	}
	return cmp.Or(through, end)
}

// explainCall explains what became of a call, by the rules and the records of its time.
func explainCall(s *eventstore.Session, first event.Event, triggerName string) (Explanation, error) {
	c := calls.Read(s, first)[0]
	if cmp.Or(triggerName, c.Plan.Trigger) != c.Plan.Trigger {
		return Explanation{}, refusal.Field("trigger", "the call was made to %s, and no other trigger saw it", c.Plan.Trigger)
	}
	x := explainer{Explanation: Explanation{TriggerVersion: c.Plan.TriggerVersion, Runs: c.Runs(), Replay: c.Replay}}
	if t := configuration.Of(s, first.Position, event.TriggerSubject(c.Plan.Trigger)).Triggers[c.Plan.Trigger]; t != nil {
		lookups := &record.Lookups{Snapshot: lookup.In(s).AsOf(first.Position), Hasher: s.Hasher(), Types: configuration.Types(s, first.Position)}
		if e := c.Evaluate(s, t, first.At, lookups, func(check trigger.Check) { x.add(check) }); e.Reason != "" && e.Reason != reason.Discarded {
			x.check("call", false, e.Reason, cmp.Or(e.Message, e.Reason.Text()))
		}
	}
	switch x.Fired = c.Reason == ""; {
	case x.Fired:
		x.check("start", true, "", "nothing kept the run from starting")
	case !slices.ContainsFunc(x.Checks, func(check trigger.Check) bool { return !check.Passed }):
		x.check("start", false, c.Reason, cmp.Or(c.Reason.Text(), "the run was skipped"))
	}
	x.Reason = cmp.Or(string(c.Reason), string(c.Summary.Latest))
	return x.Explanation, nil
}
