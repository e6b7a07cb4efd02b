package evaluator

import (
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/waits"
)

func (d *docket) expect(tx *eventstore.Tx) {
	for _, h := range d.hearings {
		if h.firing.Expect(tx.Session); h.concernsWait() {
			waits.Want(tx.Session, h.waitKey())
		}
	}
}

func (d *docket) record(tx *eventstore.Tx) {
	for _, h := range d.hearings {
		h.record(tx)
	}
	if d.mayWake {
		d.wake(tx)
	}
}

func (h *hearing) concernsWait() bool {
	return h.request != nil || h.verdict.Outcome == domain.OutcomeRequeued
}

func (h *hearing) waitKey() domain.Key { return domain.WaitKey(h.activity.ID(), h.firing.Plan.Trigger) }

func (h *hearing) record(tx *eventstore.Tx) {
	var wait domain.Wait
	if h.concernsWait() {
		wait, _ = waits.Get(tx.Session, h.waitKey())
	}
	if h.request != nil && h.request.Origin == domain.Requeue && !wait.Woken {
		return // a replay or an erasure has dealt with the wait since
	}
	verdict, force := h.verdict, h.request != nil && h.request.Force
	switch {
	case verdict.Outcome != domain.OutcomeExecuted:
	case !force && queue.IsTaken(tx.Session, verdict.Unique):
		verdict = domain.Verdict{Outcome: domain.OutcomeSkipped, Reason: domain.DuplicateKey}
	case len(verdict.Runs) == 0:
		verdict.Reason = domain.EmptyFanOut
	default:
		ledger.Fire(tx, h.firing)
		return
	}
	decided := verdict.Decided(h.firing.Plan, h.firing.Snapshot)
	if verdict.Outcome == domain.OutcomeRequeued {
		waiting := wait.Again(h.activity, verdict, h.watcher.Deadline(h.activity), h.basis, tx.Now)
		waiting.Force, decided.Fact.(*domain.ActivityDecided).Waiting = force, waiting
	}
	tx.Emit(decided)
}

// wake asks for another evaluation of each wait that the page's writes concern.
// It comes after the outcomes, so it also reaches the waits that they began.
func (d *docket) wake(tx *eventstore.Tx) {
	changed := map[domain.Key]domain.Position{}
	for _, e := range d.events {
		if f, ok := e.Fact.(*domain.RecordChanged); ok && e.Position <= d.through {
			changed[f.Record] = e.Position
			for _, link := range f.Links {
				changed[link] = e.Position
			}
		}
	}
	if len(changed) == 0 {
		return
	}
	var woken []domain.Wait
	for _, pair := range waits.Watching(tx.Session, slices.Collect(maps.Keys(changed))) {
		if wait, _ := waits.Get(tx.Session, pair.Owner); changed[pair.Target] > wait.Basis {
			woken = append(woken, wait)
		}
	}
	slices.SortFunc(woken, func(a, b domain.Wait) int { return int(a.Since - b.Since) })
	for _, wait := range slices.CompactFunc(woken, func(a, b domain.Wait) bool { return a.Since == b.Since }) {
		_ = tx.EmitAll(wait.Wake(), nil)
	}
}
