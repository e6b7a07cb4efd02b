package handlers

import (
	"maps"
	"math"
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/queue"
)

// DeleteWorkspace empties a workspace of its configuration, people and secrets, and
// cancels its unfinished runs. Its log stays, and so does its name.
func (c *Call) DeleteWorkspace(name string) error {
	id, err := FindWorkspace(c.ctx, c.service.store, name)
	if id == domain.DefaultWorkspace {
		err = domain.ErrLastOwner.Because("the default workspace holds the owners, and cannot be deleted")
	}
	if err := c.actAsOwner("delete others", err); err != nil || c.Repeated && id == 0 {
		return err
	}
	inside := c.service.anonymous(id)
	inside.Actor = c.Actor
	return inside.do(func(tx *eventstore.Tx, catalog *domain.Catalog) error {
		for _, secret := range slices.Sorted(maps.Keys(catalog.Secrets)) {
			tx.DeleteSecret(eventstore.NamedSecret, secret)
		}
		for _, member := range slices.Sorted(maps.Keys(catalog.Members)) {
			tx.DeleteSecret(eventstore.Password, member)
		}
		_ = tx.EmitAll(catalog.Empty(), nil)
		cancelAll(tx)
		return nil
	})
}

// cancelAll goes newest first, so that no run that waits for a slot is let in on the way.
func cancelAll(tx *eventstore.Tx) {
	for ; tx.Err() == nil; tx.Release() {
		unfinished := queue.Newest(tx.Session, domain.Owners{}, "", math.MaxInt64, 2000)
		if len(unfinished) == 0 {
			return
		}
		slices.SortFunc(unfinished, func(a, b domain.Work) int { return int(b.Run.Position() - a.Run.Position()) })
		for _, w := range unfinished {
			ledger.Cancel(tx, w.Run, domain.WorkflowIsDeleted)
		}
	}
}
