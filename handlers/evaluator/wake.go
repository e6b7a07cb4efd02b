package evaluator

import (
	"cmp"
	"maps"
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/waits"
)

// wakeAtOnce bounds the waits that one commit looks at.
const wakeAtOnce = 2000

// wake requests another evaluation of each wait that the page's writes concern. It runs after the outcomes are
// recorded, so it also reaches the waits that those outcomes began. Work that does not fit in the commit is stored as
// an event, for a later page to continue.
func (b *evalBatch) wake(tx *eventstore.Tx) {
	limit := wakeAtOnce
	for _, waking := range b.wakings() {
		rest := waking
		if limit > 0 {
			rest, limit = wakeSome(tx, waking, limit)
		}
		if rest != nil {
			tx.Emit(event.Pending{Data: rest})
		}
	}
}

// wakings returns the wake-ups that earlier commits left unfinished, followed by one for the page's own changes.
func (b *evalBatch) wakings() (all []*trigger.WaitsWaking) {
	changed := map[event.Key]event.Position{}
	for _, e := range b.events {
		if e.Position > b.to.Through {
			break
		}
		switch f := e.Data.(type) {
		case *trigger.WaitsWaking:
			all = append(all, f)
		case *record.Changed:
			at := b.visibleAt(record.Activity{Event: e, Changed: f})
			changed[f.Record] = at
			for _, link := range f.Links {
				changed[link] = at
			}
		}
	}
	if len(changed) == 0 {
		return all
	}
	own := &trigger.WaitsWaking{}
	for _, key := range event.Distinct(slices.Collect(maps.Keys(changed))) {
		own.Changes = append(own.Changes, trigger.KeyChange{Key: key, Position: changed[key]})
	}
	return append(all, own)
}

// wakeSome wakes the waits of up to limit watches, oldest first. It returns what is left to wake, or nil, and the
// unused part of the limit.
func wakeSome(tx *eventstore.Tx, waking *trigger.WaitsWaking, limit int) (rest *trigger.WaitsWaking, limitLeft int) {
	keys := make([]event.Key, len(waking.Changes))
	for i, change := range waking.Changes {
		keys[i] = change.Key
	}
	watches, at := waits.Watching(tx.Session, keys, waking.After, limit), 0
	var woken []trigger.Wait
	var runs []event.ID
	for _, watch := range watches {
		at += slices.Index(keys[at:], watch.Target)
		if changed := waking.Changes[at].Position; watch.Run && changed > watch.Since {
			runs = append(runs, watch.Wait)
		} else if watch.Run {
			continue
		} else if wait, _ := waits.Get(tx.Session, watch.Wait); changed > wait.Basis {
			woken = append(woken, wait)
		}
	}
	runops.WakeRuns(tx, runs)
	slices.SortFunc(woken, func(a, b trigger.Wait) int { return cmp.Compare(a.Since, b.Since) })
	for _, wait := range slices.CompactFunc(woken, func(a, b trigger.Wait) bool { return a.Since == b.Since }) {
		_ = tx.EmitAll(wait.Wake(), nil)
	}
	if len(watches) == limit {
		rest = &trigger.WaitsWaking{Changes: waking.Changes[at:], After: watches[limit-1].Since}
	}
	return rest, limit - len(watches)
}
