// Package evaluator is the reactor that puts each activity before the triggers
// that watch it. Replays, sweeps and requeues reach it as requests in the same
// log, so there is one order, and a wait cannot miss the change that ends it.
package evaluator

import (
	"context"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
)

// Name is the reactor's.
const Name = "evaluator"

// One commit answers no more than this, so that other workspaces get their turn.
const (
	pageTime  = 250 * time.Millisecond
	pageRuns  = 10_000
	pageBytes = 16 << 20
)

// Evaluator is a Reactor.
type Evaluator struct {
	store    *eventstore.Store
	vault    *eventstore.Vault
	catalogs *configuration.Cache
}

// New makes the reactor.
func New(store *eventstore.Store, vault *eventstore.Vault) *Evaluator {
	return &Evaluator{store, vault, configuration.NewCache()}
}

func (*Evaluator) Name() string { return Name }

// Urgent is true of all that the evaluator answers.
func (*Evaluator) Urgent(f domain.Fact) bool {
	switch f.(type) {
	case *domain.RecordChanged, *domain.EvaluationRequested:
		return true
	}
	return false
}

// React judges the page up to its first change of configuration, so that one
// catalog is right for all of it. It outlives the message's deadline, or a page
// that costs more than that could never be done.
func (ev *Evaluator) React(ctx context.Context, page eventstore.Page) (domain.Position, error) {
	d := &docket{hasher: ev.vault.Hasher(page.Head.Workspace), after: page.After}
	d.events, d.through = ev.concerning(page)
	if len(d.events) == 0 {
		return d.through, nil
	}
	err := ev.store.Read(context.WithoutCancel(ctx), page.Head.Workspace, func(s *eventstore.Session) error {
		ev.catalogs.AsOf(s, d.events[0].Position, func(c *domain.Catalog) { d.judge(s, c) })
		return nil
	})
	if err != nil || len(d.hearings) == 0 && !d.mayWake {
		return d.through, err
	}
	return d.through, ev.store.Append(page.Head.Workspace, eventstore.Command{
		Actor: domain.ActorEvaluator, Size: d.bytes, Expect: d.expect,
		Decide: func(tx *eventstore.Tx) error {
			if tx.Epoch != d.epoch {
				return eventstore.ErrOutdated
			}
			return tx.Advance(Name, d.after, d.through, func() { d.record(tx) })
		},
	})
}

// concerning narrows the page in place.
func (ev *Evaluator) concerning(page eventstore.Page) (events []domain.Event, through domain.Position) {
	events = page.Events[:0]
	for _, e := range page.Events {
		if _, configures := e.Fact.(domain.Configuration); configures && len(events) > 0 {
			return events, e.Position - 1
		}
		if ev.Urgent(e.Fact) {
			events = append(events, e)
		}
	}
	return events, page.After + int64(len(page.Events))
}
