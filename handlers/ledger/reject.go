package ledger

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/queue"
)

// Reject records a run that ends before it starts, with a message that says why.
func Reject(tx *eventstore.Tx, f Firing, status domain.RunStatus, reason domain.Reason, message string) domain.ID {
	run := Fire(tx, f)
	if w, unfinished := queue.Get(tx.Session, run); unfinished {
		Record(tx, w, w.Finish(status, reason, domain.Result{Message: message}).Copying(f.Copies))
	}
	return run
}
