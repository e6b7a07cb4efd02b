package timers

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

// round is one commit of the loop.
type round struct {
	tx      *eventstore.Tx
	cursors *runops.ScanCursors
	horizon time.Time // every change that was stored before this time has been evaluated
	scans   []scan
	pause   time.Duration  // how soon the next round is needed
	isFull  bool           // more timers of triggers are due
	end     event.Position // of the round's last event
}

// scan is how far a round has moved a scan cursor.
type scan struct {
	key      runops.QueueKey
	from, to time.Time
}

func newRound(tx *eventstore.Tx, cursors *runops.ScanCursors) round {
	return round{tx: tx, cursors: cursors, horizon: evaluator.Horizon(tx.Session), pause: poller.Idle}
}

// moveRuns moves on the runs of a timed queue whose time is up.
func (r *round) moveRuns(name workflow.Queue) {
	s, key := r.tx.Session, runops.QueueKey{Workspace: r.tx.Workspace, Queue: name}
	scanned := scan{key, r.cursors.Get(key), s.Now}
	due := queue.Due(s, name, scanned.from, atOnce)
	for i := range due {
		queue.PrefetchCounts(s, &due[i])
		waits.PrefetchStep(s, due[i].Run)
		s.PrefetchEvent(due[i].Plan)
	}
	for _, state := range due {
		if scanned.to = state.Due; state.Due.After(r.horizon) || r.tx.IsFull() {
			break
		}
		runops.TimeIsUp(r.tx, state)
	}
	if next := queue.NextDue(s, name, scanned.to); !next.IsZero() {
		r.pause = min(r.pause, next.Sub(s.Now))
	}
	r.scans = append(r.scans, scanned)
}

// triggerTimers is the name under which the timers of triggers have their scan cursor. A task can set a timer that is
// overdue from the start. That timer lies behind the cursor, and is found when the cursor is next rewound.
const triggerTimers workflow.Queue = "timers"

// fireTimers fires the timers of triggers that are due.
func (r *round) fireTimers() {
	s, key := r.tx.Session, runops.QueueKey{Workspace: r.tx.Workspace, Queue: triggerTimers}
	scanned := scan{key, r.cursors.Get(key), r.horizon}
	due, timers := timerstate.After(s, paging.Place{Due: times.Earlier(scanned.from, r.horizon)}, r.horizon, atOnce), runops.Timers{Tx: r.tx}
	timers.Prefetch(due)
	for i, t := range due {
		if timers.Fire(t, r.horizon); i+1 == atOnce || r.tx.IsFull() {
			scanned.to, r.pause, r.isFull = t.Due, 0, true
			break
		}
	}
	if next := timerstate.NextDue(s, r.horizon.Add(time.Microsecond)); !next.IsZero() {
		r.pause = min(r.pause, next.Sub(s.Now))
	}
	r.scans = append(r.scans, scanned)
}
