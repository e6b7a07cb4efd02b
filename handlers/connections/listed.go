package connections

import (
	"context"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/recordstate"
)

// Hash returns a keyed hash, which a cursor or the notes may hold in place of users' data.
func (k *Sink) Hash(parts ...string) event.Key {
	return k.svc.node.Vault.Hasher(k.workspace).Key(append([]string{"reader", k.Name}, parts...)...)
}

// Unlisted returns the ids of a type's records that are not among the listed ones, and how many records the type has. Unlike a full
// sync, it adds nothing to the log.
func (k *Sink) Unlisted(ctx context.Context, recordType string, listed []string) (ids []string, total int64, _ error) {
	c := k.call(ctx)
	p, seen := prepare(c.Hasher(), k.Name, nil), make(map[event.Key]bool, len(listed))
	for _, id := range listed {
		seen[p.keyOf(recordType, id)] = true
	}
	for before := event.Position(1<<63 - 1); before > 0; {
		if _, err := call.Query(c, func(s *eventstore.Session) (struct{}, error) {
			page := recordstate.OfType(s, k.of(recordType), before, PageChanges)
			for _, found := range page {
				if total++; seen[found.Key] {
					continue
				} else if ref := recordstate.Reference(s, found.Key); ref != nil {
					ids = append(ids, ref.ID)
				}
			}
			if before = 0; len(page) == PageChanges {
				before = page[len(page)-1].Row.Created
			}
			return struct{}{}, nil
		}); err != nil {
			return nil, 0, err
		}
	}
	return ids, total, nil
}
