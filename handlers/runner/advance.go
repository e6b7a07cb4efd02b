package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/redact"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
)

const (
	batchRuns = 1000
	batchTime = 250 * time.Millisecond
)

// transition is what a run does next. It is planned in a snapshot, and applied under the head lock if the run has not
// changed meanwhile. No lease is needed, because a transition makes no outgoing call. Two nodes that plan the same
// transition only waste time.
type transition func(*eventstore.Tx)

// stepBatch is one pass over the runs that are due in the engine's queue.
type stepBatch struct {
	*Runner
	s           *eventstore.Session
	reader      *lookup.Reader
	types       record.DeclaredTypes
	secrets     map[string]string
	runs        []runops.LoadedRun
	transitions []transition
	writes      map[event.ID]plannedWrite // keyed by run
	snapshot    event.Position
	changes     lateChanges
}

func (r *Runner) advance(ctx context.Context, key runops.QueueKey) (wait time.Duration, _ error) {
	b, cursor := &stepBatch{Runner: r}, r.cursors.Get(key)
	var epoch int64
	err := r.store.Read(ctx, key.Workspace, func(s *eventstore.Session) error {
		due := queue.Due(s, key.Queue, cursor, batchRuns)
		r.store.Backpressure.Report(key.Workspace, fairness.Steps, len(due) == batchRuns)
		if epoch = s.Epoch; len(due) == 0 {
			wait = r.untilNext(s, key)
			return nil
		}
		r.cursors.Raise(key, cursor, earliest(due[0].Due, s.At))
		b.plan(s, due)
		return nil
	})
	if err != nil || b.transitions == nil {
		return wait, err
	}
	return 0, r.store.Append(key.Workspace, eventstore.Command{Actor: event.ActorRunner, Prefetch: b.prefetch, Decide: func(tx *eventstore.Tx) error {
		if tx.Epoch != epoch {
			return eventstore.ErrOutdated
		}
		b.apply(tx)
		return nil
	}})
}

// earliest returns the earlier of two times. It keeps a scan cursor that was read in a snapshot behind the commits
// that are still in progress.
func earliest(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func (b *stepBatch) plan(s *eventstore.Session, due []run.State) {
	b.catalogs.Latest(s, func(c *catalog.Catalog) { b.runs, b.types = runops.Load(s, c, due), c.RecordTypes })
	// One page of a bulk step is enough work for a whole batch.
	if first := slices.IndexFunc(b.runs, func(loaded runops.LoadedRun) bool { return loaded.Hold == "" && loaded.Step().Paged }); first >= 0 {
		b.runs = b.runs[:max(first, 1)]
	}
	b.s, b.reader, b.secrets, b.transitions = s, lookup.In(s), b.Runner.secrets(s, b.runs), make([]transition, len(b.runs))
	b.writes, b.snapshot = map[event.ID]plannedWrite{}, s.Position
	planRun := func(i int) {
		delete(b.writes, b.runs[i].Run)
		b.transitions[i] = b.next(&b.runs[i], b.reader.AsOf(lookup.Now))
	}
	if len(b.runs) == 1 {
		planRun(0)
	} else {
		b.transitions = b.transitions[:b.reader.Batch(len(b.runs), batchTime, planRun)]
	}
	b.chainWrites()
}

func (b *stepBatch) next(loaded *runops.LoadedRun, w record.Snapshot) transition {
	if loaded.Hold != "" {
		return b.release(loaded)
	}
	lookups := b.lookups(b.s.Workspace, w, b.types)
	scope := b.scope(loaded, b.s.Now, lookups, b.secrets)
	if f, ok := w.(overlay); ok && f.key == loaded.Record && loaded.Plan.Cause.Change != record.Deleted {
		scope.Record = f.record
	}
	next, err := b.carryOut(loaded, scope, lookups)
	if err != nil {
		message := redact.New(scope.Used(loaded.Step().Uses)).Replace(err.Error())
		return then(loaded, loaded.Finish(run.Failed, reason.ExpressionFailed, run.Result{Message: message}).Copying(lookups.Keys(0)))
	}
	return next
}

func (b *stepBatch) carryOut(loaded *runops.LoadedRun, scope *rules.Scope, lookups *record.Lookups) (transition, error) {
	step := loaded.Step()
	if step.If != nil && (loaded.Attempt == 0 || loaded.Plan.Numbered != nil && loaded.Since.IsZero() && !step.Paged) { // a retry may have brought a new `if`
		holds, err := step.If.Holds(scope)
		switch {
		case err != nil:
			return nil, fmt.Errorf("if: %w", err)
		case !holds && step.Filters:
			return then(loaded, loaded.Finish(run.Skipped, reason.Filtered, run.Result{})), nil
		case !holds:
			return then(loaded, loaded.PassBy(loaded.Version)), nil
		}
	}
	return executorOf(step.Kind).plan(b, loaded, scope, lookups)
}

func then(loaded *runops.LoadedRun, d event.Pending) transition {
	return func(tx *eventstore.Tx) { runops.Record(tx, loaded.State, d) }
}

func (b *stepBatch) prefetch(tx *eventstore.Tx) {
	for _, loaded := range b.runs[:len(b.transitions)] {
		queue.Prefetch(tx.Session, loaded.Run)
		queue.PrefetchCounts(tx.Session, &loaded.State)
		recordstate.Prefetch(tx.Session, loaded.Record)
	}
	var written []event.Key
	for _, w := range b.writes {
		written = append(written, w.Key)
	}
	recordstate.PrefetchData(tx.Session, written...)
}

func (b *stepBatch) apply(tx *eventstore.Tx) {
	b.changes = lateChanges{b.snapshot, map[event.Key]bool{}}
	for i, next := range b.transitions {
		loaded := &b.runs[i]
		now, unfinished := queue.Get(tx.Session, loaded.Run)
		unchanged := unfinished && now.Last == loaded.Last && now.Queue == loaded.Queue
		if unchanged && !runops.Freeze(tx, &now) && (loaded.Hold == reason.Throttled || !runops.Stop(tx, loaded)) {
			tx.NoteDue(now.Due)
			next(tx)
		}
		if tx.IsFull() {
			return // the remaining runs are still due
		}
	}
}
