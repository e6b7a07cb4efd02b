package prune

import (
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/counters"
)

// counts are the counters of the triggers that count. A counter's name is the bytes of its key.
type counts struct{ catalogs *configuration.Cache }

func (k counts) find(s *eventstore.Session, after string) (dead []string, next string) {
	before := graceBegan(s)
	page := counters.IdleBefore(s, before, keyNamed(after), pageSize)
	if len(page) == 0 {
		return nil, ""
	} else if len(page) == pageSize {
		next = string(page[pageSize-1].Counter[:])
	}
	k.catalogs.Latest(s, func(c *catalog.Catalog) {
		for _, idle := range page {
			if isOver(c, idle, before) {
				dead = append(dead, string(idle.Counter[:]))
			}
		}
	})
	return dead, next
}

func (counts) prune(tx *eventstore.Tx, names []string) {
	for _, name := range names {
		counters.Prefetch(tx.Session, keyNamed(name))
	}
	var pruned count.Pruned
	c, before := configuration.Current(tx.Session), graceBegan(tx.Session)
	for _, name := range names {
		if idle, exists := counters.IdleOf(tx.Session, keyNamed(name)); exists && isOver(c, idle, before) {
			pruned.Counters = append(pruned.Counters, idle.Counter)
		}
	}
	_ = tx.EmitAll(event.If(len(pruned.Counters) > 0, &pruned), nil)
}

// graceBegan goes by the evaluator's time, because an activity that it has not reached may still complete an old count.
func graceBegan(s *eventstore.Session) time.Time { return evaluator.Horizon(s).Add(-count.Grace) }

// isOver reports whether all members of a counter had left their window before a time.
func isOver(c *catalog.Catalog, idle counters.Idle, before time.Time) bool {
	return idle.Since.Add(c.Triggers[idle.Trigger].KeepsCounted()).Before(before)
}
