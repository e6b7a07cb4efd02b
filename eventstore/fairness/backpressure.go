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
	longestHold = time.Second
	// recheck is how often a caller looks whether the later stages have caught up.
	recheck = 2 * time.Millisecond
)

// Stage is a part of the way from a write to its finished runs.
type Stage int

// The stages, in the order in which work passes them.
const (
	Intake Stage = iota
	Evaluation
	Steps
)

type workspaceStage struct {
	workspace event.WorkspaceID
	stage     Stage
}

// Backpressure holds back a workspace's large writes and evaluations while a later stage has work queued up for the cores. Work that
// waits drops out of the caches, and a run that waits gets a row in the queue table, which makes both dearer. Holding back new work
// spares most work that cost, so the whole load ends sooner. The zero value is ready for use.
type Backpressure struct {
	mu     sync.Mutex
	paused map[event.WorkspaceID]time.Time // until when
	behind map[workspaceStage]time.Time    // since when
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

// Report takes whether a stage in this process has more work than its next commit. A stage that stays behind for lateUntil is too slow
// to be helped, and holds nothing back until it has caught up.
func (b *Backpressure) Report(workspace event.WorkspaceID, stage Stage, isBehind bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.behind == nil {
		b.behind = map[workspaceStage]time.Time{}
	}
	if key := (workspaceStage{workspace, stage}); !isBehind {
		delete(b.behind, key)
	} else if b.behind[key].IsZero() {
		b.behind[key] = time.Now()
	}
}

// Wait returns once a stage of the workspace may take on more work. The caller must hold no lock and no connection.
func (b *Backpressure) Wait(workspace event.WorkspaceID, stage Stage) {
	for deadline := time.Now().Add(longestHold); ; {
		pause := min(b.pause(workspace, stage), time.Until(deadline))
		if pause <= 0 {
			return
		}
		time.Sleep(pause)
	}
}

func (b *Backpressure) pause(workspace event.WorkspaceID, stage Stage) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	pause := time.Until(b.paused[workspace])
	for later := stage + 1; later <= Steps; later++ {
		if since, isBehind := b.behind[workspaceStage{workspace, later}]; isBehind && time.Since(since) < lateUntil {
			return max(pause, recheck)
		}
	}
	return pause
}
