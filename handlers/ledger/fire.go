// Package ledger holds the moves that every handler makes under the head lock:
// opening, leasing and ending runs, and writing records. Each is bounded, and is
// written here once, so that no path can forget a gate or a unique key.
package ledger

import (
	"cmp"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
)

// Firing is one or more runs of the same plan, which start or are skipped together.
type Firing struct {
	Plan     domain.Plan
	Skip     domain.Reason // as Catalog.Start gave it
	Clause   string        // that held, if a discard_if is why it is skipped
	Runs     []domain.PlannedRun
	Snapshot domain.Position
	Copies   []domain.Key
}

// Expect asks for what Fire will read.
func (f Firing) Expect(s *eventstore.Session) {
	queue.WantUnique(s, f.Plan.Unique)
	for _, run := range f.Runs {
		queue.WantGates(s, run.Flow)
	}
}

// Refusal gives the reason, if there is one, why the runs cannot start now.
func (f Firing) Refusal(tx *eventstore.Tx) domain.Reason {
	c := configuration.Current(tx.Session)
	switch {
	case f.Skip != "" || f.Plan.Test:
		return f.Skip
	case c.Workflows[f.Plan.Workflow] == nil:
		return domain.WorkflowIsDeleted
	case c.Settings.RunQuota != nil && !c.Settings.RunQuota.Allows(queue.Usage(tx.Session), len(f.Runs), tx.Now):
		return domain.QuotaExceeded
	}
	return ""
}

// Fire opens the runs at consecutive positions, and gives the first one's id.
func Fire(tx *eventstore.Tx, f Firing) domain.ID {
	first, skip := tx.NextID(), f.Refusal(tx)
	var controlled []*domain.RunOpened
	for i, run := range f.Runs {
		opened := &domain.RunOpened{Plan: f.Plan, Later: i > 0, Admission: domain.Admission{Skip: skip}}
		opened.Member = cmp.Or(run.Member, f.Plan.Member)
		if i == 0 {
			opened.Snapshot, opened.Copies, opened.Clause = f.Snapshot, f.Copies, f.Clause
		}
		if i == 0 && len(f.Runs) > 1 {
			opened.Of = len(f.Runs)
		}
		if skip == "" {
			opened.Flow = run.Flow
			opened.Admission = enter(tx, &opened.Plan, domain.Work{Run: tx.NextID(), Step: f.Plan.FirstStep(), Size: int32(len(run.Input))})
		}
		if tx.Emit(domain.Draft{Fact: opened, Payload: run.Input}); opened.Flow != nil {
			controlled = append(controlled, opened)
		}
	}
	for _, opened := range controlled {
		makeWay(tx, opened.Flow, opened.Follows)
	}
	return first
}

// enter admits a run that is new to the queue, unless a pause holds it.
func enter(tx *eventstore.Tx, plan *domain.Plan, w domain.Work) domain.Admission {
	if workflow := configuration.Current(tx.Session).Workflows[plan.Workflow]; workflow != nil && workflow.Holding && !plan.Test {
		return domain.HoldForPause(plan.Workflow)
	}
	return admission(tx, plan, w)
}

func admission(tx *eventstore.Tx, plan *domain.Plan, w domain.Work) domain.Admission {
	step := configuration.Current(tx.Session).Version(plan.Definition).Step(w.Step)
	candidate := domain.Candidate{Run: w.Run, At: tx.Position + 1, Size: w.Size, Lane: step.FirstLane(), After: w.Hold, Due: w.Due, Flow: plan.Flow}
	return candidate.Admit(queue.Gates(tx.Session), tx.Now)
}

// Resume takes up a failed run at the step that failed. Of its trigger's flow
// control only the concurrency limit binds it again, and it queues there.
func Resume(tx *eventstore.Tx, opening, end domain.Event) {
	plan, input := opening.Fact.(*domain.RunOpened).Plan, opening
	if position := end.Fact.(*domain.RunFinished).Input; position != 0 {
		input = tx.Event(position)
	}
	resumed := domain.Resume(plan, end, input)
	resumed.Admission = enter(tx, &resumed.Plan, domain.Work{Run: resumed.Run, Step: resumed.Index})
	tx.Emit(domain.Draft{Fact: resumed})
	makeWay(tx, resumed.Plan.Flow, domain.ID{})
}

// FireAll is Fire that gives every run's id.
func FireAll(tx *eventstore.Tx, f Firing) []domain.ID {
	first, runs := Fire(tx, f), make([]domain.ID, len(f.Runs))
	for i := range runs {
		runs[i] = domain.NewID(tx.Workspace, tx.Now, first.Position()+int64(i))
	}
	return runs
}
