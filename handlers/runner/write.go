package runner

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/records"
)

// write carries out a record step. One that read the record it writes, as a
// counter does, is worked out again if that has changed in between.
func (t *turn) write(j *ledger.Job, step *domain.RecordStep, scope *rules.Scope, lookups *domain.Lookups) (move, error) {
	w, err := step.Render(scope)
	if err != nil {
		return nil, err
	}
	w.Key = domain.RecordKey(lookups, w.Ref)
	read, snapshot := lookups.Keys(0), t.s.Position
	readsTarget := w.Key == j.Record || slices.Contains(read, w.Key)
	t.written[w.Key] = true
	writer := ledger.Writer{Hasher: lookups.Hasher, Options: domain.WriteOptions{By: j.Plan.Agent(j.Run)}, Pretend: j.Plan.Test}
	return func(tx *eventstore.Tx) {
		if readsTarget && records.Get(tx.Session, w.Key).Position > snapshot {
			return
		}
		written, err := writer.Write(tx, w)
		if err != nil {
			ledger.Record(tx, j.Work, j.Finish(domain.Failed, domain.StepHasFailed, domain.Result{Message: err.Error()}).Copying(read))
			return
		}
		ledger.Record(tx, j.Work, j.Succeed(j.Version, domain.Result{Output: data.Encode(written)}))
	}, nil
}
