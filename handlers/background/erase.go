package background

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/trail"
	"github.com/onset-engine/onset/projections/waits"
)

const blankPage = 5000

// erase blanks all that it can find, and is done when it looks again and finds
// nothing. Each blanking raises the epoch, so work that read the data before it
// has either committed, and is found, or is done again without the data.
func erase(j *Job, order domain.Erasure) error {
	if _, err := j.awaitOutcomes(trail.Views...); err != nil {
		return err
	}
	t := &trail.Trail{}
	if err := j.Read(func(s *eventstore.Session) error {
		if !isOvertaken(s, order) {
			t = trail.Follow(s, order.Record, order.Run)
		}
		return nil
	}); err != nil {
		return err
	}
	if j.Examined = int64(len(t.Events)); order.DryRun {
		j.Affected = int64(len(t.Payloads))
	}
	if order.DryRun || len(t.Payloads)+len(t.Unfinished)+len(t.Waits) == 0 {
		return j.Done()
	}
	for done := 0; done == 0 || done < len(t.Payloads); done += blankPage {
		page := t.Payloads[done:min(done+blankPage, len(t.Payloads))]
		if err := j.Commit(func(tx *eventstore.Tx) (domain.Draft, error) {
			if done == 0 {
				stop(tx, t)
			}
			if len(page) > 0 {
				tx.Blank(j.ID, page)
			}
			return j.Advance(j.Progress(int64(done+len(page)), 0, int64(len(t.Payloads)), 0, len(page)), tx.Now), nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// isOvertaken reports whether a later erasure of the record has finished, and its
// suppression been lifted. What the record holds since then is not this task's.
func isOvertaken(s *eventstore.Session, order domain.Erasure) bool {
	return !order.DryRun && !order.Record.IsZero() && records.Get(s, order.Record).State != domain.RecordSuppressed
}

func stop(tx *eventstore.Tx, t *trail.Trail) {
	ledger.Expect(tx.Session, t.Unfinished)
	for _, run := range t.Unfinished {
		ledger.Cancel(tx, run, domain.DataErased)
	}
	for _, key := range t.Waits {
		if wait, waiting := waits.Get(tx.Session, key); waiting {
			tx.Emit(wait.End(domain.DataErased))
		}
	}
}
