package queue

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// A concurrency gate often lasts only as long as one run. So it is buffered like a run, and most never get a row.
var gates = table.New[[16]byte]("gates", "gate",
	table.Col("count", func(g *run.Gate) *int32 { return &g.Count }),
	table.Col("waiting", func(g *run.Gate) *int32 { return &g.Waiting }),
	table.Col("bytes", func(g *run.Gate) *int32 { return &g.Bytes }),
	table.Col("run", func(g *run.Gate) *[16]byte { return (*[16]byte)(&g.Run) }),
	table.Col("entered", func(g *run.Gate) *int64 { return &g.Entered }),
	table.Col("since", func(g *run.Gate) *time.Time { return &g.Since }),
	table.Col("until", func(g *run.Gate) *time.Time { return &g.Until }),
	table.Col("began", func(g *run.Gate) *int64 { return &g.Began }),
).WithBuffer("began")

func changeGates(s *eventstore.Session, b *buffer, changed []run.Gate) {
	for _, g := range changed {
		switch {
		case b.takeGate(g, s.Flushed):
		case g.IsEmpty():
			gates.In(s).Delete(g.Key)
		default:
			gates.In(s).Put(g.Key, g)
		}
	}
}

// takeGate stores the new state of a gate that began after the flushed position. It returns false for any other gate.
func (b *buffer) takeGate(g run.Gate, flushed event.Position) bool {
	switch {
	case g.Began <= flushed:
		return false
	case g.IsEmpty():
		delete(b.gates, g.Key)
	default:
		b.gates[g.Key] = g
	}
	return true
}

// PrefetchGates asks for a run's gates to be loaded with the next read.
func PrefetchGates(s *eventstore.Session, flow *run.Flow) {
	if flow == nil {
		return
	}
	for _, key := range []event.Key{flow.DebounceKey, flow.ThrottleKey, flow.ConcurrencyKey} {
		if !key.IsZero() {
			gates.In(s).Prefetch(key)
		}
	}
}

// Gates reads the gates as the session sees them.
func Gates(s *eventstore.Session) run.Gates {
	return func(key event.Key) run.Gate {
		g, buffered := bufferOf(s).gates[key]
		if !buffered {
			g, _ = gates.In(s).Get(key)
		}
		g.Key, g.Since, g.Until = key, g.Since.UTC(), g.Until.UTC()
		return g
	}
}

// ReadGates reads the gates of some keys together.
func ReadGates(s *eventstore.Session, keys []event.Key) []run.Gate {
	for _, key := range keys {
		gates.In(s).Prefetch(key)
	}
	found := make([]run.Gate, len(keys))
	for i, key := range keys {
		found[i] = Gates(s)(key)
	}
	return found
}

// staleThrottles has no index of its own, because an index on since would slow down the updates of every gate.
const staleThrottles = `
SELECT gate FROM onset.gates
WHERE workspace = $1 AND gate > $2 AND since > 'epoch' AND since < $3 AND waiting = 0 AND run = '00000000-0000-0000-0000-000000000000'
ORDER BY gate LIMIT $4`

// StaleThrottles returns, in order, up to limit keys after a key whose gates run.PruneGates would remove. It may scan
// all of the workspace's gates, so it must not be called under the head lock.
func StaleThrottles(s *eventstore.Session, after event.Key, limit int) [][16]byte {
	return table.Collect(s, pgx.RowTo[[16]byte], staleThrottles, [16]byte(after), s.Now.Add(-run.MaxThrottlePeriod), limit)
}

// AtSlot reads up to limit of the runs that wait for a slot at a gate, like Due. It needs no query if they are all buffered.
func AtSlot(s *eventstore.Session, g run.Gate, cursor time.Time, limit int) []run.State {
	if b := bufferOf(s); int(g.Waiting) <= limit+fewWaiting {
		if all := b.due(g.SlotQueue(), s.Now, int(g.Waiting)); len(all) == int(g.Waiting) {
			return all[:min(len(all), limit)]
		}
	}
	return Due(s, g.SlotQueue(), cursor, limit)
}

// fewWaiting bounds the runs that AtSlot copies only to count them.
const fewWaiting = 16
