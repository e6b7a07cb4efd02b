package records

import (
	"time"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
)

// ErrOverloaded refuses a valid request because the workspace is too busy.
var ErrOverloaded = refusal.New(refusal.TooFast, "overloaded")

// CheckBacklog refuses a write while the evaluator's backlog is too long.
func CheckBacklog(tx *eventstore.Tx) error {
	age := tx.Overdue(evaluator.Name, evaluator.MaxBacklog)
	if age <= evaluator.MaxBacklogAge {
		return nil
	}
	refused := ErrOverloaded.Because("the workspace's triggers are %s behind its writes; nothing was stored, so wait and try again", age.Round(time.Second))
	refused.RetryAfter = min((age-evaluator.MaxBacklogAge)/4, 5*time.Second)
	return refused
}
