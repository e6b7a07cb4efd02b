package apps

import (
	"fmt"
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/sources"
)

// keyedItem is a cleaned item with the key of its record.
type keyedItem struct {
	provider.Item
	key event.Key
}

func withKeys(h event.Hasher, feed source.Feed, items []provider.Item) []keyedItem {
	keyed := make([]keyedItem, len(items))
	for i, item := range items {
		item = item.Clean()
		keyed[i] = keyedItem{item, record.KeyOf(h, feed.RecordOf(item.ID))}
	}
	return keyed
}

func unseen(s *eventstore.Session, feed source.Source, keyed []keyedItem) []keyedItem {
	positions, latest := make([]event.Position, len(keyed)), map[event.Position]event.Data{}
	for _, item := range keyed {
		recordstate.Prefetch(s, item.key)
	}
	for i, item := range keyed {
		positions[i] = recordstate.Get(s, item.key).Position
	}
	for _, e := range s.EventsAt(positions) {
		latest[e.Position] = e.Data
	}
	return slices.DeleteFunc(keyed, func(item keyedItem) bool { return feed.Brought(latest[recordstate.Get(s, item.key).Position]) })
}

// storeItems stores the items that the feed has not brought before. It records a gap for each item that cannot be read.
func storeItems(tx *eventstore.Tx, feed source.Source, keyed []keyedItem) {
	for _, item := range keyed {
		recordstate.Prefetch(tx.Session, item.key)
	}
	for _, item := range keyed {
		stored := recordstate.Get(tx.Session, item.key)
		if feed.Brought(tx.Event(stored.Position).Data) {
			continue
		}
		if tx.Emit(feed.Bring(item.Item, item.key, stored)); item.Problem != "" && !item.Silent {
			feed.Gap = tx.Emit(feed.Skip(reason.UnreadableItem, fmt.Sprintf("%.200s could not be read: %s", item.ID, item.Problem), item.key)).Position
		}
	}
}

// Inject stores an item as if each of a trigger's feeds had brought it. It reports whether the trigger has a feed.
func (h *Hub) Inject(tx *eventstore.Tx, trigger string, item provider.Item) (isFed bool) {
	feeds := sources.OfTrigger(tx.Session, trigger)
	for _, feed := range feeds {
		storeItems(tx, feed, withKeys(h.vault.Hasher(tx.Workspace), feed.Feed, []provider.Item{item}))
	}
	return len(feeds) > 0
}
