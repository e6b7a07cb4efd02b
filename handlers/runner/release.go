package runner

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/queue"
)

// release ends a debounce or a throttle whose time is up.
func (t *turn) release(j *ledger.Job) move {
	if j.Hold != domain.Debounced || !j.Plan.Flow.Gathers() {
		return func(tx *eventstore.Tx) { ledger.Admit(tx, j.Work) }
	}
	gathered := t.gather(j)
	return func(tx *eventstore.Tx) {
		tx.Emit(gathered)
		w, _ := queue.Get(tx.Session, j.Run)
		ledger.Admit(tx, w)
	}
}

// gather lists the inputs of a debounce window, oldest first, less any that were erased.
func (t *turn) gather(j *ledger.Job) domain.Draft {
	f := &domain.RunGathered{RunRef: j.Ref()}
	var inputs []data.JSON
	for run, entered := j.Run, j.Last; entered != 0; {
		opening := t.s.Event(run.Position())
		activity := t.s.Event(opening.Fact.(*domain.RunOpened).Cause.Activity.Position())
		if input := domain.InputOf(opening, activity); input != nil {
			inputs, f.Copies = append(inputs, input), append(f.Copies, domain.Key(run))
		}
		admission := t.s.Event(entered).Fact.(interface{ Admitted() *domain.Admission }).Admitted()
		run, entered = admission.Follows, admission.Earlier
	}
	slices.Reverse(inputs)
	return domain.Draft{Fact: f, Payload: data.Encode(inputs)}
}
