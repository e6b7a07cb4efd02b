package handlers

import (
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/runs"
)

// MaxResults bounds the leases in one request.
const MaxResults = 10_000

// Held is a lease that a worker holds.
type Held struct {
	Run   domain.ID `json:"run"`
	Lease domain.ID `json:"lease"`
}

// StepResult is what a worker made of a step.
type StepResult struct {
	Held
	Status domain.RunStatus `json:"status" enum:"succeeded,failed"`
	Output data.JSON        `json:"output,omitzero"`
	Error  string           `json:"error,omitzero"`
}

// Receipt says which leases were good. A request with none is refused as a whole.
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
	if r.Status != domain.Succeeded && r.Status != domain.Failed {
		return refusal.Field("status", `is "succeeded" or "failed"`)
	}
	if r.Output != nil {
		if r.Output, err = data.Clean(r.Output); err != nil {
			return refusal.Within("output", refusal.OnLine(0, err))
		}
	}
	return r.check()
}

func (r *StepResult) draft(w domain.Work, v *domain.Version, now time.Time) domain.Draft {
	if r.Status == domain.Succeeded {
		return w.Succeed(v, domain.Result{Output: r.Output})
	}
	return w.Fail(v, domain.Failure{Result: domain.Result{Output: r.Output, Message: r.Error}}, now)
}

// Complete stores workers' results. One that was stored before is accepted again.
func (c *Call) Complete(results []StepResult) (Receipt, error) {
	leases, size := make([]Held, len(results)), 0
	for i := range results {
		if err := results[i].clean(); err != nil {
			return Receipt{}, refusal.Within(fmt.Sprintf("results[%d]", i), err)
		}
		leases[i], size = results[i].Held, size+len(results[i].Output)
	}
	receipt, err := c.withLeases("results", leases, size, func(tx *eventstore.Tx, i int, w domain.Work, v *domain.Version) {
		ledger.Record(tx, w, results[i].draft(w, v, tx.Now))
	})
	if err == nil && len(receipt.Refused) > 0 {
		receipt, err = c.acceptRepeats(receipt)
	}
	return receipt.checked(err)
}

// Extend moves the end of leases to so long from now.
func (c *Call) Extend(leases []Held, lease domain.Duration) (Receipt, error) {
	for i, held := range leases {
		if err := held.check(); err != nil {
			return Receipt{}, refusal.Within(fmt.Sprintf("leases[%d]", i), err)
		}
	}
	if err := checkLease(lease); err != nil {
		return Receipt{}, err
	}
	receipt, err := c.withLeases("leases", leases, 0, func(tx *eventstore.Tx, _ int, w domain.Work, _ *domain.Version) {
		tx.Emit(w.Extend(lease.Or(DefaultLease), tx.Now))
	})
	return receipt.checked(err)
}

func (c *Call) withLeases(field string, leases []Held, size int, each func(*eventstore.Tx, int, domain.Work, *domain.Version)) (Receipt, error) {
	if len(leases) > MaxResults {
		return Receipt{}, refusal.Within(field, refusal.ErrTooLarge.Because("has more than the limit of %d; send them in parts", MaxResults))
	}
	ids := make([]domain.ID, len(leases))
	for i, held := range leases {
		ids[i] = held.Run
	}
	if c.once != nil {
		c.once.always = false // a request whose leases are all stale is refused, and appends nothing
	}
	return command[Receipt]{
		size:   size + 256*len(leases),
		expect: func(tx *eventstore.Tx) { ledger.Expect(tx.Session, ids) },
		decide: func(tx *eventstore.Tx, _ *domain.Catalog) (receipt Receipt, _ error) {
			for i, held := range leases {
				if w, v, ok := ledger.Leased(tx, held.Run, held.Lease); ok && !w.Lane.IsHost() {
					each(tx, i, w, v)
					receipt.Accepted++
				} else {
					receipt.Refused = append(receipt.Refused, Refused{held, domain.ErrStaleLease.Code})
				}
			}
			return receipt, nil
		},
	}.run(c)
}

// acceptRepeats finds the refused leases whose results are in the log already.
func (c *Call) acceptRepeats(receipt Receipt) (Receipt, error) {
	return ask(c, func(s *eventstore.Session) (Receipt, error) {
		index, refused := runs.In(s), receipt.Refused
		receipt.Refused = nil
		for some := range slices.Chunk(refused, 200) {
			answered := answeredLeases(s, index, some)
			for _, r := range some {
				if answered[Held{r.Run, r.Lease}] {
					receipt.Accepted++
				} else {
					receipt.Refused = append(receipt.Refused, r)
				}
			}
			s.Release()
		}
		return receipt, nil
	}, runs.Projection.Name())
}

func answeredLeases(s *eventstore.Session, index *runs.Index, refused []Refused) map[Held]bool {
	var positions []domain.Position
	for _, r := range refused {
		positions = append(positions, r.Run.Position())
	}
	openings := slices.DeleteFunc(s.Events(positions), func(e domain.Event) bool {
		_, opens := e.Fact.(*domain.RunOpened)
		return !opens
	})
	answered := map[Held]bool{}
	for _, history := range runs.Histories(s, index.Find(openings...)) {
		for i, e := range history[1:] {
			if lease := history[i]; domain.Answers(e.Fact) == lease.Position {
				answered[Held{history[0].ID(), lease.ID()}] = true
			}
		}
	}
	return answered
}

func (r Receipt) checked(err error) (Receipt, error) {
	if err == nil && r.Accepted == 0 && len(r.Refused) > 0 {
		return r, domain.ErrStaleLease.Because("the lease on run %s is no longer held: the step was handed to another worker, or the run has ended; drop this result", r.Refused[0].Run)
	}
	return r, err
}
