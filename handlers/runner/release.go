package runner

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/records"
)

// release ends a debounce or a throttle whose time is up.
func (t *turn) release(j *ledger.Job) move {
	if j.Hold != domain.Debounced || !j.Plan.Flow.Gathers() {
		return func(tx *eventstore.Tx) { ledger.Admit(tx, j.Work) }
	}
	gathered, some := domain.Gather(j.Work, j.Plan, t.window(j))
	if !some {
		return then(j, j.Finish(domain.Skipped, domain.ConditionsOutdated, domain.Result{}))
	}
	return func(tx *eventstore.Tx) {
		tx.Emit(gathered)
		w, _ := queue.Get(tx.Session, j.Run)
		ledger.Admit(tx, w)
	}
}

// window gives the firings of a debounce window, oldest first, less those that
// were erased and those whose conditions no longer hold.
func (t *turn) window(j *ledger.Job) (members []domain.Gathered) {
	for run, entered := j.Run, j.Last; entered != 0; {
		opening := t.s.Event(run.Position())
		plan := &opening.Fact.(*domain.RunOpened).Plan
		if input := domain.InputOf(opening, t.s.Event(plan.Cause.Activity.Position())); input != nil {
			members = append(members, domain.Gathered{Run: run, Plan: plan, Input: input})
			records.WantData(t.s, plan.Cause.Record)
		}
		admission := t.s.Event(entered).Fact.(interface{ Admitted() *domain.Admission }).Admitted()
		run, entered = admission.Follows, admission.Earlier
	}
	slices.Reverse(members)
	t.catalogs.Latest(t.s, func(c *domain.Catalog) {
		members = slices.DeleteFunc(members, func(m domain.Gathered) bool {
			return m.Plan.Recheck != 0 && !ledger.StillHolds(t.s, c, m.Plan)
		})
	})
	return members
}
