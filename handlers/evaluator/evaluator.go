// Package evaluator is the reactor that evaluates each activity with the triggers that watch it. Replays, sweeps and
// requeues reach the evaluator as requests in the same log. So all evaluations have one order, and a wait cannot miss
// the change that ends it.
package evaluator

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/fairness"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/timeline"
)

// Name is the name of the reactor.
const Name = "evaluator"

// These limits bound the work of one commit, so that other workspaces are served too, and the later steps keep up. One
// evaluation may exceed them.
const (
	pageTime  = 250 * time.Millisecond
	pageRuns  = 3000
	pageBytes = 16 << 20
)

const (
	bulkEvents   = 256  // a page with so many events to evaluate waits for back-pressure
	behindEvents = 2000 // a page with more holds back large writes
)

// The evaluator is overloaded when its backlog exceeds both of these limits. Exceeding only one is normal after a
// large batch or a restart.
const (
	MaxBacklog    = 10_000 // events
	MaxBacklogAge = 15 * time.Second
)

// Evaluator implements eventstore.Reactor.
type Evaluator struct {
	store    *eventstore.Store
	vault    *vault.Vault
	catalogs *configuration.Cache

	mu       sync.Mutex
	backlogs map[event.WorkspaceID]event.Position // where each log ended when the evaluator was last overloaded
}

// New makes the reactor.
func New(store *eventstore.Store, vault *vault.Vault) *Evaluator {
	return &Evaluator{store: store, vault: vault, catalogs: configuration.NewCache(), backlogs: map[event.WorkspaceID]event.Position{}}
}

func (*Evaluator) Name() string { return Name }

// Urgent is true for every event that the evaluator reacts to.
func (*Evaluator) Urgent(f event.Data) bool {
	switch f.(type) {
	case *record.Changed, *record.TransactionCommitted, *trigger.EvaluationRequested, *trigger.WaitsWaking:
		return true
	}
	return false
}

// React evaluates the page up to its first change of configuration, so that one catalog is correct for the whole
// batch. It ignores the message's deadline, because a page that takes longer could otherwise never be finished.
func (ev *Evaluator) React(ctx context.Context, page eventstore.Page) (event.Position, error) {
	batch := &evalBatch{counts: &Counts{}, hasher: ev.vault.Hasher(page.Head.Workspace), from: eventstore.Mark{Through: page.After, Part: page.Part}}
	batch.events, batch.to.Through = ev.relevantEvents(page)
	pressure, workspace := &ev.store.Backpressure, page.Head.Workspace
	pressure.Report(workspace, fairness.Evaluation, len(batch.events) > behindEvents || len(batch.events) >= bulkEvents && batch.to.Through < page.Head.Position)
	if len(batch.events) == 0 {
		return batch.to.Through, nil
	} else if len(batch.events) >= bulkEvents {
		pressure.Wait(workspace, fairness.Evaluation)
		defer func() { pressure.Report(workspace, fairness.Evaluation, batch.to.Through < page.Head.Position) }()
	}
	ctx = context.WithoutCancel(ctx)
	if slices.ContainsFunc(batch.events, reevaluatesDuplicate) {
		if _, err := ev.store.CatchUp(ctx, page.Head.Workspace, timelineTimeout, timeline.Projection.Name()); err != nil {
			return page.After, err
		}
	}
	first, from := batch.events[0], batch.from
	err := ev.store.Read(ctx, page.Head.Workspace, func(s *eventstore.Session) error {
		if batch.dropping = ev.isOverloaded(s, first); commitsTransaction(first) && batch.paged == nil {
			batch.goBack(s)
		}
		ev.catalogs.AsOf(s, first.Position, func(c *catalog.Catalog) { batch.evaluate(s, c, first.Position) })
		return nil
	})
	to := batch.paged.outer(batch.to)
	if err != nil || len(batch.evaluations) == 0 && !batch.mayWake && to.Part == "" {
		return to.Through, err
	}
	return to.Through, ev.store.Append(page.Head.Workspace, eventstore.Command{
		Actor: event.ActorEvaluator, Size: batch.size.bytes, Prefetch: batch.prefetch,
		Decide: func(tx *eventstore.Tx) error {
			if tx.Epoch != batch.epoch {
				return eventstore.ErrOutdated
			}
			return tx.Advance(Name, from, to, func() { batch.emit(tx) })
		},
	})
}

// timelineTimeout is how long a page waits for the timeline to catch up. After that the page fails, and is tried
// again later.
const timelineTimeout = time.Minute

// reevaluatesDuplicate reports whether an event requests a new evaluation of a duplicate. Such an evaluation needs
// the timeline, to tell whether a replay has handled the duplicate meanwhile.
func reevaluatesDuplicate(e event.Event) bool {
	request, ok := e.Data.(*trigger.EvaluationRequested)
	return ok && request.Standby != nil
}

// isOverloaded reports whether the evaluator is overloaded. Once true, it stays true until the end of the backlog
// that existed then, so that the whole backlog is treated alike.
func (ev *Evaluator) isOverloaded(s *eventstore.Session, next event.Event) bool {
	ev.mu.Lock()
	defer ev.mu.Unlock()
	if s.Position-next.Position >= MaxBacklog && s.Now.Sub(next.At) > MaxBacklogAge {
		ev.backlogs[s.Workspace] = s.Position
	} else if next.Position > ev.backlogs[s.Workspace] {
		delete(ev.backlogs, s.Workspace)
		return false
	}
	return true
}

// relevantEvents returns the events that the evaluator reacts to, up to the next change of configuration, and the
// position that it reached. An event that commits a transaction is returned alone. It overwrites page.Events.
func (ev *Evaluator) relevantEvents(page eventstore.Page) (events []event.Event, through event.Position) {
	events = page.Events[:0]
	for _, e := range page.Events {
		if _, configures := e.Data.(event.Configuration); (configures || commitsTransaction(e)) && len(events) > 0 {
			return events, e.Position - 1
		} else if commitsTransaction(e) {
			return append(events, e), e.Position
		}
		if ev.Urgent(e.Data) && !isPaged(e) {
			events = append(events, e)
		}
	}
	return events, page.After + int64(len(page.Events))
}
