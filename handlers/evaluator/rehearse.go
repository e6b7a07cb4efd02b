package evaluator

import (
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
)

// Request is a request for an evaluation, with its activity and the activity's data.
type Request struct {
	*trigger.EvaluationRequested
	Of record.Activity
}

// Rehearse evaluates requests as the evaluator would now, stores nothing, and adds what would become of them to a tally. It
// handles as many as one commit would, and returns their number.
func Rehearse(s *eventstore.Session, c *catalog.Catalog, requests []Request, rehearsal *runops.Rehearsal, counts *Counts, tally *run.Tally) (handled int) {
	b := &evalBatch{hasher: s.Hasher(), counts: counts}
	for _, r := range requests {
		b.evaluations = append(b.evaluations, requestedEvaluation(s, c, event.Event{Position: s.Position, At: s.Now, Data: r.EvaluationRequested}, r.Of))
	}
	evaluations := b.evaluations[:b.evaluateListed(s, c)]
	for _, eval := range evaluations {
		eval.firing.Prefetch(s)
		eval.prefetchTimeRules(s)
	}
	for _, eval := range evaluations {
		decision, fires := eval.outcome(s, rehearsal.IsTaken(eval.decision.Unique))
		if !fires {
			tally.Add(decision.Outcome, decision.Reason)
			continue
		}
		for _, opened := range rehearsal.Fire(s, c, eval.firing) {
			tally.AddOpened(opened)
		}
	}
	return len(evaluations)
}
