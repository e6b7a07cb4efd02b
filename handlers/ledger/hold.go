package ledger

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
)

// planOf gives the plan that binds a run: its own, or that of its resumption
// while it waits to be admitted after one.
func planOf(s *eventstore.Session, w domain.Work) *domain.Plan {
	if w.Hold != "" {
		if resumed, ok := s.Event(w.Last).Fact.(*domain.RunResumed); ok {
			return &resumed.Plan
		}
	}
	return &s.Event(w.Run.Position()).Fact.(*domain.RunOpened).Plan
}

// Admit ends a run's hold, and takes it through the gates that are left.
func Admit(tx *eventstore.Tx, w domain.Work) {
	plan := planOf(tx.Session, w)
	makeWay(tx, plan.Flow, admit(tx, plan, w).Follows)
}

func admit(tx *eventstore.Tx, plan *domain.Plan, w domain.Work) domain.Admission {
	a := admission(tx, plan, w)
	if a.Skip == "" {
		tx.Emit(domain.Draft{Fact: &domain.RunAdmitted{RunRef: w.Ref(), Admission: a, Shown: shownCause(plan, w)}})
		return a
	}
	skipped := w.Finish(domain.Skipped, a.Skip, domain.Result{})
	skipped.Fact.(*domain.RunFinished).Gates = a.Gates
	Record(tx, w, skipped)
	return a
}

// shownCause is set for what a record's timeline shows: what befalls a
// trigger's run before it starts.
func shownCause(plan *domain.Plan, w domain.Work) *domain.Cause {
	if plan.Cause.Origin == "" || w.Started() {
		return nil
	}
	return &plan.Cause
}

// makeWay skips the run whose place in a debounce window was taken, and hands
// free slots to the runs that wait for them, in order.
func makeWay(tx *eventstore.Tx, flow *domain.Flow, superseded domain.ID) {
	if !superseded.IsZero() {
		if w, unfinished := queue.Get(tx.Session, superseded); unfinished {
			Record(tx, w, w.Finish(domain.Skipped, domain.Debounced, domain.Result{}))
		}
	}
	if flow == nil || flow.Concurrency == nil {
		return
	}
	if g := queue.Gates(tx.Session)(flow.ConcurrencyKey); g.HasRoom() {
		for _, w := range queue.Due(tx.Session, g.SlotLane(), queue.Rewind, int(g.Limit-g.Count)) {
			admit(tx, planOf(tx.Session, w), w)
		}
	}
}

// Record appends a run's next event. One that ends the run also gives back its
// slot, and its unique key if it was skipped.
func Record(tx *eventstore.Tx, w domain.Work, d domain.Draft) domain.Event {
	f, ends := d.Fact.(*domain.RunFinished)
	if !ends || !w.Guarded {
		return tx.Emit(d)
	}
	plan := planOf(tx.Session, w)
	if f.Status == domain.Skipped {
		f.Frees = uniqueKeys(tx.Session, plan, w)
	}
	if w.Hold != "" || f.Reason == domain.ConditionsOutdated {
		f.Shown = shownCause(plan, w)
	}
	if plan.Flow != nil && f.Gates == nil {
		f.Gates = plan.Flow.Leave(w, queue.Gates(tx.Session))
	}
	e := tx.Emit(d)
	makeWay(tx, plan.Flow, domain.ID{})
	return e
}

// uniqueKeys gives those that a run has: its own, or all that it has gathered.
func uniqueKeys(s *eventstore.Session, plan *domain.Plan, w domain.Work) []domain.Key {
	if plan.Unique.IsZero() {
		return nil
	} else if gathered, ok := s.Event(w.Input).Fact.(*domain.RunGathered); ok {
		return gathered.Unique
	}
	return []domain.Key{plan.Unique}
}

// Expect asks for what Record will read of the runs.
func Expect(s *eventstore.Session, runs []domain.ID) {
	for _, run := range runs {
		queue.Want(s, run)
	}
	queue.Then(s, func() {
		for _, run := range runs {
			if w, _ := queue.Get(s, run); w.Guarded {
				s.WantEvent(run.Position())
			}
		}
	})
}

// Cancel stops a run, and reports whether it was unfinished.
func Cancel(tx *eventstore.Tx, run domain.ID, reason domain.Reason) bool {
	w, unfinished := queue.Get(tx.Session, run)
	if unfinished {
		Record(tx, w, w.Finish(domain.Cancelled, reason, domain.Result{}))
	}
	return unfinished
}

// SettleHeld lets go of the runs that a workflow's pause held: in order once it
// is resumed, and by cancelling them once it is deleted.
func SettleHeld(tx *eventstore.Tx, name string) {
	const batch = 2000
	workflow := configuration.Current(tx.Session).Workflows[name]
	for floor := queue.Rewind; workflow == nil || !workflow.Paused; tx.Release() {
		held := queue.Due(tx.Session, domain.PauseLane(name), floor, batch)
		if len(held) == 0 {
			return
		}
		for _, w := range held {
			tx.WantEvent(w.Run.Position())
		}
		for _, w := range held {
			if floor = w.Due; workflow == nil {
				Cancel(tx, w.Run, domain.WorkflowIsDeleted)
			} else {
				Admit(tx, w)
			}
		}
	}
}
