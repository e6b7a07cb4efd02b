package workers

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/runview"
)

// MaxResults bounds the leases in one request.
const MaxResults = 10_000

// Held is a lease that a worker holds.
type Held struct {
	Run   event.ID `json:"run"`
	Lease event.ID `json:"lease"`
}

// StepResult is a worker's result for one step.
type StepResult struct {
	Held
	Status     run.Status     `json:"status" enum:"succeeded,failed"`
	Output     data.JSON      `json:"output,omitzero"`
	Error      string         `json:"error,omitzero"`
	Final      bool           `json:"final,omitzero" doc:"With failed: trying again would not help, so the run fails now"`
	RetryAfter times.Duration `json:"retry_after,omitzero" doc:"With failed: the next attempt comes no sooner, such as 90s. The step must have a retry."`
}

// Receipt says which leases were valid. A request with no valid lease is refused as a whole.
type Receipt struct {
	Accepted int       `json:"accepted"`
	Refused  []Refused `json:"refused"`
}

// Refused is a lease that its worker no longer holds.
type Refused struct {
	Held
	Code string `json:"code"`
}

func (h Held) check() error {
	if h.Run.IsZero() {
		return refusal.Field("run", "is required")
	} else if h.Lease.IsZero() {
		return refusal.Field("lease", "is required")
	}
	return nil
}

func (r *StepResult) clean() (err error) {
	if r.Status != run.Succeeded && r.Status != run.Failed {
		return refusal.Field("status", `is "succeeded" or "failed"`)
	}
	switch {
	case r.Status == run.Succeeded && (r.Final || r.RetryAfter != 0):
		return refusal.Field("status", "is succeeded, which takes neither final nor retry_after")
	case r.Final && r.RetryAfter != 0:
		return refusal.Field("retry_after", "cannot go with final")
	}
	if r.Output != nil {
		if r.Output, err = data.Clean(r.Output); err != nil {
			return refusal.Within("output", refusal.OnLine(0, err))
		}
	}
	return cmp.Or(r.check(), r.RetryAfter.Within("retry_after", 0, 30*times.Day))
}

func (r *StepResult) pendingEvent(state run.State, version *workflow.Version, now time.Time) event.Pending {
	if r.Status == run.Succeeded {
		return state.Succeed(version, run.Result{Output: r.Output})
	}
	return state.Fail(version, run.Failure{Result: run.Result{Output: r.Output, Message: r.Error}, Final: r.Final, RetryAfter: time.Duration(r.RetryAfter)}, now)
}

// Complete stores workers' results. A result that was stored before is accepted again.
func Complete(c *call.Call, results []StepResult) (Receipt, error) {
	leases, size := make([]Held, len(results)), 0
	for i := range results {
		if err := results[i].clean(); err != nil {
			return Receipt{}, refusal.Within(fmt.Sprintf("results[%d]", i), err)
		}
		leases[i], size = results[i].Held, size+len(results[i].Output)
	}
	receipt, err := withLeases(c, "results", leases, size, func(tx *eventstore.Tx, i int, state run.State, version *workflow.Version) {
		runops.Record(tx, state, results[i].pendingEvent(state, version, tx.Now))
	})
	if err == nil && len(receipt.Refused) > 0 {
		receipt, err = acceptRepeats(c, receipt)
	}
	return receipt.checked(err)
}

// Extend makes the leases end after the given duration, counted from now.
func Extend(c *call.Call, leases []Held, lease times.Duration) (Receipt, error) {
	for i, held := range leases {
		if err := held.check(); err != nil {
			return Receipt{}, refusal.Within(fmt.Sprintf("leases[%d]", i), err)
		}
	}
	if err := checkLease(lease); err != nil {
		return Receipt{}, err
	}
	receipt, err := withLeases(c, "leases", leases, 0, func(tx *eventstore.Tx, _ int, state run.State, _ *workflow.Version) {
		tx.Emit(state.Extend(lease.Or(DefaultLease), tx.Now))
	})
	return receipt.checked(err)
}

func withLeases(c *call.Call, field string, leases []Held, size int, each func(*eventstore.Tx, int, run.State, *workflow.Version)) (Receipt, error) {
	if len(leases) > MaxResults {
		return Receipt{}, refusal.Within(field, refusal.ErrTooLarge.Because("has more than the limit of %d; send them in parts", MaxResults))
	}
	ids := make([]event.ID, len(leases))
	for i, held := range leases {
		ids[i] = held.Run
	}
	if c.Idempotency != nil {
		c.Idempotency.Always = false // a request whose leases are all stale is refused, and appends nothing
	}
	return call.Command[Receipt]{
		Size:     size + 256*len(leases),
		Prefetch: func(tx *eventstore.Tx) { runops.Prefetch(tx.Session, ids) },
		Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (receipt Receipt, _ error) {
			for i, held := range leases {
				if state, version, ok := runops.Leased(tx, held.Run, held.Lease); ok && !state.Queue.IsHost() && !state.IsTooLate(tx.Now) {
					each(tx, i, state, version)
					receipt.Accepted++
				} else {
					receipt.Refused = append(receipt.Refused, Refused{held, run.ErrStaleLease.Code})
				}
			}
			return receipt, nil
		},
	}.Run(c)
}

// acceptRepeats accepts the refused leases whose results are already in the log.
func acceptRepeats(c *call.Call, receipt Receipt) (Receipt, error) {
	return call.Query(c, func(s *eventstore.Session) (Receipt, error) {
		index, refused := runview.In(s), receipt.Refused
		receipt.Refused = nil
		for chunk := range slices.Chunk(refused, 200) {
			answered := answeredLeases(s, index, chunk)
			for _, r := range chunk {
				if answered[Held{r.Run, r.Lease}] {
					receipt.Accepted++
				} else {
					receipt.Refused = append(receipt.Refused, r)
				}
			}
			s.Release()
		}
		return receipt, nil
	}, runview.Projection.Name())
}

func answeredLeases(s *eventstore.Session, index *runview.Index, refused []Refused) map[Held]bool {
	var positions []event.Position
	for _, r := range refused {
		positions = append(positions, r.Run.Position())
	}
	openings := slices.DeleteFunc(s.Events(positions), func(e event.Event) bool {
		_, opens := e.Data.(*run.Opened)
		return !opens
	})
	answered := map[Held]bool{}
	for _, history := range runview.Histories(s, index.Find(openings...)) {
		for i, e := range history[1:] {
			if lease := history[i]; run.Answers(e.Data) == lease.Position && !timedOut(lease, e) {
				answered[Held{history[0].ID(), lease.ID()}] = true
			}
		}
	}
	return answered
}

func (r Receipt) checked(err error) (Receipt, error) {
	if err == nil && r.Accepted == 0 && len(r.Refused) > 0 {
		return r, run.ErrStaleLease.Because("the lease on run %s is no longer held: the step has timed out or was handed to another worker, or the run has ended; drop this result", r.Refused[0].Run)
	}
	return r, err
}

// timedOut reports whether an attempt was ended by its timeout, and so not by a result.
func timedOut(lease, end event.Event) bool {
	limit := lease.Data.(*run.StepStarted).Limit
	return !limit.IsZero() && !end.At.Before(limit)
}
