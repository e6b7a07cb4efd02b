package fairness

import (
	"maps"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/event"
)

const (
	// Work is late if it has waited in its queue for between lateFrom and lateUntil. Older work has been flushed
	// already, so holding anything back for it would save nothing.
	lateFrom  = 100 * time.Millisecond
	lateUntil = 2 * time.Second
	// Each piece of late work earns a pause. So the pauses fill all the time only at 10,000 pieces a second, when the
	// queue is long because the cores are busy. A slow receiver or worker earns almost none.
	pauseForEach = 100 * time.Microsecond
	// mostEarned is how long a pause can outlast the late work.
	mostEarned = 50 * time.Millisecond
	// longestHold is the longest that any one caller waits.
	longestHold = 250 * time.Millisecond
)

// Backpressure holds back large writes and evaluations while a workspace's runs queue up for the cores. A run that waits
// gets a row in the queue table and drops out of the caches, which makes it dearer. Holding back new work
// spares most runs that cost, so the whole load ends sooner. The zero value is ready for use.
type Backpressure struct {
	mu     sync.Mutex
	paused map[event.WorkspaceID]time.Time // until when
}

// IsLate reports whether work that has waited for so long in its queue counts as late.
func IsLate(waited time.Duration) bool { return lateFrom < waited && waited < lateUntil }

// Note takes the number of late pieces of work that a workspace has just begun.
func (b *Backpressure) Note(workspace event.WorkspaceID, late int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.paused == nil {
		b.paused = map[event.WorkspaceID]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(b.paused, func(_ event.WorkspaceID, until time.Time) bool { return until.Before(now) })
	left := max(b.paused[workspace].Sub(now), 0)
	b.paused[workspace] = now.Add(min(left+time.Duration(late)*pauseForEach, mostEarned))
}

// Wait returns once the workspace may take on more work. The caller must hold no lock and no connection.
func (b *Backpressure) Wait(workspace event.WorkspaceID) {
	for deadline := time.Now().Add(longestHold); ; {
		b.mu.Lock()
		until := b.paused[workspace]
		b.mu.Unlock()
		pause := min(time.Until(until), time.Until(deadline))
		if pause <= 0 {
			return
		}
		time.Sleep(pause)
	}
}
